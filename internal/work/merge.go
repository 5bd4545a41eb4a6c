package work

// MergeResult says what `salvage merge` made of one task.
type MergeResult string

// The results. Each but the first two stops the command.
const (
	Merged         MergeResult = "merged"
	AlreadyMerged  MergeResult = "already-merged"
	MergeNoWork    MergeResult = "no-work"
	MergeWaits     MergeResult = "waits"      // for the draft that it stands on
	MergeUnrelated MergeResult = "unrelated"  // it shares no history with the branch
	MergeConflict  MergeResult = "conflict"   // in Paths
	MergeNoGates   MergeResult = "no-gates"   // nothing could verify it
	MergeInTheWay  MergeResult = "in-the-way" // the user's own edits, in Paths
	MergeBusy      MergeResult = "busy"       // the git command in Detail has not ended
	MergeNotGreen  MergeResult = "not-green"
	MergeMoving    MergeResult = "branch-moving"
	MergeCancelled MergeResult = "cancelled"
	MergeFailed    MergeResult = "failed" // Detail says how
	MergeNotTried  MergeResult = "not-tried"
)

// Done reports whether the branch has the work.
func (r MergeResult) Done() bool { return r == Merged || r == AlreadyMerged }

// Merge is one task's way onto a branch of the user's.
type Merge struct {
	Task   Task
	Result MergeResult
	// Branch is the user's, and Checkout the worktree that has it checked out, or "".
	Branch, Checkout string `mask:"-"`
	// Work is the commit that was to be merged, Onto the branch's tip before, and Commit the two together.
	Work, Onto, Commit string `mask:"-"`
	// Outcome is that of the run that made the work, and Parent the task whose draft it stands on.
	Outcome Outcome
	Parent  string `mask:"-"`
	// Pull is the work's draft on GitHub, or 0. Later is the ref of newer work on the task that is in no draft.
	Pull  int
	Later string `mask:"-"`

	Changes  []Change
	Evidence Evidence
	Paths    []string
	Detail   string
	// Pointers, Submodules and Removed are where the checkout needs a hand: LFS files without their content, submodules
	// that are not at their commits, and directories that are submodules no more.
	Pointers, Submodules, Removed []string
}
