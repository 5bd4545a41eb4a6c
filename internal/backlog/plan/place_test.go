package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// forge simulates a repository in which a commit is the set of tasks whose work it holds.
type forge struct {
	t        *testing.T
	rand     *rand.Rand
	tasks    []work.Task
	statuses map[string]Status
	commits  map[string]map[string]bool
	main     map[string]bool
	events   int
	seen     map[string]int
}

func (f *forge) tick() (int, time.Time) { f.events++; return f.events, time.Unix(int64(f.events), 0) }

func (f *forge) sweep() {
	var requests []Request
	for _, task := range f.tasks {
		requests = append(requests, Request{Task: task, Swept: true})
	}
	board := NewBoard(f.tasks, f.statuses)
	for _, r := range board.Sequence(Order(requests, f.statuses)) {
		if r := board.Place(r); r.Skip.Reason == Due {
			board.Learn(f.run(r))
		} else if r.Skip.Reason.Waits() {
			f.seen[fmt.Sprint("wait ", r.Skip.Reason)]++
		}
	}
	// Whatever could have started in this sweep has.
	board = NewBoard(f.tasks, f.statuses)
	for _, r := range Order(requests, f.statuses) {
		if board.Place(r).Skip.Reason == Due && len(f.statuses[r.Task.Name].Records) == 0 {
			f.t.Fatalf("%s was left for the next night", r.Task.Name)
		}
	}
}

func (f *forge) run(r Request) work.Report {
	name, lower := r.Task.Name, r.StackBase.Parent
	s, tree := f.statuses[name], maps.Clone(f.main)
	number, now := f.tick()
	report := work.Report{Task: r.Task, Parent: lower, BaseBranch: "main", Facts: work.Facts{Updated: r.Intent == Update}}
	if lower.Task != "" {
		if below := f.statuses[lower.Task]; !below.InReview() || below.BranchHead != lower.Head {
			f.t.Fatalf("%s stands on %+v, which is no open draft's head", name, lower)
		}
		tree, report.BaseBranch = maps.Clone(f.commits[lower.Head]), lower.Branch()
		f.seen["stacked"]++
	}
	if r.StackBase.Join {
		maps.Copy(tree, f.main)
		f.seen["joined"]++
	}
	for _, need := range r.Task.Needs {
		if !tree[need] {
			f.t.Fatalf("%s starts without %s, on %+v", name, need, *r.StackBase)
		}
	}
	report.Outcome = []work.Outcome{work.Incomplete, work.Salvaged, work.Completed}[min(f.rand.IntN(8), 2)]
	if last, _ := s.PendingDraft(); r.Intent == Update {
		report.Outcome, report.Rechecked = last.Outcome, true
		f.seen[fmt.Sprint("moved while open: ", s.Draft().Open)]++
	}
	tree[name], report.Work.Commit, report.Ref = true, fmt.Sprint(number), fmt.Sprint("ref", number)
	f.commits[report.Work.Commit], s.Refs[report.Ref] = tree, report.Work.Commit
	if report.Outcome.Delivered() {
		if s.Draft().Open {
			number, s.Pulls = s.Draft().Number, s.Pulls[1:]
		}
		s.BranchHead, report.Delivery = report.Work.Commit, work.Delivery{Branch: r.Task.Branch(), Pull: number}
		s.Pulls = append([]work.Pull{{Number: number, Open: true, BaseBranch: report.BaseBranch}}, s.Pulls...)
		for i, old := range s.Records {
			if old.Pull != 0 {
				s.Records[i].Pull = number
			}
		}
	}
	s.Records = append(s.Records, history.NewRecord(report, fmt.Sprint(f.events), now))
	f.statuses[name] = s
	return report
}

// review has a person close a task's draft or ask for its merge, and perhaps delete its branch then.
func (f *forge) review(task work.Task) {
	s, merging := f.statuses[task.Name], f.rand.IntN(6) > 0
	if !s.Draft().Open {
		return
	}
	if merging {
		switch r := NewBoard(f.tasks, f.statuses).Place(Request{Task: task, Intent: Update}); {
		case !r.Mergeable(s.Draft().BaseBranch):
			f.seen["refused"]++
			return
		case r.StackBase.Restack:
			f.run(r)
		}
		s = f.statuses[task.Name]
		if s.Draft().BaseBranch != "main" {
			f.t.Fatalf("%s is merged into %s", task.Name, s.Draft().BaseBranch)
		}
		for _, need := range task.Needs {
			if !f.main[need] {
				f.t.Fatalf("%s is merged before %s", task.Name, need)
			}
		}
		f.main[task.Name] = true
	}
	_, now := f.tick()
	s.Pulls[0].Open, s.Pulls[0].Merged, s.Pulls[0].ClosedAt = false, merging, now
	if f.rand.IntN(2) == 0 {
		s.BranchHead = ""
		for _, other := range f.statuses {
			if other.Draft().BaseBranch == task.Branch() {
				other.Pulls[0].Open, other.Pulls[0].ClosedAt = false, now
			}
		}
	}
	f.statuses[task.Name] = s
}

func TestNoTaskStartsBeforeItsNeedsOrIsMergedIntoAnothersBranch(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(500) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := &forge{
				t: t, rand: rand.New(rand.NewPCG(seed, 0)), seen: seen,
				statuses: map[string]Status{}, commits: map[string]map[string]bool{}, main: map[string]bool{},
			}
			for i := range 2 + f.rand.IntN(7) {
				task := work.Task{Name: fmt.Sprint("t", i), Priority: f.rand.IntN(3), Policy: work.Policy{MaxRuns: 2}}
				for range min(i, f.rand.IntN(3)) {
					task.Needs = append(task.Needs, fmt.Sprint("t", f.rand.IntN(i)))
				}
				f.tasks = append(f.tasks, task)
				f.statuses[task.Name] = Status{History: history.History{Slug: task.Name, Refs: map[string]string{}}}
			}
			f.rand.Shuffle(len(f.tasks), func(i, j int) { f.tasks[i], f.tasks[j] = f.tasks[j], f.tasks[i] })
			for range 5 {
				f.sweep()
				for range len(f.tasks) {
					f.review(f.tasks[f.rand.IntN(len(f.tasks))])
				}
			}
		})
	}
	if len(seen) != 9 {
		t.Errorf("the simulation met only %v", seen)
	}
}

func needing(name string, priority int, needs ...string) work.Task {
	return work.Task{Name: name, Priority: priority, Needs: needs}
}

func TestANeedRunsAsEarlyAsTheTaskThatWaitsForIt(t *testing.T) {
	tasks := []work.Task{needing("last", -1), needing("need", 0), needing("plain", 0), needing("middle", 5),
		needing("urgent", 9, "need")}
	var requests []Request
	for _, task := range tasks {
		requests = append(requests, Request{Task: task})
	}
	var got []string
	for _, r := range NewBoard(tasks, nil).Sequence(requests) {
		got = append(got, r.Task.Name)
	}
	if want := []string{"need", "urgent", "middle", "plain", "last"}; !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}

func TestCycle(t *testing.T) {
	done := work.Task{Name: "b", Status: "done", Needs: []string{"a"}}
	for _, c := range []struct {
		tasks []work.Task
		want  int
	}{
		{[]work.Task{needing("a", 0, "a")}, 1},
		{[]work.Task{needing("x", 0, "a"), needing("a", 0, "b"), needing("b", 0, "a")}, 2},
		{[]work.Task{needing("a", 0, "b", "c"), needing("b", 0, "c"), needing("c", 0)}, 0},
		{[]work.Task{needing("a", 0, "b"), done}, 0},
	} {
		if ring := Cycle(c.tasks); len(ring) != c.want {
			t.Errorf("the ring of %v is %v", c.tasks, ring)
		}
	}
}

func TestAMatrixGetsNoMoreThanAHaltAllows(t *testing.T) {
	red := history.Record{Facts: work.Facts{Outcome: work.Incomplete}}
	green := history.Record{Facts: work.Facts{Outcome: work.Completed}}
	outage := history.Record{Facts: work.Facts{Outcome: work.Incomplete, ProviderFailed: true}}
	for want, runs := range map[int][]history.Record{
		9: {red, red, green, red, outage}, 2: {green, red, red},
	} {
		requests, statuses := make([]Request, 9), map[string]Status{}
		for i, run := range runs {
			requests[i].Task.Name, run.Time = fmt.Sprint("t", i), time.Unix(int64(i), 0)
			statuses[requests[i].Task.Name] = Status{History: history.History{Records: []history.Record{run}}}
		}
		if got, _ := NewBoard(nil, statuses).Allowance(requests, 2); got != want {
			t.Errorf("%d tasks are allowed, want %d", got, want)
		}
	}
}
