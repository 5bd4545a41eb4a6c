package plan

import (
	"cmp"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// Sequence puts the drafts that have feedback first and then the highest priority, and each task that may run after
// those that it needs or stands on. So a need runs as early as the most urgent task that waits for it. Ties keep their
// order.
func (b *Board) Sequence(requests []Request) []Request {
	requests = slices.Clone(requests)
	turn := func(r Request) int {
		if r.Skip.Reason == Due && b.Status(r.Task.Name).InReview() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(requests, func(x, y Request) int {
		return cmp.Or(turn(x)-turn(y), cmp.Compare(y.Task.Priority, x.Task.Priority))
	})
	left := map[string]Request{}
	for _, r := range requests {
		left[r.Task.Name] = r
	}
	rank := map[string]int{}
	for i, r := range requests {
		rank[r.Task.Name] = i
	}
	ordered := make([]Request, 0, len(requests))
	var add func(name string)
	add = func(name string) {
		r, found := left[name]
		if !found {
			return
		}
		delete(left, name)
		placed := b.Place(r)
		if mayRun := r.Skip.Reason == Due || placed.Intent == Update || placed.Skip.Reason.Waits(); mayRun {
			first := b.Before(r.Task)
			slices.SortFunc(first, func(x, y string) int { return rank[x] - rank[y] })
			for _, need := range first {
				add(need)
			}
		}
		ordered = append(ordered, r)
	}
	for _, r := range requests {
		add(r.Task.Name)
	}
	return ordered
}

// Cycle finds tasks that need each other in a ring, each the next. A task that is done waits for nothing.
func Cycle(tasks []work.Task) []work.Task {
	byName, onPath, cleared := map[string]work.Task{}, map[string]int{}, map[string]bool{}
	for _, task := range tasks {
		byName[task.Name] = task
	}
	var path []work.Task
	var visit func(name string) []work.Task
	visit = func(name string) []work.Task {
		task := byName[name]
		if cleared[name] || task.Status == "done" {
			return nil
		} else if i, again := onPath[name]; again {
			return path[i:]
		}
		onPath[name], path = len(path), append(path, task)
		for _, need := range task.Needs {
			if ring := visit(need); ring != nil {
				return ring
			}
		}
		cleared[name], path = true, path[:len(path)-1]
		return nil
	}
	for _, task := range tasks {
		if ring := visit(task.Name); ring != nil {
			return ring
		}
	}
	return nil
}

// Allowance bounds a matrix, whose jobs cannot halt each other. If the newest runs of its tasks would have halted a
// sweep, it gets only as many tasks as a sweep tries before it halts again. Otherwise the Halt is the zero one.
func (b *Board) Allowance(requests []Request, haltAfter int) (int, Halt) {
	var runs []history.Record
	for _, r := range requests {
		runs = append(runs, b.Status(r.Task.Name).Records...)
	}
	slices.SortStableFunc(runs, func(x, y history.Record) int { return y.Time.Compare(x.Time) })
	// The provider's failure of one night says nothing of the next, and must park no task.
	runs = slices.DeleteFunc(runs, func(r history.Record) bool { return r.SaysNothing() })
	streak := 0
	for _, r := range runs {
		if r.Outcome.Delivered() && r.Rest == "" {
			break
		} else if r.Outcome == work.Incomplete && r.Ending != work.Blocked && r.Ending != work.Cancelled {
			streak++
		}
	}
	if streak < haltAfter {
		return len(requests), Halt{}
	}
	return haltAfter, Halt{Reason: TooManyIncomplete, Task: runs[0].Task, Streak: streak}
}
