package bot

import (
	"slices"
	"strings"
	"unicode"
)

// The commands.
const (
	cmdRun      = "run"
	cmdContinue = "continue"
	cmdVerify   = "verify"
	cmdMerge    = "merge"
	cmdDiscard  = "discard"
	cmdStatus   = "status"
	cmdHelp     = "help"
)

var names = []string{cmdRun, cmdContinue, cmdVerify, cmdMerge, cmdDiscard, cmdStatus, cmdHelp}

// command is what a comment asks for.
type command struct {
	// name is in lower case, and may be none of the known ones.
	name string
	// argument is the rest of the first line, and notes that with all further lines.
	argument, notes string
}

// parse reads a comment. Only its first line can be a command, so a quoted one, or one in a code block, is none.
func parse(body string) (command, bool) {
	blank := func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }
	first, rest, _ := strings.Cut(strings.TrimFunc(strings.ReplaceAll(body, "\r\n", "\n"), blank), "\n")
	words := strings.FieldsFunc(first, blank)
	if len(words) == 0 || !strings.EqualFold(words[0], "/salvage") {
		return command{}, false
	}
	if len(words) == 1 {
		return command{name: cmdHelp}, true
	}
	_, argument, _ := strings.Cut(first[len(words[0]):], words[1])
	argument = strings.TrimFunc(argument, blank)
	name := strings.TrimRight(strings.ToLower(words[1]), ".,:;!")
	return command{name: name, argument: argument, notes: strings.TrimSpace(argument + "\n" + rest)}, true
}

// nearest is the command that takes the fewest edits to reach from a word.
func nearest(word string) string {
	letters := []rune(word)
	letters = letters[:min(len(letters), 40)]
	return slices.MinFunc(names, func(a, b string) int { return distance(letters, a) - distance(letters, b) })
}

func distance(from []rune, to string) int {
	row := make([]int, len(to)+1)
	for j := range row {
		row[j] = j
	}
	for i, letter := range from {
		diagonal := row[0]
		row[0] = i + 1
		for j, wanted := range to {
			if letter != wanted {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(to)]
}
