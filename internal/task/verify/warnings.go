package verify

import (
	"context"
	"slices"
	"sync"

	"salvage/internal/work"
)

// A check looks at verified work for one thing that a reviewer should know. It never changes the verdict.
type check struct {
	kind work.WarningKind
	// find returns the warning's detail, or "" if there is nothing to warn of.
	find func(context.Context, *verified) (string, error)
}

// checks are in the order in which a draft lists their warnings. They are in the files check_*.go.
var checks = []check{
	{work.WarnBoxesLeft, boxesLeft},
	{work.WarnOutsidePaths, outsidePaths},
	{work.WarnUnfinished, unfinished},
	{work.WarnSensitiveFiles, sensitiveFiles},
	{work.WarnTestsChanged, testsChanged},
	{work.WarnBaseRed, baseRed},
	{work.WarnBaseGreen, baseGreen},
	{work.WarnIgnoredFiles, ignoredFiles},
	{work.WarnConflictMarkers, conflictMarkers},
	{work.WarnStrayFiles, strayFiles},
	{work.WarnInPlace, reachesOutside},
}

// verified is what a check gets: a commit, and what the gates said of it.
type verified struct {
	*trial
	evidence work.Evidence
	// baseCheck is nil if the gates did not run on the base.
	baseCheck *pass
	diff      *diff
	taskFile  func() taskFile
}

// confirmedFresh reports whether the verdict is one that a fresh checkout gave, and not only agreed with in failing.
func (v *verified) confirmedFresh() bool {
	return v.evidence.Fresh && (v.evidence.Verdict.Drafts() || v.Task.Policy.CleanVerify == work.On)
}

// withWarnings puts the checks' warnings before those that came from comparing the passes.
func (t *trial) withWarnings(ctx context.Context, e work.Evidence, base *pass) (work.Evidence, error) {
	if len(e.Gates) == 0 {
		return e, nil
	}
	subject := &verified{trial: t, evidence: e, baseCheck: base, diff: newDiff(ctx, t.Vault.Read(), t.Base, t.Commit)}
	subject.taskFile = sync.OnceValue(func() taskFile { return t.readTaskFile(ctx) })
	var found []work.Warning
	for _, c := range checks {
		detail, err := c.find(ctx, subject)
		if err != nil && ctx.Err() == nil { // it must not cost the verdict in hand
			t.Console.Warn("The work could not be checked for the warning %s: %v", c.kind, err)
		}
		if detail != "" {
			found = append(found, work.Warning{Kind: c.kind, Detail: detail})
		}
	}
	e.Warnings = slices.Concat(found, e.Warnings)
	return e, ctx.Err()
}
