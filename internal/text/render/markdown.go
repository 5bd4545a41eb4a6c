package render

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// active finds what GitHub acts on in a word: a mention, a reference, an address or an emoji's name.
// It looks for them after rendering, when escapes are gone, so only a code span keeps them inert.
var active = regexp.MustCompile(`(?i)@.|#\d|gh-\d|://|www\.|:[a-z_+-][\w+-]*:`)

// blockStart finds what would open a list or underline a heading at the start of a line.
var blockStart = regexp.MustCompile(`^(\d+[.)]( |$)|[-+=:])`)

// Text gives Markdown that reads as the text, on one line, and does nothing else. It is safe in a table's cell.
func Text(s string) string {
	words := strings.Fields(clean(s))
	for i, word := range words {
		// A pipe stays out of code spans, where tables and paragraphs would want it written differently.
		parts := strings.Split(word, "|")
		for j, part := range parts {
			parts[j] = inert(part)
		}
		words[i] = strings.Join(parts, `\|`)
	}
	text := strings.Join(words, " ")
	if start := strings.TrimSuffix(blockStart.FindString(text), " "); start != "" {
		return text[:len(start)-1] + `\` + text[len(start)-1:]
	}
	return text
}

func inert(word string) string {
	if !active.MatchString(word) {
		return escape(word)
	}
	rest := strings.TrimLeft(word, `("'`)
	core := strings.TrimRight(rest, `.,;)"'`)
	return word[:len(word)-len(rest)] + Code(core) + rest[len(core):]
}

func escape(word string) string {
	var out strings.Builder
	for i, r := range word {
		if strings.ContainsRune("\\`*[]<>&~$#", r) || r == '_' && !insideWord(word, i) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// insideWord reports whether the byte at i lies between letters or digits, where an underscore is no emphasis.
func insideWord(word string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(word[:i])
	after, _ := utf8.DecodeRuneInString(word[i+1:])
	return (unicode.IsLetter(before) || unicode.IsDigit(before)) && (unicode.IsLetter(after) || unicode.IsDigit(after))
}

// Code gives a code span that holds the text on one line, or "" for a blank text. In a table's cell, use Text.
func Code(s string) string {
	s = strings.TrimSpace(strings.ReplaceAll(clean(s), "\n", " "))
	if s == "" {
		return ""
	}
	ticks := strings.Repeat("`", longestTicks(s)+1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Block gives a fenced block that nothing in the text can close. It must stand at the start of a line.
func Block(s string) string { return fenced("text", s) }

func fenced(language, s string) string {
	s = strings.Trim(clean(s), "\n")
	fence := strings.Repeat("`", max(3, longestTicks(s)+1))
	return fence + language + "\n" + s + "\n" + fence
}

func longestTicks(s string) int {
	longest, run := 0, 0
	for i := range len(s) {
		run++
		if s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

var inAddress = strings.NewReplacer(" ", "%20", "\t", "%09", "\n", "", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E",
	"|", "%7C", `\`, "%5C", "`", "%60")

// link gives a label, which is Markdown already, its address if there is one.
func link(label, address string) string {
	if address == "" {
		return label
	}
	return "[" + label + "](" + inAddress.Replace(clean(address)) + ")"
}
