package logs

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"salvage/internal/text/redact"
)

var (
	// escapes are a terminal's control sequences, strings such as titles and links, and short escapes.
	escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b\r\n]*(\a|\x1b\\)|[ -/]*[0-~])`)
	// colours are the escapes that only colour or emphasise text. None hides it or moves the cursor.
	colours  = regexp.MustCompile(`\x1b\[(;?([0-4]|2[2-4]|3[0-79]|9[0-7]))*m`)
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Plain makes untrusted text fit to show: valid UTF-8, lines that end in LF, no escapes, no invisible characters and
// no secrets. It masks again after cleaning, because removing a colour can put a secret back together.
func Plain(secrets *redact.Secrets, text string) string {
	text = secrets.String(text)
	if !strings.ContainsFunc(text, func(r rune) bool { return (r < ' ' || r > '~') && r != '\n' && r != '\t' }) {
		return text
	}
	if strings.Contains(text, "\x1b") {
		text = escapes.ReplaceAllString(text, "")
	}
	return secrets.String(strings.Map(visible, newlines.Replace(text)))
}

// visible drops control and format characters. The latter can reorder what a reader sees, and comparisons that
// follow a locale skip them, so that one could hide inside a workflow command's marker.
func visible(r rune) rune {
	if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
		return -1
	}
	return r
}

// Brief is Plain on one line, cut to about limit bytes.
func Brief(secrets *redact.Secrets, text string, limit int) string {
	return Cut(strings.Join(strings.Fields(Plain(secrets, text)), " "), limit)
}

// Cut shortens a text to at most limit bytes and an ellipsis, between characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// defuse breaks up the two markers by which a runner knows a workflow command: "::" as the first thing on a line,
// and "##[" anywhere. This is done off a runner too, since the CLI may itself be run by a workflow.
func defuse(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", ": :", 1)
	}
	return strings.ReplaceAll(line, "##[", "## [")
}

// escapeData makes a text the data of one workflow command.
var escapeData = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
