package verify

import (
	"context"

	"salvage/internal/backlog/history"
	"salvage/internal/git/vault"
	"salvage/internal/machine/workspace"
	"salvage/internal/work"
)

// Purpose is why stored work is verified.
type Purpose int

// The purposes.
const (
	// ForReview gathers all the evidence that a run would. It is for `/salvage verify`.
	ForReview Purpose = iota
	// ForReport does that in fresh checkouts alone, since a report changes none of the user's.
	ForReport
	// ForMerge wants only the verdict.
	ForMerge
)

// Stored is work that an earlier run made or a person pushed.
type Stored struct {
	Task    work.Task
	Purpose Purpose
	// History is the task's, and Head the work's commit. The records may say that it has open conflicts, or is a fork's.
	History history.History
	Head    string
	// Pull is the pull request that has the work, if any.
	Pull work.Pull
	// Commit is what the gates run on: Head, or that combined with its target. Its changes are measured from Base.
	Base, Commit string
	Target       vault.Branch
}

// NotAdmitted is the error for work that may be a fork's, whose code never runs.
type NotAdmitted struct{ error }

func (e NotAdmitted) Unwrap() error { return e.error }

// VerifyStored is the one way to verify work that no agent of this run made. What was void in its own run is void here.
func (v *Verifier) VerifyStored(ctx context.Context, s Stored) (work.Evidence, error) {
	recorded := s.History.FactsAbout(s.Head)
	permit, err := v.Workspace.Admit(ctx, workspace.Origin{Pulls: []work.Pull{s.Pull}, Untrusted: recorded.Untrusted})
	if err != nil {
		return work.Evidence{}, NotAdmitted{err}
	}
	policy := &s.Task.Policy
	// A job's own checkout has what its earlier steps installed. Any other is no better than a fresh one.
	if s.Purpose == ForReport || s.Purpose == ForMerge && !v.Workspace.InPlace() {
		policy.CleanVerify = work.On
	}
	if s.Purpose == ForMerge {
		policy.BaseCheck, policy.Prove = work.BaseOff, false
	}
	return v.Verify(ctx, Request{
		Task: s.Task, Base: s.Base, Commit: s.Commit, Target: s.Target, Permit: permit, Conflicts: recorded.Conflicts,
	})
}
