package render

import (
	"cmp"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// Standing says in a sentence or two why a task is in its state.
func Standing(t overview.Task) string {
	why := cmp.Or(Say("standings", t.State, entry{Task: t}), Skip(t.Task, t.Skip))
	return strings.TrimSpace(OneLine(why) + " " + feedbackOn(t))
}

// Doubted says why a draft is not to be trusted.
func (e entry) Doubted() string {
	var sentences []string
	for _, doubt := range e.Draft.Doubts {
		sentences = append(sentences, Say("doubts", doubt, nil))
	}
	return strings.Join(sentences, " ")
}

// LastRun says what came of a task's last run, which gave no draft.
func (e entry) LastRun() string {
	if e.Skip.Reason == plan.RunsUsed {
		return e.Last.Reason + " It has used max_runs."
	}
	return cmp.Or(RunnersLost(e.LostInARow), e.Last.Reason)
}

// Statuses is what `salvage status` prints: the tasks that need a person first, then what to type next. With all, each
// finished task has a line too.
func Statuses(o overview.Overview, links work.RunLinks, all bool) string {
	const widestName = 32
	p := statusPage{page: &page{Overview: o, Links: links, most: len(o.Tasks)}, All: all}
	for _, lead := range overview.Leads {
		if all || lead != overview.LeadFinished {
			p.Listed = append(p.Listed, p.Section(lead).Items...)
		}
	}
	for _, t := range o.Tasks {
		p.NameWidth = max(p.NameWidth, min(widestName, len([]rune(t.Name))))
	}
	return terminal.execute("status", budgets[0], p)
}

type statusPage struct {
	*page
	Listed    []entry
	All       bool
	NameWidth int
}

// Word is the task's lead or, if it needs nobody, its state.
func (e entry) Word() string {
	if e.Lead() == overview.LeadWaiting || e.State.Finished() {
		return string(e.State)
	}
	return string(e.Lead())
}

func (e entry) ShownName() string { return OneLine(e.Name) }
func (e entry) Standing() string  { return Standing(e.Task) }

func (e entry) QuestionLines() []string {
	return strings.FieldsFunc(wrap(clip(clean(e.Question), 1000)), func(r rune) bool { return r == '\n' })
}

// Kept is the answer to `/salvage status`: the status of a pull request's head, if it is on one, and some tasks' runs.
func Kept(head string, status work.Status, tasks []plan.Status) string {
	const most = 10
	type task struct {
		plan.Status
		Newest []history.Record
		Work   history.Record
	}
	var shown []task
	for _, s := range tasks[:min(len(tasks), most)] {
		kept, _ := s.Unfinished()
		shown = append(shown, task{s, s.Records[max(0, len(s.Records)-most):], kept})
	}
	data := map[string]any{"Head": head, "Status": status, "Tasks": shown}
	return strings.TrimSpace(markdown.execute("kept", budgets[0], data))
}
