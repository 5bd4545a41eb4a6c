package vault

import (
	"context"
	"slices"
	"strings"
)

// Details is what a commit holds.
type Details struct {
	Tree, Message string
	Parents       []string
	Signed        bool
	// Date is the committer's, as git stores it.
	Date string
}

// SameWork reports whether two commits have the same tree and parents, so that a verdict on one holds for the other.
func (d Details) SameWork(other Details) bool {
	return d.Tree == other.Tree && slices.Equal(d.Parents, other.Parents)
}

// Details reads a commit as it is stored, whatever a shallow history hides of its parents.
func (r Reader) Details(ctx context.Context, commit string) (Details, error) {
	text, err := r.run(ctx, "cat-file", "commit", commit)
	headers, message, _ := strings.Cut(text, "\n\n")
	d := Details{Message: message}
	for line := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "tree":
			d.Tree = value
		case "parent":
			d.Parents = append(d.Parents, value)
		case "committer":
			d.Date = strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:])
		case "gpgsig", "gpgsig-sha256":
			d.Signed = true
		}
	}
	return d, err
}
