package plan

import (
	"cmp"
	"strings"

	"salvage/internal/work"
)

// Base is a branch that drafts target, and the commit of it that work starts from.
type Base struct{ Branch, Commit string }

// BaseFacts decide the base of the tasks that are on no pull request.
type BaseFacts struct {
	// Named is the option `base`.
	Named string
	// Head and CheckedOut are the commit and the branch of the user's checkout.
	Head, CheckedOut string
	Event            work.Event
	// Tips gives the commit of each branch of the remote.
	Tips map[string]string
}

// Branch is the base's branch, or "" for the repository's default.
func (f BaseFacts) Branch() string {
	madeByEarlierStep := f.Event.Name != "" && f.Tips[f.CheckedOut] == ""
	if madeByEarlierStep || strings.HasPrefix(f.CheckedOut, work.BranchPrefix) {
		return cmp.Or(f.Named, f.Event.Branch)
	}
	return cmp.Or(f.Named, f.CheckedOut, f.Event.Branch)
}

// On gives the base on a branch. It has no commit if the remote has no such branch.
func (f BaseFacts) On(branch string) Base {
	tip := f.Tips[branch]
	// What is checked out may have commits that the remote lacks, and a draft must not bring those along.
	if branch == f.Event.Branch && f.Event.OnBranch && tip != "" && tip != f.Head {
		return Base{branch, f.Event.SHA}
	}
	return Base{branch, tip}
}

// Route is where a task starts and where its work goes.
type Route struct {
	Status Status
	Base   string
	Target work.Target
}

// Follow moves a route that starts on a branch to the tip that the run's earlier tasks had to be carried to. The remote
// would refuse this task's work on the old one too.
func (r *Route) Follow(earlier []work.Report) {
	if r.Status.BranchHasWork() || r.Target.IssueIsPull {
		return
	}
	for _, report := range earlier {
		for _, carry := range report.Carries {
			if carry.Branch == r.Target.BaseBranch {
				r.Base = carry.Tip
			}
		}
	}
}

// NewRoute starts a task from the head of its draft or, without one, from a base: that of the run, or the head of the
// pull request that the task is on.
func NewRoute(s Status, run string, base Base, onPull bool) Route {
	r := Route{Status: s, Base: base.Commit}
	r.Target = work.Target{
		Run: s.FreeRun(run), BaseBranch: base.Branch, BranchHead: s.BranchHead, IssueIsPull: onPull,
		OwnIssue: s.OwnIssue(), IssueOpen: s.ownIssueMayBeOpen(),
	}
	if s.BranchHasWork() {
		r.Base = s.BranchHead
	}
	if draft := s.Draft(); draft.Open {
		r.Target.Draft, r.Target.BaseBranch, r.Target.Parent = draft.Number, draft.BaseBranch, s.Parent()

	}
	return r
}

// ownIssueMayBeOpen reports whether the last run needed a person, and so may have left an issue of Salvage's own open.
func (s Status) ownIssueMayBeOpen() bool {
	last := s.Last()
	neededPerson := last.Question != "" || last.Pull == 0 && !last.FoundNothingToDo()
	hadNoOtherPlace := last.OwnIssue != 0 || last.Issue == 0
	return last.Run != "" && !last.Discarded && neededPerson && hadNoOtherPlace
}
