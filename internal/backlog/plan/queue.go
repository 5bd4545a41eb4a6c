package plan

import (
	"slices"

	"salvage/internal/work"
)

// Queue gives out a sweep's tasks in their order, each once the tasks that it needs or stands on have ended.
type Queue struct {
	board    *Board
	requests []Request
	// waiting has the places in requests of the tasks that have not been given out.
	waiting []int
	// unended gives, by slug, the place of each task that is waiting or running.
	unended map[string]int
}

// Queue takes requests that Sequence has put in order.
func (b *Board) Queue(requests []Request) *Queue {
	q := &Queue{board: b, requests: requests, unended: map[string]int{}}
	for place, r := range requests {
		q.waiting, q.unended[work.Slug(r.Task.Name)] = append(q.waiting, place), place
	}
	return q
}

// Next returns the place of the first task that can start. If none can, each that is left waits for one that runs.
func (q *Queue) Next() (place int, found bool) {
	i := slices.IndexFunc(q.waiting, q.isReady)
	if i < 0 {
		return 0, false
	}
	place = q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	return place, true
}

// End notes that a task has been run or skipped.
func (q *Queue) End(place int) { delete(q.unended, work.Slug(q.requests[place].Task.Name)) }

// isReady looks only at earlier tasks, so that no two ever wait for each other.
func (q *Queue) isReady(place int) bool {
	return !slices.ContainsFunc(q.board.Before(q.requests[place].Task), func(name string) bool {
		other, unended := q.unended[work.Slug(name)]
		return unended && other < place && name != ""
	})
}

// Before names the tasks that a task needs, and the one whose draft its own stands on.
func (b *Board) Before(task work.Task) []string {
	return append(slices.Clone(task.Needs), b.Status(task.Name).Parent().Task)
}
