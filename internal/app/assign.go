package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"salvage/internal/history"
	"salvage/internal/policy"
	"salvage/internal/publish"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Assignment is a task that is about to run.
type Assignment struct {
	Task work.Task
	// Issue is the task's issue if the caller has read it.
	Issue *work.Issue
	// Resume starts the agent from the task's preserved work, if there is any.
	Resume bool
	// Notes are for the agent. Only writers' words belong in them.
	Notes string
}

// route is where a task starts and where its work goes.
type route struct {
	standing history.Standing
	base     string
	target   publish.Target
}

// route finds a task's base: the head of its draft, of the pull request that it is on, or of the home branch.
func (s *Session) route(ctx context.Context, a Assignment) (route, error) {
	standing, err := s.Standing(ctx, a.Task.Name)
	if err != nil {
		return route{}, err
	}
	r := route{standing: standing, target: publish.Target{
		Run: standing.FreeRun(s.Site.Run), BranchHead: standing.BranchHead, OwnIssue: standing.OwnIssue(),
	}}
	if last := standing.Last(); last.Run != "" && last.Pull == 0 && last.Outcome != work.Unchanged && !last.Discarded {
		r.target.IssueOpen = last.OwnIssue != 0 || last.Issue == 0
	}
	pull, onPull, err := s.pullOf(ctx, a)
	if err != nil {
		return r, err
	}
	home := Home{pull.HeadBranch, pull.HeadSHA}
	if r.target.IssueIsPull = onPull; !onPull {
		if home, err = s.Home(ctx); err != nil {
			return r, err
		}
	}
	r.base, r.target.BaseBranch = home.Commit, home.Branch
	if draft, open := standing.Draft(); open {
		r.target.Draft, r.target.BaseBranch = draft.Number, draft.BaseBranch
		r.target.Inherited = inherited(standing, draft.Number)
	}
	if standing.InUse() {
		r.base = standing.BranchHead
	}
	return r, s.Vault.EnsureCommit(ctx, r.base, r.base, 1)
}

// pullOf gives the pull request that a task is on, if its issue is one.
func (s *Session) pullOf(ctx context.Context, a Assignment) (work.Pull, bool, error) {
	if a.Task.Issue == 0 || s.Forge == nil {
		return work.Pull{}, false, nil
	}
	if a.Issue == nil {
		issue, err := s.Forge.Issue(ctx, a.Task.Issue)
		if err != nil {
			return work.Pull{}, false, err
		}
		a.Issue = &issue
	}
	if !a.Issue.IsPull {
		return work.Pull{}, false, nil
	}
	pull, err := s.Forge.Pull(ctx, a.Task.Issue)
	if err == nil {
		err = CheckPull(pull)
	}
	return pull, true, err
}

// CheckPull refuses a pull request whose code Salvage must not run.
func CheckPull(pull work.Pull) error {
	switch {
	case pull.Fork:
		return Refuse("pull request %d comes from a fork, and Salvage never runs a fork's code; push it to a branch of this repository", pull.Number)
	case !pull.Open:
		return Refuse("pull request %d is closed; reopen it first", pull.Number)
	}
	return nil
}

// inherited keeps the warning that a draft's earlier commits changed tests, when a later run rewrites its body.
func inherited(standing history.Standing, draft int) []work.Warning {
	var warnings []work.Warning
	for _, record := range standing.Records {
		for _, warning := range record.Warnings {
			if record.Pull == draft && warning.Kind == work.WarnTestsChanged && !strings.HasPrefix(warning.Detail, inEarlierCommit) {
				warnings = append(warnings, work.Warning{Kind: warning.Kind, Detail: fmt.Sprintf("%s %.7s: %s", inEarlierCommit, record.Commit, warning.Detail)})
			}
		}
	}
	return warnings
}

const inEarlierCommit = "in the earlier commit"

// resume carries a task's preserved work onto its base, and gives the commit to start from and what to tell the agent.
func (s *Session) resume(ctx context.Context, r *route) (start, notes string, err error) {
	record, found := r.standing.Unfinished()
	if !found {
		return r.base, "", nil
	}
	if err := s.Vault.EnsureCommit(ctx, record.Commit, record.Ref, 2); err != nil {
		return "", "", fmt.Errorf("fetch the work preserved in %s: %w", record.Ref, err)
	}
	tree, err := s.Vault.MergeOnto(ctx, record.Base, record.Commit, r.base)
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		r.target.Preface = fmt.Sprintf("Started afresh, because the work preserved in %s no longer fits the base (%s). That ref is kept.", record.Ref, conflict)
		s.Console.Say("%s", r.target.Preface)
		return r.base, "", nil
	} else if err != nil {
		return "", "", err
	}
	carried, err := s.Vault.Snapshot(ctx, r.base, tree, "Resume earlier work\n")
	r.target.Preface = fmt.Sprintf("Resumed from the work preserved in %s.", record.Ref)
	s.Console.Say("%s", r.target.Preface)
	return carried.Commit, LastVerdict(record), err
}

// LastVerdict tells an agent how the previous run went.
func LastVerdict(record history.Record) string {
	text := "The last verdict: " + record.Reason
	for _, gate := range record.Failing {
		text += fmt.Sprintf("\n\n`%s` exited with code %d:\n\n%s", gate.Command, gate.ExitCode, gate.Tail)
	}
	return text
}

func (s *Session) brief(task work.Task) policy.State {
	brief := policy.Brief{Task: task, Allowed: s.Options.Deadline}
	if brief.Allowed > 0 {
		brief.Deadline = s.started.Add(brief.Allowed)
	}
	if s.Options.CheckpointInterval == 0 { // backups take snapshots too, but those are not to be rewound to
		brief.Task.Policy.Rewind = 0
	}
	return policy.Begin(brief, time.Now())
}
