package work

// Carry says that work stands on another base than the one that it was made on, since the remote refused that one's
// workflow files, or its branch has lost it.
type Carry struct {
	Kind CarryKind `json:"kind"`
	// From is the task's first base, and Onto the work's parent now.
	From string `json:"from" mask:"-"`
	Onto string `json:"onto" mask:"-"`
	// Tip is the commit whose workflow files Onto has. Branch is the base branch, or empty for another default branch.
	Tip    string `json:"tip" mask:"-"`
	Branch string `json:"branch,omitempty" mask:"-"`
	// Conflicts lists the files that kept the work from the tip.
	Conflicts []string `json:"conflicts,omitempty"`
	// Unmarked lists those of them that have no markers, if the work is on the tip all the same.
	Unmarked []string `json:"unmarked_conflicts,omitempty"`
	// KeepOnly is set if merging Onto would change workflow files, so that the work must get no draft.
	KeepOnly bool `json:"keep_only,omitempty"`
}

// CarryKind says what the new base is.
type CarryKind string

// The kinds of new base.
const (
	OntoTip       CarryKind = "tip"       // the base branch's newest commit
	OntoRewritten CarryKind = "rewritten" // the same, after a force-push, and with any conflicts in the work
	OntoMerge     CarryKind = "merge"     // the draft's head, merged with that
	OntoWorkflows CarryKind = "workflows" // a commit on the first base that only takes the tip's workflow files
)

// BaseOr gives the parent of carried work, or else the first base.
func (c *Carry) BaseOr(first string) string {
	if c == nil {
		return first
	}
	return c.Onto
}

// OpenConflicts returns those that carrying has left in the work.
func (c *Carry) OpenConflicts() Conflicts {
	if c == nil || c.Kind != OntoRewritten {
		return Conflicts{}
	}
	return Conflicts{Conflicting: c.Conflicts, Unmarked: c.Unmarked}
}
