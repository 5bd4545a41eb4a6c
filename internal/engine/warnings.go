package engine

import (
	"context"

	"salvage/internal/testpaths"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// doubtTests warns of changes to existing tests and, for green work, finds out how it fares under the base's own.
func (b *Bench) doubtTests(ctx context.Context, trial Trial, evidence work.Evidence) (work.Evidence, error) {
	changes, err := b.Vault.Read().Changes(ctx, trial.Base, trial.Commit)
	if err != nil {
		return evidence, err
	}
	hits := testpaths.Changed(changes, trial.Task.Gates, b.TestPaths, b.versions(ctx, trial.Base, trial.Commit))
	if len(hits) == 0 {
		return evidence, nil
	}
	var paths, details []string
	contents := map[string][]byte{}
	for _, hit := range hits {
		if paths, details = append(paths, hit.Path), append(details, hit.Detail); hit.Base != nil {
			contents[hit.Path] = hit.Base
		}
	}
	warning := work.Warning{Kind: work.WarnTestsChanged, Detail: b.Secrets.String(few(details))}
	if evidence.Verdict == work.Green {
		baseTests, err := b.underBaseTests(ctx, trial, paths, contents)
		if err != nil {
			return evidence, err
		}
		evidence.BaseTests = &baseTests
		warning.Detail += "; with the base's versions the verdict is " + string(baseTests.Verdict)
	}
	evidence.Warnings = append(evidence.Warnings, warning)
	return evidence, nil
}

func (b *Bench) underBaseTests(ctx context.Context, trial Trial, paths []string, contents map[string][]byte) (work.Evidence, error) {
	tree, err := b.revert(ctx, trial.Base, trial.Commit, paths, contents)
	if err != nil {
		return work.Evidence{}, err
	}
	commit, err := b.Vault.Commit(ctx, tree, "Put back the base's tests\n", trial.Commit)
	if err != nil {
		return work.Evidence{}, err
	}
	b.Console.Say("The work changed existing tests. Running the gates again with the base's versions of %s.", few(paths))
	evidence, err := b.runGates(ctx, trial, commit)
	if err != nil {
		return evidence, err
	}
	return evidence, trial.tree.ResetGitDir(ctx, trial.Commit, trial.Task.Branch())
}

// revert gives a commit's tree with some paths as the base has them, or with the given contents.
func (b *Bench) revert(ctx context.Context, base, commit string, paths []string, contents map[string][]byte) (string, error) {
	undo, err := b.Vault.Read().Diff(ctx, commit, base)
	if err != nil {
		return "", err
	}
	entries := map[string]vault.Entry{}
	for _, path := range paths {
		entry, changed := undo[path]
		if content, given := contents[path]; given {
			if entry.OID, err = b.Vault.Store(ctx, content); err != nil {
				return "", err
			}
			entry.Mode = max(entry.Mode, vault.Regular)
		}
		if changed {
			entries[path] = entry
		}
	}
	return b.Vault.Patch(ctx, commit, entries)
}

func (b *Bench) versions(ctx context.Context, base, commit string) testpaths.Reader {
	return func(path string) (before, after []byte) {
		return b.Vault.Read().File(ctx, base, path), b.Vault.Read().File(ctx, commit, path)
	}
}

// circumstances gives the warnings that depend on what happened before the gates ran.
func (e *Engine) circumstances(ctx context.Context, evidence work.Evidence) []work.Warning {
	var warnings []work.Warning
	switch base := e.state.BaseEvidence; {
	case base == nil || len(evidence.Gates) == 0:
	case base.Verdict == work.Red:
		var red []string
		for _, gate := range base.Gates {
			if gate.Status == work.GateFailed {
				red = append(red, gate.Command)
			}
		}
		warnings = append(warnings, work.Warning{Kind: work.WarnBaseRed, Detail: "already red before the agent started: " + few(red)})
	case base.Verdict == work.Green && evidence.Verdict == work.Green && !e.addsTests(ctx, evidence.Commit):
		warnings = append(warnings, work.Warning{Kind: work.WarnBaseGreen, Detail: "the base passed the same gates, and no test was added"})
	}
	if ignored := e.state.Ignored(); len(ignored) > 0 && len(evidence.Gates) > 0 && !e.state.Task.Policy.CleanVerify {
		warnings = append(warnings, work.Warning{Kind: work.WarnIgnoredFiles, Detail: few(ignored)})
	}
	return warnings
}

func (e *Engine) addsTests(ctx context.Context, commit string) bool {
	changes, _ := e.Vault.Read().Changes(ctx, e.state.Base, commit) // in doubt, warn
	return testpaths.Added(changes, e.TestPaths) || testpaths.AddedInline(changes, e.versions(ctx, e.state.Base, commit))
}
