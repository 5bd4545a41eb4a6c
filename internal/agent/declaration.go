package agent

import (
	"regexp"
	"slices"
	"strings"

	"salvage/internal/agent/provider"
	"salvage/internal/work"
)

const questionLength = 2000

var (
	// declarationLine allows for the Markdown that models put around the line and its words.
	declarationLine = regexp.MustCompile("(?i)^[\\s*_`#\"']*salvage[*_`]*:[\\s*_`]*(done|blocked)($|[^a-z0-9].*)")
	// mention is how a sentence about the line goes on, and placeholder what an instruction has for the reason.
	mention     = regexp.MustCompile("^[`\"'] (is|was|would|means|line|if|when|or|and)\\b")
	placeholder = regexp.MustCompile(`^<[^<>]*>`)
	quoted      = regexp.MustCompile("^[\\s*_]*[`\"']")
	fence       = regexp.MustCompile("^\\s*(`{3,}|~{3,})([^`]*)$")
	listItem    = regexp.MustCompile(`^\s*([-*•]|\w[.)]) `)
	wordy       = regexp.MustCompile(`[\pL\pN]`)
)

// declaration is what a closing message declares, and what is left of the message without that.
type declaration struct {
	kind           work.Declaration
	question, rest string
}

// readDeclaration reads a closing message, which must be plain text. A blocked line counts wherever it stands, and
// outranks a done line, which only a footer may follow. Neither counts where it is quoted.
func readDeclaration(message, prompt string) declaration {
	lines := strings.Split(message, "\n")
	found, code := declaration{rest: message}, inCodeBlock(lines)
	for at, line := range lines {
		match := declarationLine.FindStringSubmatch(line)
		if match == nil || code[at] {
			continue
		}
		before, after := strings.TrimSpace(strings.Join(lines[:at], "\n")), lines[at+1:]
		announcedQuote := quoted.MatchString(line) && strings.HasSuffix(before, ":")
		if announcedQuote || mention.MatchString(match[2]) || echoes(prompt, before, line) {
			continue
		}
		if strings.EqualFold(match[1], string(work.DeclaredDone)) {
			goesOn := slices.ContainsFunc(after, func(later string) bool { return !provider.IsFooter(later) })
			if !goesOn && !wordy.MatchString(match[2]) && !strings.Contains(match[2], "?") {
				found = declaration{kind: work.DeclaredDone, rest: before}
			}
			continue
		}
		why, rest := splitReason(match[2], after)
		if question := unwrap(why, line); !placeholder.MatchString(question) {
			return declaration{work.DeclaredBlocked, question, strings.TrimSpace(before + "\n\n" + rest)}
		}
	}
	return found
}

// inCodeBlock reports for each line whether Markdown takes it for code. The message may be the end of a longer one, so
// a fence that is never closed may be one that closes, and opens nothing.
func inCodeBlock(lines []string) []bool {
	code := make([]bool, len(lines))
	opening, openedAt := "", 0
	for i, line := range lines {
		code[i] = strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
		switch marks := fence.FindStringSubmatch(line); {
		case marks == nil:
		case opening == "":
			opening, openedAt = marks[1], i
		case strings.HasPrefix(marks[1], opening) && strings.TrimSpace(marks[2]) == "":
			copy(code[openedAt:], slices.Repeat([]bool{true}, i-openedAt))
			opening = ""
		}
	}
	return code
}

// splitReason parts the reason that a blocked line begins from what the message goes on to. A later paragraph belongs
// to the reason if the one before announces it, or if it is a list or asks something. A footer belongs to neither.
func splitReason(begun string, after []string) (why, rest string) {
	for len(after) > 0 && provider.IsFooter(after[len(after)-1]) {
		after = after[:len(after)-1]
	}
	paragraphs := strings.Split(strings.Join(slices.Concat([]string{begun}, after), "\n"), "\n\n")
	announced := true
	for i, paragraph := range paragraphs {
		if !wordy.MatchString(paragraph) {
			continue
		}
		if !announced && !listItem.MatchString(paragraph) && !strings.Contains(paragraph, "?") {
			return strings.Join(paragraphs[:i], "\n\n"), strings.Join(paragraphs[i:], "\n\n")
		}
		announced = strings.HasSuffix(strings.TrimSpace(paragraph), ":")
	}
	return strings.Join(paragraphs, "\n\n"), ""
}

// unwrap takes from a reason the marks that close those which opened its line, and what parts it from "blocked".
func unwrap(why, line string) string {
	opening := strings.Trim(line[:strings.Index(strings.ToLower(line), "salvage")], " \t#")
	closing := []byte(opening)
	slices.Reverse(closing)
	why = strings.TrimSpace(strings.TrimLeft(why, ":."))
	if rest, closed := strings.CutPrefix(why, string(closing)); closed {
		why = rest
	} else if !strings.Contains(line, ":"+string(closing)) {
		why = strings.TrimSuffix(strings.TrimSuffix(why, string(closing)+"."), string(closing))
	}
	why = strings.TrimSpace(strings.TrimLeft(why, " :,.–—"))
	if !strings.Contains(why, "\n- ") {
		why = strings.TrimPrefix(why, "- ")
	}
	return why
}

// echoes reports whether a line, with the words that lead up to it, only repeats the prompt.
func echoes(prompt, before, line string) bool {
	const lead = 6
	words := strings.Fields(before)
	words = append(words[max(0, len(words)-lead):], strings.Fields(line)...)
	return len(words) > lead && strings.Contains(strings.Join(strings.Fields(prompt), " "), strings.Join(words, " "))
}
