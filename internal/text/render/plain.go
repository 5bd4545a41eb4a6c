package render

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	terminalEscape = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([0-B])`)
	lineEndings    = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u2028", "\n", "\u2029", "\n")
)

// clean leaves valid UTF-8 with no colour codes, no controls but tab and newline, and nothing that reorders text.
func clean(s string) string {
	if !strings.ContainsFunc(s, isUnprintable) && utf8.ValidString(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if isUnprintable(r) {
			return -1
		}
		return r
	}, lineEndings.Replace(terminalEscape.ReplaceAllString(s, "")))
}

func isUnprintable(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && r != '\t' && unicode.IsControl(r)
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// OneLine makes a text harmless on a terminal, and joins its lines.
func OneLine(s string) string { return strings.Join(strings.Fields(clean(s)), " ") }

// gap is a zero-width space. Commit messages and titles have no code spans, so it is what breaks a pattern there.
const gap = "\u200b"

var defusers = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`@(\w)`), "@" + gap + "$1"},
	{regexp.MustCompile(`(?i)(#|gh-|/issues/|/pull/)(\d)`), "${1}" + gap + "$2"},
	{regexp.MustCompile(`(?i)\[( ?(skip|no|ci|actions)[ _-])`), "[" + gap + "$1"},
	{regexp.MustCompile(`(?i)(!|<)(\[[^]]*]\s*[([]|img\b)`), "${1}" + gap + "$2"},
	{regexp.MustCompile(`(?i)(no_)(ci)`), "${1}" + gap + "$2"},
	{regexp.MustCompile(`(?i)(salvage-\w+|\w-by|skip-checks)( ?:)`), "${1}" + gap + "$2"},
}

// Plain gives one line for a title or a commit message. It reads as the text does, but closes no issue,
// mentions nobody, skips no CI and forges no trailer.
func Plain(text string) string { return defuse(OneLine(text)) }

func defuse(text string) string {
	for _, d := range defusers {
		text = d.pattern.ReplaceAllString(text, d.with)
	}
	return text
}

const ellipsis = "…"

// clip cuts a text to at most so many bytes, between characters, and marks the cut.
func clip(s string, size int) string {
	if len(s) <= size {
		return s
	}
	end := size - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// clipChars is clip for the limits that GitHub counts in characters.
func clipChars(s string, count int) string {
	if utf8.RuneCountInString(s) <= count {
		return s
	}
	return string([]rune(s)[:count-1]) + ellipsis
}

// lastLines keeps the end of an output: at most so many lines and, but for the mark of a cut, so many bytes.
func lastLines(s string, count, size int) string {
	s = strings.TrimRight(clean(s), " \t\n")
	if count == 0 || s == "" {
		return ""
	}
	lines := strings.Split(s, "\n")
	kept := strings.Join(lines[max(0, len(lines)-count):], "\n")
	if len(kept) > size {
		return ellipsis + strings.ToValidUTF8(kept[len(kept)-size:], "")
	}
	if len(lines) > count {
		return ellipsis + "\n" + kept
	}
	return kept
}

// wrap breaks long lines of prose, which a fenced block would make its reader scroll.
func wrap(s string) string { return wrapAt(s, 100) }

func wrapAt(s string, width int) string {
	var out strings.Builder
	for line := range strings.Lines(s) {
		for len(line) > width {
			space := strings.LastIndexByte(line[:width], ' ')
			if space < width/2 {
				break
			}
			out.WriteString(line[:space] + "\n")
			line = line[space+1:]
		}
		out.WriteString(line)
	}
	return out.String()
}

var shellSafe = regexp.MustCompile(`^[\w./:@%+=,-]+$`)

// ShellWord quotes a text for a shell, if it has to.
func ShellWord(s string) string {
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
