package config

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v4"
)

type object = map[string]any

// schema gives the JSON Schema of the configuration file. It allows the spellings that the manual shows; ReadFile also
// takes other letter cases.
func schema(t *testing.T) string {
	t.Helper()
	properties := object{"$schema": object{"type": "string"}}
	for _, o := range declared {
		if o.InFile() {
			property := shape(o)
			property["description"] = described(o)
			properties[o.Name] = property
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(object{
		"$schema":  "http://json-schema.org/draft-07/schema#",
		"$comment": "Generated from internal/config/table.go by `go test ./internal/config -update`. Do not edit.",
		"title":    "Salvage's " + DefaultFile, "type": []string{"object", "null"},
		"additionalProperties": false, "properties": properties,
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

var quotedWord = regexp.MustCompile("`([a-z-]+)`")

// shape asks an option's own setter for its bounds and choices.
func shape(o Option) object {
	accepts := func(text string) bool {
		_, err := o.set(&Options{}, text)
		return err == nil
	}
	orNull := func(types ...string) []string { return append(types, "null") }
	switch o.Placeholder {
	case "":
		if accepts("auto") {
			return object{"enum": []any{"auto", true, false, nil}}
		}
		return object{"type": orNull("boolean")}
	case "DURATION":
		pattern := durationForm.String()
		if accepts("off") {
			pattern += "|^(off|none)$"
		}
		return object{"type": orNull("string"), "pattern": pattern}
	case "COUNT", "NUMBER":
		return object{"type": orNull("integer"), "minimum": slices.IndexFunc([]string{"0", "1"}, accepts)}
	case "DOLLARS":
		return object{"type": orNull("number"), "minimum": 0}
	case "VERSION":
		return object{"type": orNull("string", "number")}
	}
	if o.IsList || o.Name == "setup" {
		return object{"type": orNull("string", "array"), "items": object{"type": "string"}}
	}
	if o.Default == "" {
		return object{"type": orNull("string")}
	}
	var choices []any
	for _, m := range quotedWord.FindAllStringSubmatch(o.Help, -1) {
		if accepts(m[1]) && !slices.Contains(choices, any(m[1])) {
			choices = append(choices, m[1])
		}
	}
	return object{"enum": append(choices, nil)}
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	var validator openapi3.Schema
	if err := json.Unmarshal([]byte(schema(t)), &validator); err != nil {
		t.Fatal(err)
	}
	samples := map[string]bool{
		"verify: npm test": true, "verify: [npm test, npm run lint]": true, "setup: [npm ci]": true,
		"timeout: 1h30m": true, "timeout: none": true, "stall_timeout: none": false, "stall_timeout: 20": false,
		"max_runs: 1": true, "max_runs: 0": false, "resumes: 0": true, "resumes: -1": false, "rewind: 1.5": false,
		"max_cost_usd: 2.50": true, "max_cost_usd: lots": false, "clean_verify: true": true, "prove: auto": false,
		"on_timeout: salvage-if-done": true, "on_timeout: give-up": false, "base_check: compare": true,
		"agent: opencode": true, "command: [a, b]": false, "stall_timout: 5m": false, "github_token: x": false,
		"mode: list": false, "state_dir: x": false, "verify: {a: b}": false,
	}
	for _, o := range declared {
		if o.InFile() && o.Default != "" {
			samples[o.Name+": "+o.Default] = true
		}
	}
	for text, valid := range samples {
		var loaded, value any
		err := yaml.Unmarshal([]byte(text), &loaded)
		if asJSON, _ := json.Marshal(loaded); err != nil || json.Unmarshal(asJSON, &value) != nil {
			t.Fatal(text, err)
		}
		_, unread := ReadFile(DefaultFile, []byte(text))
		if invalid := validator.VisitJSON(value); (invalid == nil) != valid || (unread == nil) != valid {
			first, _, _ := strings.Cut(errorText(invalid), "\n")
			t.Errorf("%s: the schema says %q and the reader %v; want valid: %t", text, first, unread, valid)
		}
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
