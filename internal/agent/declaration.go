package agent

import (
	"regexp"
	"slices"
	"strings"

	"salvage/internal/work"
)

const questionLength = 2000

var (
	// declarationLine allows for the Markdown that models put around the line and its words.
	declarationLine = regexp.MustCompile("(?i)^[\\s*_`#\"']*salvage[*_`]*:[\\s*_`]*(done|blocked)($|[^a-z0-9].*)")
	// mention is how a sentence about the line goes on, and placeholder what an instruction has for the reason.
	mention     = regexp.MustCompile("^[`\"'] (is|was|would|means|line|if|when|or|and)\\b")
	placeholder = regexp.MustCompile(`^<[^<>]*>`)
	listItem    = regexp.MustCompile(`^\s*([-*•]|\w[.)]) `)
	wordy       = regexp.MustCompile(`[\pL\pN]`)
)

// declaration is what a closing message declares, and what is left of the message without that.
type declaration struct {
	kind           work.Declaration
	question, rest string
}

// readDeclaration reads the end of a closing message, which must be plain text.
func readDeclaration(message, prompt string) declaration {
	none := declaration{rest: message}
	lines := strings.Split(message, "\n")
	at := len(lines) - 1
	for at >= 0 && !declarationLine.MatchString(lines[at]) {
		at--
	}
	if at < 0 {
		return none
	}
	match := declarationLine.FindStringSubmatch(lines[at])
	before, after := trimBlank(lines[:at]), trimBlank(lines[at+1:])
	if fences(before)%2 == 1 && len(after) > 0 && isFence(after[len(after)-1]) {
		// The code block ends with the declaration. If it holds nothing else, it goes too.
		after = trimBlank(after[:len(after)-1])
		if isFence(before[len(before)-1]) {
			before = before[:len(before)-1]
		} else {
			before = append(slices.Clip(before), "```")
		}
	}
	d := declaration{
		kind: work.Declaration(strings.ToLower(match[1])), rest: strings.TrimSpace(strings.Join(before, "\n")),
	}
	why := strings.Join(slices.Concat([]string{match[2]}, after), "\n")
	if d.kind == work.DeclaredBlocked {
		d.question = unwrap(why, lines[at])
	}
	switch {
	case d.kind == work.DeclaredDone && (wordy.MatchString(why) || strings.Contains(why, "?")):
	case mention.MatchString(why), placeholder.MatchString(d.question), !oneThought(why):
	case echoes(prompt, strings.Join(lines[:at], "\n"), lines[at]):
	default:
		return d
	}
	return none
}

func trimBlank(lines []string) []string {
	for len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }

func fences(lines []string) (n int) {
	for _, line := range lines {
		if isFence(line) {
			n++
		}
	}
	return n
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

// oneThought reports whether all of a text belongs to the reason that begins it: each later paragraph is announced
// by the one before, is a list, or asks something. Otherwise the message has gone on to other things.
func oneThought(why string) bool {
	const mostLines = 30
	announced := true
	for paragraph := range strings.SplitSeq(why, "\n\n") {
		paragraph = strings.TrimSpace(paragraph)
		if !wordy.MatchString(paragraph) {
			continue
		}
		if !announced && !listItem.MatchString(paragraph) && !strings.Contains(paragraph, "?") {
			return false
		}
		announced = strings.HasSuffix(paragraph, ":")
	}
	return strings.Count(why, "\n") < mostLines
}

// echoes reports whether a line, with the words that lead up to it, only repeats the prompt.
func echoes(prompt, before, line string) bool {
	const lead = 6
	words := strings.Fields(before)
	words = append(words[max(0, len(words)-lead):], strings.Fields(line)...)
	return len(words) > lead && strings.Contains(strings.Join(strings.Fields(prompt), " "), strings.Join(words, " "))
}
