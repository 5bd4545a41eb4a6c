package work

// ParentDraft is the draft of another task that work stands on. The zero value stands for the base branch.
// Its JSON names are a stored format.
type ParentDraft struct {
	Task string `json:"task" mask:"-"`
	// Pull is the draft, or 0 where branches are drafts.
	Pull int `json:"pull,omitempty"`
	// Head is the commit of the draft that the work holds.
	Head string `json:"head" mask:"-"`
	// Joined is Head with the base branch merged in, if the work began there since it needs something that Head lacks.
	Joined string `json:"joined,omitempty" mask:"-"`
	// Root is the branch that the lowest draft of the chain targets.
	Root string `json:"root,omitempty" mask:"-"`
}

// Branch is the parent draft's branch.
func (p ParentDraft) Branch() string { return Task{Name: p.Task}.Branch() }
