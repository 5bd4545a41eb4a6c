package render

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// PromptData is what one agent run is told.
type PromptData struct {
	Task work.Task
	Step work.Step
	// Earlier are the outputs of the steps that this one reads.
	Earlier []policy.Output
	// Failing is the verdict that a repair has to mend.
	Failing *work.Evidence
	// Replaced names the files of that work in which a secret was replaced.
	Replaced string
	// Open is the judgement whose points a repair of green work has to mend.
	Open work.Judgement
	// Part is set if the step is to do one part of a plan.
	Part *Part
	// FromPreserved is true when the tree holds work that an earlier run preserved.
	FromPreserved bool
	// Notes come from reviewers, or from the last verdict. Comments are writers', oldest first.
	Notes    string
	Comments []work.Comment
	// Points are the feedback on the open draft that the agent is to answer.
	Points []work.Point
	// Resume is set when the agent is started again in the same step.
	Resume *Resume
	// The files are given as paths, since some CLIs hide variables from their shells.
	DoneFile, BlockedFile, ReportFile string
}

// InOwnFolder reports whether the task's file lies in a folder of the repository that is named after the task, as with
// Spec Kit, OpenSpec and Kiro.
func (d PromptData) InOwnFolder() bool {
	return filepath.IsLocal(d.Task.File) && filepath.Base(filepath.Dir(d.Task.File)) == d.Task.Name
}

// Part is one of a plan's, with what the agent has said of those before it.
type Part struct {
	Number, Total   int
	Heading, Before string
}

// Resume is how the run before ended, and the files that differ from the base.
type Resume struct {
	After   work.AgentRun
	Changes []work.Change
}

// promptBudget gives an agent more of an output than a reviewer gets, and stays far below what its stdin takes.
var promptBudget = budget{failing: 200, block: 16_000, items: 100, width: 1000, gates: 10}

// Prompt is the text on the agent's stdin. The task comes first and unchanged, whatever the step.
func Prompt(d PromptData) string {
	return d.Task.Prompt + "\n\n" + markdown.execute("prompt.md.tmpl", promptBudget, d.told())
}

// told is a prompt's data, cut to size.
type told struct {
	PromptData
	Gates, Instructions string
	// Dropped counts the comments that there is no room for.
	Dropped int
}

func (d PromptData) told() told {
	const longestResult = 32_000
	d.Step = cmp.Or(d.Step, work.StepCode)
	fit := func(text string) string { return clip(strings.TrimSpace(clean(text)), longestResult) }
	d.Notes, d.Earlier = fit(d.Notes), slices.Clone(d.Earlier)
	for i, output := range d.Earlier {
		d.Earlier[i].Text = fit(output.Text)
	}
	comments := newestComments(d.Comments)
	dropped := len(d.Comments) - len(comments)
	d.Comments, d.Points = comments, fitPoints(d.Points)
	if d.Part != nil {
		part := *d.Part
		part.Before, d.Part = fit(part.Before), &part
	}
	return told{d, strings.Join(d.Task.Gates, "\n"), policy.StepNamed(d.Step).Instructions(d.Task.Policy), dropped}
}

// newestComments keeps as many of the newest as fit, since an answer is at the end of its conversation.
func newestComments(all []work.Comment) []work.Comment {
	const longest, room = 16_000, 64_000
	var kept []work.Comment
	size := 0
	for _, c := range slices.Backward(all) {
		c.Body = clip(strings.TrimSpace(clean(c.Body)), longest)
		size += len(c.Body) + len(c.Author)
		if size > room {
			break
		}
		kept = append(kept, c)
	}
	slices.Reverse(kept)
	return kept
}

// note returns one of those that an agent is told, or "".
func note(name string, data any) string {
	b := promptBudget
	b.items = 200 // the files in conflict
	return strings.TrimSpace(markdown.execute(name, b, data))
}

// UpdateNotes tell an agent of the merge in its tree. Only says that the merge is all there is to do.
func UpdateNotes(branch string, c work.Conflicts, only bool) string {
	facts := map[string]any{"Branch": branch, "Only": only, "Conflicting": c.Conflicting, "Unmarked": c.Unmarked}
	return note("note-merge", facts)
}

// LastQuestion tells an agent what an earlier run asked, or is "" if none did.
func LastQuestion(question string) string { return note("note-question", question) }

// LastVerdict tells an agent how the previous run went.
func LastVerdict(record history.Record) string { return note("note-verdict", record) }
