package work

import "slices"

// Snapshot is work as one commit on the base.
type Snapshot struct {
	// Commit is the base itself when nothing changed.
	Commit string `json:"commit" mask:"-"`
	Tree   string `json:"tree" mask:"-"`
	// Lines counts the changed lines. A file that changed in no line (a binary, a mode) counts as one.
	Lines   int       `json:"lines"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
	// Merged is the commit of the target branch that the agent merged, and Commit's second parent. All changes are
	// measured from it.
	Merged string `json:"merged,omitempty" mask:"-"`
	// Carry is set if the base is not the one that the task began on.
	Carry *Carry `json:"carry,omitempty"`
	// Place is where side work was found. Apart lists the places whose work changes files that this does not.
	Place Place   `json:"place,omitzero"`
	Apart []Place `json:"apart,omitempty"`
	// Changes lists the files that differ from the base. It is left to git to store, so that a journal stays small.
	Changes []Change `json:"-"`
}

// Empty reports whether the snapshot equals the base.
func (s Snapshot) Empty() bool { return s.Lines == 0 }

// Lacks reports whether anything was left out, apart from what `exclude` names and for the other reasons given.
func (s Snapshot) Lacks(apartFrom ...LeftOutReason) bool {
	return slices.ContainsFunc(s.LeftOut, func(l LeftOut) bool {
		return l.Reason != LeftExcluded && !slices.Contains(apartFrom, l.Reason)
	})
}

// Replaced lists the files in which a secret was replaced.
func (s Snapshot) Replaced() []string {
	return PathsOf(slices.DeleteFunc(slices.Clone(s.LeftOut), func(l LeftOut) bool { return !l.Replaced }))
}

// LeavesOutWork reports whether anything was left out that was not there before Salvage.
func (s Snapshot) LeavesOutWork() bool {
	return slices.ContainsFunc(s.LeftOut, func(l LeftOut) bool { return l.Reason != LeftPreExisting })
}

// PlaceKind is a kind of place in which an agent can leave work beside its worktree.
type PlaceKind string

// The kinds of place.
const (
	InWorktree PlaceKind = "worktree"
	OnBranch   PlaceKind = "branch"
	InStash    PlaceKind = "stash"
	InCommit   PlaceKind = "commit"
	// Work in these two is only kept: no draft could hold it.
	InIgnoredFiles PlaceKind = "ignored"
	InSubmodule    PlaceKind = "submodule"
)

// Place is where side work lies. Its name is a directory, a branch, the start of a commit's id or some ignored paths.
type Place struct {
	Kind PlaceKind `json:"kind"`
	Name string    `json:"name"`
	// Outgrown marks a state that the agent went on from or threw away, such as a commit that it has since built on.
	Outgrown bool `json:"outgrown,omitempty"`
}

// KeepOnly reports whether the place's work is never verified, published or gone on from.
func (p Place) KeepOnly() bool { return p.Kind == InIgnoredFiles || p.Kind == InSubmodule }

// SideWork is what the agent left in one place, and the ref that holds it, if any.
type SideWork struct {
	Place
	Ref     string    `json:"ref" mask:"-"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
}

// ChangeKind is what happened to a file.
type ChangeKind string

// The kinds of change.
const (
	FileAdded   ChangeKind = "added"
	FileEdited  ChangeKind = "edited"
	FileDeleted ChangeKind = "deleted"
)

// Change is one row of a diffstat.
type Change struct {
	Path    string     `json:"path"`
	Kind    ChangeKind `json:"kind"`
	Added   int        `json:"added,omitempty"`
	Deleted int        `json:"deleted,omitempty"`
	Binary  bool       `json:"binary,omitempty"`
}

// LeftOut is a changed path that is in no published commit, or not as the agent wrote it. A directory's path ends in a
// slash.
type LeftOut struct {
	Path   string        `json:"path"`
	Reason LeftOutReason `json:"reason"`
	// Replaced says that the commit has the file, with a placeholder for each secret.
	Replaced bool `json:"replaced,omitempty"`
}

// PathsOf lists the paths of what was left out.
func PathsOf(left []LeftOut) (paths []string) {
	for _, l := range left {
		paths = append(paths, l.Path)
	}
	return paths
}

// LeftOutReason says why a path was left out.
type LeftOutReason string

// The reasons to leave a path out.
const (
	LeftTooLarge    LeftOutReason = "too-large"         // over GitHub's 100 MiB, or the largest of over 1 GiB
	LeftTooMany     LeftOutReason = "too-many-files"    // the bulk of over 10,000 new files
	LeftExcluded    LeftOutReason = "excluded"          // matches `exclude`
	LeftSecret      LeftOutReason = "secret"            // holds a known secret, or push protection refused it
	LeftPreExisting LeftOutReason = "pre-existing"      // untracked and there before Salvage, so perhaps a credential
	LeftNestedRepo  LeftOutReason = "nested-repository" // a clone of another repository
	LeftSubmodule   LeftOutReason = "submodule"         // inside a submodule
	LeftLFS         LeftOutReason = "lfs"               // the LFS server would not take it
	LeftFiltered    LeftOutReason = "filtered"          // git would run it through a filter, such as git-crypt
	LeftWorkflow    LeftOutReason = "workflow"          // the token may not push workflow files
	LeftUnsupported LeftOutReason = "unsupported"       // git cannot store it: a pipe, a forbidden name, unreadable
)

// Bundled reports whether paths left out for this reason go into the bundle. Those that may be secret do not.
func (r LeftOutReason) Bundled() bool {
	return r != LeftSecret && r != LeftPreExisting && r != LeftFiltered && r != LeftUnsupported
}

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

// Conflicts are the files that git could not merge when a draft's target was merged into it. They are left to an agent.
type Conflicts struct {
	// Conflicting lists all of them.
	Conflicting []string `json:"conflicts,omitempty"`
	// Unmarked lists those whose conflict shows in no markers: a binary file, an edit against a deletion, a rename or
	// a mode. Git has simply kept one side, so the file cannot tell whether anybody has resolved it.
	Unmarked []string `json:"unmarked_conflicts,omitempty"`
	// Decided is set once an agent that was told of the unmarked ones has ended well and declared itself done.
	Decided bool `json:"conflicts_decided,omitempty"`
}

// Any reports whether there is a conflict at all.
func (c Conflicts) Any() bool { return len(c.Conflicting) > 0 }

// Undecided returns the unmarked conflicts that still wait for an agent's word.
func (c Conflicts) Undecided() []string {
	if c.Decided {
		return nil
	}
	return c.Unmarked
}

// Plus returns these conflicts together with those of a later merge.
func (c Conflicts) Plus(later Conflicts) Conflicts {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Conflicts{
		Conflicting: union(c.Conflicting, later.Conflicting),
		Unmarked:    union(c.Unmarked, later.Unmarked),
		Decided:     c.Decided && len(later.Unmarked) == 0,
	}
}
