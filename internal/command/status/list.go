package status

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
)

// Listing is which tasks are due, in order, and why the others are not.
type Listing struct {
	Schema int `json:"schema"`
	// Count is the number of entries in Matrix.
	Count   int       `json:"count"`
	Matrix  Matrix    `json:"matrix"`
	Skipped []Skipped `json:"skipped"`
	// Then names the rest of each chain, by its first task.
	Then map[string][]string `json:"-"`
}

// Matrix is the due tasks in the form of a job matrix.
type Matrix struct {
	Include []Due `json:"include"`
}

// Due is one job's inputs. Its tasks are a chain, of which Task is the first, and Tasks has their files, one a line.
type Due struct {
	Task  string `json:"task"`
	Tasks string `json:"tasks"`
	Issue string `json:"issue"`
}

// Skipped is a task that is not due.
type Skipped struct {
	Task   string `json:"task"`
	Reason string `json:"reason"`
}

// String gives a line for each task.
func (l Listing) String() string {
	var text strings.Builder
	count := l.Count
	for _, due := range l.Matrix.Include {
		fmt.Fprintf(&text, "due      %s\n", due.Task)
		for _, name := range l.Then[due.Task] {
			fmt.Fprintf(&text, "  then   %s\n", name)
			count++
		}
	}
	for _, skipped := range l.Skipped {
		fmt.Fprintf(&text, "skipped  %s: %s\n", skipped.Task, skipped.Reason)
	}
	return text.String() + fmt.Sprintf("%d due, %d skipped\n", count, len(l.Skipped))
}

// List says which tasks can start now, and which can follow each in its job. A matrix has a limit, and gets no more
// than a halt allows. It changes nothing.
func List(ctx context.Context, b backlog.Backlog, limit int) (Listing, error) {
	agenda, err := b.Read(ctx, false)
	if err != nil {
		return Listing{}, err
	}
	forMatrix := limit < math.MaxInt
	allowed, halt := agenda.Board.Allowance(agenda.Requests, b.Tasks.Options.HaltAfter)
	listing := Listing{Schema: 1, Matrix: Matrix{Include: []Due{}}, Skipped: []Skipped{}, Then: map[string][]string{}}
	jobOf := map[string]int{}
	for _, r := range agenda.Placed() {
		if job, found := jobToJoin(r, agenda.Board, jobOf); found {
			due := &listing.Matrix.Include[job]
			due.Tasks, jobOf[r.Task.Name] = due.Tasks+"\n"+r.Task.File, job
			listing.Then[due.Task] = append(listing.Then[due.Task], r.Task.Name)
			continue
		}
		if r.Skip.Reason == plan.Due && listing.Count == limit {
			r.Skip.Reason = plan.MatrixFull
		} else if r.Skip.Reason == plan.Due && listing.Count == allowed && forMatrix {
			r.Skip = plan.Skip{Reason: plan.HeldBack, Halt: halt}
		}
		if r.Skip.Reason != plan.Due {
			listing.Skipped = append(listing.Skipped, Skipped{r.Task.Name, render.Skip(r.Task, r.Skip)})
			continue
		}
		due := Due{Task: r.Task.Name, Tasks: r.Task.File}
		if r.Task.File == "" && r.Task.Issue != 0 {
			due.Issue = strconv.Itoa(r.Task.Issue)
		}
		if r.Task.File != "" { // a job takes either files or an issue
			jobOf[r.Task.Name] = listing.Count
		}
		listing.Count, listing.Matrix.Include = listing.Count+1, append(listing.Matrix.Include, due)
	}
	return listing, nil
}

// jobToJoin returns the one job that runs what a task waits for or stands on. Drafts that two jobs make are no stack,
// so a task that needs both goes on waiting.
func jobToJoin(r plan.Request, board *plan.Board, jobOf map[string]int) (job int, found bool) {
	var jobs []int
	for _, name := range board.Before(r.Task) {
		if job, runs := jobOf[name]; runs && !slices.Contains(jobs, job) {
			jobs = append(jobs, job)
		}
	}
	waitsForThat := r.Skip.Reason.Waits() && slices.ContainsFunc(r.Skip.Needs, func(need string) bool {
		_, runs := jobOf[need]
		return runs
	})
	if len(jobs) != 1 || r.Task.File == "" || r.Skip.Reason != plan.Due && !waitsForThat {
		return 0, false
	}
	return jobs[0], true
}
