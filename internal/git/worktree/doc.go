// Package worktree watches the directory that an agent works in, turns what changed there into trees in the vault,
// and checks commits out in it.
//
// Each phase of a task is a type, whose methods lead to the next:
//
//	Checkout --CheckOut--> CheckedOut --Baseline--> Baseline --Pin--> Pinned
//	the directory          a commit is on disk,     the agent runs;   exactly one commit is
//	as Salvage found it    and setup runs           Capture its work  on disk, and gates run
//
// Unpin goes back to the Baseline, and CheckOut starts again for the next attempt or task. The ways to get a first
// Checkout are in open.go, with what another process can do once this one is killed.
//
// Work is what changed on disk since the Baseline, so nothing depends on the state of the worktree's `.git`. Every
// read and write goes through an os.Root: the directory belongs to the agent, and Salvage may be root.
//
// This package holds the phases and their order. The packages below it do the work:
//
//   - workdir reads the disk as a state of a commit, and brings it to another: files, submodules and `.git`.
//     It moves files out of the gates' way and back, after a kill too.
//   - changes lists the edits since such a state, and the submodules that the agent changed.
//   - snapshot makes a tree of those edits, less what must be left out.
//   - side does the same for the agent's other worktrees, branches and stashes, and for its ignored files.
//   - scan, gitdir and confined are their tools.
package worktree
