package verify

import (
	"context"

	"salvage/internal/spell"
	"salvage/internal/testpaths"
	"salvage/internal/work"
)

// withWarnings adds all that a reviewer should know about a verdict on work.
func (v *Verifier) withWarnings(ctx context.Context, r Request, tree Tree, e work.Evidence) (work.Evidence, error) {
	objects := v.Vault.Read()
	changes, err := objects.Changes(ctx, r.Base, r.Commit)
	if err != nil {
		return e, err
	}
	versions := func(path string) (before, after []byte) {
		return objects.File(ctx, r.Base, path), objects.File(ctx, r.Commit, path)
	}
	if hits := testpaths.Changed(changes, r.Task.Gates, v.TestPaths, versions); len(hits) > 0 {
		if err := v.checkChangedTests(ctx, r, tree, hits, &e); err != nil {
			return e, err
		}
	}
	if len(e.Gates) == 0 {
		return e, nil
	}
	warn := func(kind work.WarningKind, detail string) {
		e.Warnings = append(e.Warnings, work.Warning{Kind: kind, Detail: detail})
	}
	switch base := v.KnownBase(r.Task, r.Base); {
	case base == nil:
	case base.Verdict == work.Red:
		var red []string
		for _, gate := range base.Gates {
			if gate.Status == work.GateFailed {
				red = append(red, gate.Command)
			}
		}
		warn(work.WarnBaseRed, "already red before the agent started: "+spell.Few(red))
	case base.Verdict != work.Green || e.Verdict != work.Green:
	case !testpaths.Added(changes, v.TestPaths) && !testpaths.AddedInline(changes, versions):
		warn(work.WarnBaseGreen, "the base passed the same gates, and no test was added")
	}
	if len(r.Ignored) > 0 {
		warn(work.WarnIgnoredFiles, spell.Few(r.Ignored))
	}
	return e, nil
}

// checkChangedTests warns of changes to existing tests and, for green work, finds how it fares under the base's own.
func (v *Verifier) checkChangedTests(
	ctx context.Context, r Request, tree Tree, hits []testpaths.Hit, e *work.Evidence,
) error {
	var paths, details []string
	contents := map[string][]byte{}
	for _, hit := range hits {
		paths, details = append(paths, hit.Path), append(details, hit.Detail)
		if hit.Base != nil {
			contents[hit.Path] = hit.Base
		}
	}
	e.Warnings = []work.Warning{{Kind: work.WarnTestsChanged, Detail: spell.Few(details)}}
	if e.Verdict != work.Green {
		return nil
	}
	reverted, err := v.Vault.Revert(ctx, r.Base, r.Commit, paths, contents)
	if err != nil {
		return err
	}
	commit, err := v.Vault.Commit(ctx, reverted, "Put back the base's tests\n", r.Commit)
	if err != nil {
		return err
	}
	v.Console.Say("The work changed existing tests. Running the gates again with the base's versions of %s.",
		spell.Few(paths))
	baseTests, err := v.runGates(ctx, r, tree, commit)
	if err != nil {
		return err
	}
	e.BaseTests = &baseTests
	e.Warnings[0].Detail += "; with the base's versions the verdict is " + string(baseTests.Verdict)
	return tree.ResetGitDir(ctx, r.Commit, r.Task.Branch())
}
