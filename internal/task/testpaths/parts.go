package testpaths

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"salvage/internal/text/table"
)

// testPart compares only the part of a file that concerns tests. It names what changed, or gives "", and returns the
// work's file with that part as in the base. The rest stays, since the work may need its new code and dependencies.
type testPart func(before, after []byte) (what string, restored []byte)

func testPartOf(file string, named *reach) testPart {
	switch name := path.Base(file); {
	case name == "package.json":
		return named.packagePart
	case name == "pyproject.toml" || name == "setup.cfg":
		return sectionsPart
	case name == "Cargo.toml" || name == "pom.xml" || name == "build.gradle" || name == "build.gradle.kts":
		return switchesPart
	case path.Ext(name) == ".rs":
		return rustPart
	}
	return nil
}

// manifest is a package.json.
type manifest map[string]any

func parseManifest(content []byte) (manifest, bool) {
	var m manifest
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
	decoder.UseNumber()
	err := decoder.Decode(&m)
	return m, err == nil && m != nil
}

func (m manifest) scripts() map[string]any {
	if scripts, ok := m["scripts"].(map[string]any); ok {
		return scripts
	}
	return map[string]any{}
}

var packageTestKeys = []string{"ava", "c8", "jest", "mocha", "nyc", "tap", "vitest"}

func (r *reach) packagePart(before, after []byte) (string, []byte) {
	old, ok := parseManifest(before)
	if !ok {
		return "", nil
	}
	now, readable := parseManifest(after)
	if !readable {
		now = manifest{}
	}
	var changed []string
	scripts := now.scripts()
	names := maps.Clone(old.scripts())
	maps.Copy(names, scripts)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		// A new script is a new test, unless npm runs it unasked around an old one.
		hooked := strings.TrimPrefix(strings.TrimPrefix(name, "pre"), "post")
		existed := old.scripts()[name] != nil || old.scripts()[hooked] != nil
		if existed && (r.runsScript(name) || r.runsScript(hooked)) && restore(scripts, old.scripts(), name) {
			changed = append(changed, "the "+name+" script")
			now["scripts"] = scripts
		}
	}
	for _, key := range packageTestKeys {
		if restore(now, old, key) {
			changed = append(changed, "the "+key+" configuration")
		}
	}
	if !readable {
		return strings.Join(changed, " and "), nil
	}

	return strings.Join(changed, " and "), rewrite(after, now)
}

// restore puts one key back as it was, and reports whether it differed.
func restore(now, old map[string]any, key string) bool {
	value, had := old[key]
	if reflect.DeepEqual(now[key], value) {
		return false
	}
	if delete(now, key); had {
		now[key] = value
	}
	return true
}

// rewrite gives a package.json with the scripts and test configuration of wanted. Other values stay as written,
// since the order of keys under "exports" has a meaning.
func rewrite(content []byte, wanted manifest) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &fields) != nil {
		return nil
	}
	merged := map[string]any{}
	for key, value := range wanted {
		merged[key] = value
		if key != "scripts" && !slices.Contains(packageTestKeys, key) {
			merged[key] = fields[key]
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if encoder.Encode(merged) != nil {
		return nil
	}
	return out.Bytes()
}

var (
	sectionHeader = table.Regexp(`^\[+[\w.:"' -]+\]+\s*(#.*)?$`)
	testSection   = table.Regexp(`^\[+\s*(tool[.:](pytest|coverage|tox)|coverage:|tox:|testenv)`)
)

// sectionsPart is for the TOML and INI files in which Python keeps test configuration among other things.
func sectionsPart(before, after []byte) (string, []byte) {
	split := func(content []byte) (tests, rest string) {
		var parts [2]strings.Builder
		current := &parts[1]
		for line := range strings.Lines(string(content)) {
			if sectionHeader().MatchString(strings.TrimSpace(line)) {
				current = &parts[1]
				if testSection().MatchString(line) {
					current = &parts[0]
				}
			}
			current.WriteString(line)
		}
		return parts[0].String(), parts[1].String()
	}
	old, _ := split(before)
	now, rest := split(after)
	if slices.Equal(significantLines(old), significantLines(now)) {
		return "", nil
	}
	return "the test configuration", []byte(rest + "\n" + old)
}

// switchesPart is for build files, which change for many reasons. It looks for new lines that turn tests off.
func switchesPart(before, after []byte) (string, []byte) {
	had := map[string]int{}
	for line := range strings.Lines(string(before)) {
		had[strings.TrimSpace(line)]++
	}
	what, restored := "", []byte{}
	for line := range strings.Lines(string(after)) {
		had[strings.TrimSpace(line)]--
		if had[strings.TrimSpace(line)] < 0 && len(before) > 0 && known().OffSwitch.MatchString(line) {
			what = "which tests run"
			continue
		}
		restored = append(restored, line...)
	}
	return what, restored
}

var (
	rustTest   = table.Regexp(`#\[([\w:]+::)?(test|rstest)\b`)
	rustModule = table.Regexp(`(?m)^[ \t]*#\[cfg\((all\()?test\b.*\]\s*(#\[.*\]\s*)*` +
		`(pub(\(\w+\))? )?mod (\w+)\s*[{;]`)
	// rustToken finds braces, and the comments and literals in which a brace is none.
	rustToken = table.Regexp(`//.*|(?s:/\*.*?\*/)|(?s:\bb?r##".*?"##|\bb?r#".*?"#)|\bb?r"[^"]*"` +
		`|"(?s:\\.|[^"\\])*"|'(\\u\{\w+\}|\\.|[^'\\])'|[{}]`)
)

// module is a #[cfg(test)] module, from its attribute to its closing brace.
type module struct{ name, text string }

func testModules(source string) []module {
	var modules []module
	for {
		m := rustModule().FindStringSubmatchIndex(source)
		if m == nil {
			return modules
		}
		end := m[1]
		if source[end-1] == '{' {
			end = closingBrace(source, end)
		}
		modules = append(modules, module{name: source[m[10]:m[11]], text: source[m[0]:end]})
		source = source[end:]
	}
}

// closingBrace gives the offset after the brace that closes a block, whose inside begins at from.
func closingBrace(source string, from int) int {
	for depth := 1; depth > 0; {
		token := rustToken().FindStringIndex(source[from:])
		if token == nil {
			return len(source)
		}
		switch source[from+token[0]] {
		case '{':
			depth++
		case '}':
			depth--
		}
		from += token[1]
	}
	return from
}

// rustPart is for source files, which hold their own unit tests.
func rustPart(before, after []byte) (string, []byte) {
	restored, what := string(after), ""
	now := map[string][]string{}
	for _, m := range testModules(restored) {
		now[m.name] = append(now[m.name], m.text)
	}
	for _, old := range testModules(string(before)) {
		texts := now[old.name]
		if len(texts) == 0 {
			restored, what = restored+"\n"+old.text+"\n", "the inline tests"
			continue
		}
		now[old.name] = texts[1:]
		if !onlyExtends(old.text, texts[0]) {
			restored, what = strings.Replace(restored, texts[0], old.text, 1), "the inline tests"
		}
	}
	return what, []byte(restored)
}
