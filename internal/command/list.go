package command

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/plan"
	"salvage/internal/render"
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

// List says which tasks are due, up to a limit. It changes nothing.
func List(ctx context.Context, b backlog.Backlog, limit int) (Listing, error) {
	requests, _, err := b.Read(ctx, false)
	listing := Listing{Schema: 1, Matrix: Matrix{Include: []Due{}}, Skipped: []Skipped{}}
	for _, r := range requests {
		if r.Skip.Reason == plan.Due && listing.Count == limit {
			r.Skip.Reason = plan.MatrixFull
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
	return listing, err
}
