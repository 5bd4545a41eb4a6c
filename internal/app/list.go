package app

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// maxMatrix is the most jobs that GitHub allows in a matrix.
const maxMatrix = 256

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

// List says which tasks are due. It changes nothing.
func List(ctx context.Context, setting Setting) (Listing, error) {
	if err := setting.checkTasks(); err != nil {
		return Listing{}, err
	}
	s, err := Open(ctx, setting)
	if err != nil {
		return Listing{}, err
	}
	defer s.Close(ctx)
	offers, _, err := s.plan(ctx, false)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Schema: 1, Matrix: Matrix{Include: []Due{}}, Skipped: []Skipped{}}
	for _, next := range offers {
		if next.notDue == "" && listing.Count == maxMatrix && s.Runner != nil {
			next.notDue = "It is due, but a matrix holds 256 jobs; a later run takes it."
		}
		if next.notDue != "" {
			listing.Skipped = append(listing.Skipped, Skipped{next.task.Name, next.notDue})
			continue
		}
		due := Due{Task: next.task.Name, Tasks: next.task.File}
		if next.task.File == "" && next.task.Issue != 0 {
			due.Issue = strconv.Itoa(next.task.Issue)
		}
		listing.Count, listing.Matrix.Include = listing.Count+1, append(listing.Matrix.Include, due)
	}
	return listing, nil
}
