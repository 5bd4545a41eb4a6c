package status

import (
	"context"
	"fmt"
	"math"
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
}

// Matrix is the due tasks in the form of a job matrix.
type Matrix struct {
	Include []Due `json:"include"`
}

// Due is one task as the inputs of the job that runs it.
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
	for _, due := range l.Matrix.Include {
		fmt.Fprintf(&text, "due      %s\n", due.Task)
	}
	for _, skipped := range l.Skipped {
		fmt.Fprintf(&text, "skipped  %s: %s\n", skipped.Task, skipped.Reason)
	}
	return text.String() + fmt.Sprintf("%d due, %d skipped\n", l.Count, len(l.Skipped))
}

// List says which tasks can start now. A matrix has a limit, and gets no more than a halt allows. It changes nothing.
func List(ctx context.Context, b backlog.Backlog, limit int) (Listing, error) {
	agenda, err := b.Read(ctx, false)
	if err != nil {
		return Listing{}, err
	}
	forMatrix := limit < math.MaxInt
	allowed, halt := agenda.Board.Allowance(agenda.Requests, b.Tasks.Options.HaltAfter)
	listing := Listing{Schema: 1, Matrix: Matrix{Include: []Due{}}, Skipped: []Skipped{}}
	for _, r := range agenda.Placed() {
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
		listing.Count, listing.Matrix.Include = listing.Count+1, append(listing.Matrix.Include, due)
	}
	return listing, nil
}
