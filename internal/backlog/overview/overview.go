// Package overview says where every task stands, as plain data: what the digest, the job summary and the command line
// show. It makes no request and writes no prose.
package overview

import (
	"cmp"
	"maps"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// State is where a task stands.
type State string

// The states, from the one that most needs a person.
const (
	Asks        State = "asks"        // its agent needs an answer
	Ready       State = "ready"       // its draft merges, after the ready ones before it
	Conflicting State = "conflicting" // its draft conflicts with its base or with a ready one
	Doubtful    State = "doubtful"    // its draft's green is not to be trusted
	Held        State = "held"        // a check or a review holds its draft back, or it stands on one that is not ready
	Incomplete  State = "incomplete"
	Unchanged   State = "unchanged"
	Waiting     State = "waiting" // Skip says for what
	Running     State = "running" // in another job of this run
	Due         State = "due"
	Merged      State = "merged"
	Closed      State = "closed"  // its draft was closed or its work discarded
	Gone        State = "gone"    // its draft was merged or closed, and nothing says which
	Done        State = "done"    // by its status
	Dropped     State = "dropped" // its file was deleted or its issue closed
)

// States has them in that order.
var States = []State{
	Asks, Ready, Conflicting, Doubtful, Held, Incomplete, Unchanged, Waiting, Running, Due,
	Merged, Closed, Gone, Done, Dropped,
}

// Finished reports whether nothing is left to do for such a task.
func (s State) Finished() bool { return slices.Index(States, s) >= slices.Index(States, Merged) }

// Overview has every task once.
type Overview struct {
	// Tasks are in the order of the states. Ready ones are in the order in which they merge.
	Tasks []Task
	// Untried is why no such order could be searched for, or "". Drafts may then conflict though they are Ready.
	Untried string
	Tally   Tally

	// places gives each ready draft's place in that order, by its task's name.
	places map[string]int
}

// Adopt notes the order in which some ready drafts merge, and why others of them have no place in it.
func (o *Overview) Adopt(ordering Ordering) {
	bySlug := map[string]*Task{}
	for i, t := range o.Tasks {
		bySlug[work.Slug(t.Name)] = &o.Tasks[i]
	}
	for _, slug := range ordering.Order {
		t := bySlug[slug]
		o.places[t.Name] = len(o.places)
		parent := bySlug[t.Draft.Parent]
		t.Draft.ParentUnready = parent != nil && parent.Draft != nil && parent.Lead() != LeadReady
	}
	for slug, conflict := range ordering.Conflicts {
		bySlug[slug].State, bySlug[slug].Draft.Conflict = Conflicting, conflict
	}
	for _, slug := range ordering.Held {
		bySlug[slug].State = Held
	}
}

// In lists the tasks in some states.
func (o Overview) In(wanted ...State) []Task {
	return slices.DeleteFunc(slices.Clone(o.Tasks), func(t Task) bool { return !slices.Contains(wanted, t.State) })
}

// Task is one task with its past.
type Task struct {
	work.Task
	State State
	// Swept says that it is among the tasks that sweeps take. Skip is why the next one passes it over, if it does.
	Swept bool
	Skip  plan.Skip
	// Tended says that the next sweep starts a round on its draft.
	Tended bool
	// Last is its newest record, and Kept that of the newest work that is in no draft. Either may be the zero Record.
	Last, Kept history.Record
	// KeptVerdict is what the gates say of that work now, if they were asked.
	KeptVerdict work.Verdict
	// Question is the one that awaits an answer.
	Question string
	// Unrecorded is what this run has to say of it that no record does, such as why it could not start.
	Unrecorded string
	// Conversation is the issue or pull request on which people talk about it, or 0.
	Conversation int
	// LostInARow counts its newest runs whose runner was lost.
	LostInARow int
	// Cost covers the runs whose work no person has dealt with yet.
	Cost work.Cost
	// Draft is set while one awaits a person.
	Draft *Draft
}

// IsInBase reports whether the task's work has reached the base, so that what stands on it may go there too.
func (t Task) IsInBase() bool {
	return t.Draft == nil && (t.State == Merged || t.State == Done || t.Skip.Reason == plan.DraftMerged)
}

// Facts are what an overview is made from.
type Facts struct {
	// Requests are the backlog's tasks, each with its Skip. Statuses, by slug, also has those that only a record names.
	Requests []plan.Request
	Statuses map[string]plan.Status
	// Ran is what became of the tasks of the run that asks.
	Ran []work.Report
	// Verified is what the gates have said since the records were written, of drafts' heads and of kept work.
	Verified []work.Report
	// Running and Dropped hold the slugs of tasks in those states, as far as the caller knows.
	Running, Dropped map[string]bool
}

// New says where each task stands, short of what only git can tell. Adopt adds that.
func New(f Facts) Overview {
	requests, verified := map[string]plan.Request{}, map[string]work.Report{}
	for _, r := range f.Requests {
		requests[work.Slug(r.Task.Name)] = r
	}
	for _, r := range f.Verified {
		verified[r.Work.Commit] = r
	}
	ran := map[string]work.Report{}
	for _, r := range f.Ran {
		ran[work.Slug(r.Task.Name)] = r
	}
	o := Overview{places: map[string]int{}}
	for _, slug := range slices.Sorted(maps.Keys(f.Statuses)) {
		s := f.Statuses[slug]
		o.Tally.add(s.Drafts(), s.Now)
		request, swept := requests[slug]
		if !swept && len(s.Records) == 0 {
			continue
		} else if !swept {
			request.Task = taskOf(s.Last())
			request.Skip = plan.NotDue(request.Task, s)
		}
		t := Task{Task: request.Task, Swept: swept, Skip: request.Skip, Last: s.Last(), Draft: newDraft(s, verified)}
		t.Tended = swept && t.Draft != nil && t.Skip.Reason == plan.Due && request.Intent != plan.Update
		t.Kept, _ = s.Unfinished()
		t.LostInARow = s.LostInARow()
		t.KeptVerdict, t.Conversation = verified[t.Kept.Commit].Verdict, cmp.Or(s.Conversations(t.Task)...)
		for _, r := range s.OpenRuns() {
			t.Cost = t.Cost.Plus(r.Cost())
		}
		t.State = t.state(f.Running[slug], f.Dropped[slug])
		if t.State == Asks {
			t.Question = t.Last.Question
		}
		if r := ran[slug]; t.Skip.Reason == plan.Due && r.Reason != t.Last.Reason {
			t.Unrecorded = r.Reason
		}
		o.Tasks = append(o.Tasks, t)
	}
	o.Sort()
	return o
}

// taskOf gives what a record says of its task. No sweep takes it, so none has used its runs up.
func taskOf(r history.Record) work.Task {
	const unlimited = 1 << 30
	return work.Task{
		Name: r.Task, Title: r.Title, Hash: r.Hash, File: r.File, Issue: r.Issue, Policy: work.Policy{MaxRuns: unlimited},
	}
}

var finished = map[plan.SkipReason]State{
	plan.DraftMerged: Merged, plan.DraftClosed: Closed, plan.Discarded: Closed, plan.DraftGone: Gone,
	plan.StatusDone: Done,
}

// Fate is the finished state that a reason to skip a task stands for, or "".
func Fate(reason plan.SkipReason) State { return finished[reason] }

func (t Task) state(running, dropped bool) State {
	reason, sameText := t.Skip.Reason, t.HasHash(t.Last.Hash)
	unanswered := reason == plan.AwaitsAnswer || reason == plan.DraftOpen || reason == plan.DraftMerged
	stillMatters := !dropped || t.Draft != nil
	comesRoundAgain := t.Every > 0 && t.Last.Outcome != work.Incomplete
	switch {
	case t.Last.Question != "" && sameText && unanswered && stillMatters:
		return Asks
	case t.Draft != nil && len(t.Draft.Doubts) > 0:
		return Doubtful
	case t.Draft != nil && t.Draft.Objections.Any():
		return Held
	case t.Draft != nil:
		return Ready
	case running:
		return Running

	case Fate(reason) != "":
		return Fate(reason)
	case dropped:
		return Dropped
	case reason != plan.Due && reason != plan.RunsUsed && reason != plan.NothingToChange:
		return Waiting
	case t.Last.Run == "" || !sameText || reason == plan.Due && (t.Last.Question != "" || comesRoundAgain):
		return Due
	case t.Last.Outcome == work.Unchanged:
		return Unchanged
	}
	return Incomplete
}

// Sort puts the tasks in the order of their states, and the ready ones in the order in which they merge.
func (o Overview) Sort() {
	slices.SortStableFunc(o.Tasks, func(a, b Task) int {
		byState := cmp.Compare(slices.Index(States, a.State), slices.Index(States, b.State))
		return cmp.Or(byState, cmp.Compare(o.places[a.Name], o.places[b.Name]))
	})
}
