package bot

import (
	"strings"
	"unicode"

	"salvage/internal/github/runner"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// The commands.
const (
	cmdRun      = "run"
	cmdContinue = "continue"
	cmdVerify   = "verify"
	cmdUpdate   = "update"
	cmdMerge    = "merge"
	cmdDiscard  = "discard"
	cmdStatus   = "status"
	cmdHelp     = "help"
)

var names = []string{cmdRun, cmdContinue, cmdVerify, cmdUpdate, cmdMerge, cmdDiscard, cmdStatus, cmdHelp}

const help = "| Command | What it does |\n|---|---|\n" +
	"| `/salvage run [notes]` | Runs the agent on this issue or pull request |\n" +
	"| `/salvage continue [notes]` | Has the agent go on from the draft or the preserved work, " +
	"with your notes and review comments |\n" +
	"| `/salvage verify` | Runs the gates on the pull request's head |\n" +
	"| `/salvage update [notes]` | Merges the base into the draft and verifies it. " +
	"The agent runs only for conflicts or a failing gate |\n" +
	"| `/salvage merge [sha]` | Squash-merges the verified commit |\n" +
	"| `/salvage discard` | Closes the draft and deletes the work that Salvage keeps for it |\n" +
	"| `/salvage status` | Shows what is kept |\n" +
	"| `/salvage help` | Shows this list |"

// Command is what a comment asks for.
type Command struct {
	issue   work.Issue
	comment work.Comment
	// name is in lower case, and may be none of the known ones.
	name string
	// argument is the rest of the first line, and notes that with all further lines.
	argument, notes string
}

// Read finds the command in an event. Only the first line of a person's new comment can be one.
func Read(name string, event runner.Event) (Command, bool, error) {
	if name != "issue_comment" || event.Comment == nil || event.Issue == nil {
		const wrong = "mode: bot needs an issue_comment event, and this one is %q; use another mode"
		return Command{}, false, fault.Refuse(wrong, name)
	}
	c, found := parse(event.Comment.Body)
	c.issue, c.comment = *event.Issue, *event.Comment
	return c, found && event.Action == "created" && !c.comment.Bot, nil
}

// parse reads a comment. Only its first line can be a command, so a quoted one, or one in a code block, is none.
func parse(body string) (Command, bool) {
	blank := func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }
	first, rest, _ := strings.Cut(strings.TrimFunc(strings.ReplaceAll(body, "\r\n", "\n"), blank), "\n")
	words := strings.FieldsFunc(first, blank)
	if len(words) == 0 || !strings.EqualFold(words[0], "/salvage") {
		return Command{}, false
	}
	if len(words) == 1 {
		return Command{name: cmdHelp}, true
	}
	_, argument, _ := strings.Cut(first[len(words[0]):], words[1])
	argument = strings.TrimFunc(argument, blank)
	name := strings.TrimRight(strings.ToLower(words[1]), ".,:;!")
	return Command{name: name, argument: argument, notes: strings.TrimSpace(argument + "\n" + rest)}, true
}
