package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
)

// shortestLine is the least length at which one line of a longer secret is a secret by itself.
const shortestLine = 12

// parts returns a secret and those of its pieces that give it away: the secret members of a JSON credential, or the
// lines of a key. What all keys have in common is left out, since any file may hold that.
func parts(secret string) []string {
	secret = strings.TrimSpace(secret)
	found := []string{secret}
	var object map[string]any
	if json.Unmarshal([]byte(secret), &object) == nil {
		return append(found, members(object)...)
	}
	for line := range strings.Lines(strings.ReplaceAll(secret, `\n`, "\n")) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestLine && !boilerplate(line) {
			found = append(found, line)
		}
	}
	return found
}

func members(object map[string]any) []string {
	var found []string
	for name, member := range object {
		switch value := member.(type) {
		case map[string]any:
			found = append(found, members(value)...)
		case string:
			if secretName(name) && !trivial(value) {
				found = append(found, parts(value)...)
			}
		}
	}
	return found
}

func boilerplate(line string) bool {
	const openSSHHeader = "b3BlbnNzaC1rZXktdjE"
	return strings.HasPrefix(line, "-----") || strings.HasPrefix(line, "Proc-Type:") ||
		strings.HasPrefix(line, openSSHHeader)
}

// spellings returns the forms in which ordinary tools print a secret.
func spellings(secret string) []pattern {
	query, inJSON := url.QueryEscape(secret), jsonEscaped(secret, false)
	var found []pattern
	for _, text := range []string{
		secret, inJSON, jsonEscaped(secret, true), strings.ReplaceAll(inJSON, "/", `\/`),
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret), url.User(secret).String(),
		html.EscapeString(secret), inXML.Replace(secret), fmt.Sprintf("%x", secret), fmt.Sprintf("%X", secret),
		strings.Join(strings.Split(secret, ""), "\x00"), // UTF-16, in either order of bytes
	} {
		found = append(found, pattern{text: text})
	}
	for _, text := range shellQuoted(secret) {
		found = append(found, pattern{text: text}, pattern{text: jsonEscaped(text, false)})
	}
	// Base64 depends on how many bytes come before. Only the characters that the secret alone decides are matched.
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			text := encoding.EncodeToString(append(make([]byte, before), secret...))
			first, last := (8*before+5)/6, 8*(before+len(secret))/6
			found = append(found, pattern{text: text[first:last], wraps: true, phase: first})
		}
	}
	return found
}

// shellQuoted returns what stands between the quotes where a shell prints a value, as under `set -x` or in `export -p`.
func shellQuoted(secret string) []string {
	return []string{
		strings.ReplaceAll(secret, "'", `'\''`),
		strings.ReplaceAll(secret, "'", `'"'"'`),
		inDoubleQuotes.Replace(secret),
		inDollarQuotes.Replace(secret),
		nonASCII.ReplaceAllStringFunc(inDollarQuotes.Replace(secret), octal),
	}
}

var (
	inDoubleQuotes = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "$", `\$`, "`", "\\`")
	inDollarQuotes = strings.NewReplacer("'", `\'`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	inXML          = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;")
	nonASCII       = regexp.MustCompile(`[^ -~]+`)
)

// octal spells bytes as bash does those that its locale cannot print.
func octal(text string) string {
	var spelled []byte
	for _, c := range []byte(text) {
		spelled = fmt.Appendf(spelled, `\%03o`, c)
	}
	return string(spelled)
}

func jsonEscaped(secret string, forHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(forHTML)
	_ = encoder.Encode(secret) // Any string can be encoded.
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}
