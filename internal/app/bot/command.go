package bot

import (
	"salvage/internal/github/runner"
	"salvage/internal/text/render"
	"salvage/internal/text/slash"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

const help = "| Command | What it does |\n|---|---|\n" +
	"| `/salvage run [notes]` | Runs the agent on this issue or pull request |\n" +
	"| `/salvage continue [notes]` | Has the agent go on from the draft or the preserved work, " +
	"with your notes and the feedback. It answers questions too |\n" +
	"| `/salvage fix [notes]` | Has the agent answer this pull request's feedback, " +
	"and adds a green commit to its branch |\n" +
	"| `/salvage verify` | Runs the gates on the pull request's head |\n" +
	"| `/salvage update [notes]` | Merges the base into the draft and verifies it. " +
	"The agent runs only for conflicts or a failing gate |\n" +
	"| `/salvage merge [sha] [--force]` | Squash-merges the verified commit. " +
	"With `--force`, also over failed checks and requests for changes |\n" +
	"| `/salvage discard` | Closes the draft and deletes the work that Salvage keeps for it |\n" +
	"| `/salvage status` | Shows what is kept |\n" +
	"| `/salvage help` | Shows this list |"

// Command is what a comment or a review asks for.
type Command struct {
	slash.Command
	issue   work.Issue
	comment work.Comment
}

// Read finds the command in an event. Only a person's new comment or review can hold one. With a personal token
// Salvage's own look like a person's, and they quote the agent.
func Read(name string, event runner.Event) (Command, bool, error) {
	isNew, known := map[string]bool{
		work.CommentEvent: event.Action == "created", work.ReviewEvent: event.Action == "submitted",
	}[name]
	if !known || event.Comment == nil || event.Issue == nil {
		const wrong = "mode: bot needs an issue_comment or a pull_request_review event, and this one is %q; use another mode"
		return Command{}, false, fault.Refuse(wrong, name)
	}
	command, found := slash.Find(event.Comment.Body)
	byPerson := !event.Comment.Bot && !render.IsOwn(event.Comment.Body)
	return Command{command, *event.Issue, *event.Comment}, found && isNew && byPerson, nil
}
