package verify

import (
	"cmp"
	"context"
	"slices"

	"salvage/internal/spell"
	"salvage/internal/testpaths"
	"salvage/internal/work"
)

// changes is how a commit differs from its base.
type changes struct {
	all []work.Change
	// hits are the changes to existing tests and their configuration.
	hits      []testpaths.Hit
	tests     testChanges
	addsTests bool
}

func (v *Verifier) readChanges(ctx context.Context, r Request) (*changes, error) {
	objects := v.Vault.Read()
	all, err := v.Vault.Changes(ctx, r.Base, r.Commit)
	versions := func(path string) (before, after []byte) {
		return objects.File(ctx, r.Base, path), objects.File(ctx, r.Commit, path)
	}
	c := &changes{all: all, hits: testpaths.Changed(all, r.Task.Gates, v.TestPaths, versions)}
	c.tests = testChanges{existing: len(c.hits) > 0, inline: testpaths.AddedInline(all, versions)}
	c.addsTests = c.tests.inline || testpaths.Added(all, v.TestPaths)
	whole := map[string]bool{}
	for _, hit := range c.hits {
		whole[hit.Path], c.tests.mixed = hit.Base == nil, c.tests.mixed || hit.Base != nil
	}
	for _, change := range all {
		if whole[change.Path] || testpaths.IsTest(change.Path, v.TestPaths) {
			c.tests.files = append(c.tests.files, change.Path)
		}
	}
	c.tests.only = len(c.tests.files) == len(all)
	return c, err
}

func (c *changes) hitPaths() (paths []string) {
	for _, hit := range c.hits {
		paths = append(paths, hit.Path)
	}
	return paths
}

func (c *changes) hitContents() map[string][]byte {
	contents := map[string][]byte{}
	for _, hit := range c.hits {
		if hit.Base != nil {
			contents[hit.Path] = hit.Base
		}
	}
	return contents
}

// withWarnings adds what a reviewer should know of the change itself, and of what it began with.
func (t *trial) withWarnings(ctx context.Context, e work.Evidence, base *pass) (work.Evidence, error) {
	if len(e.Gates) == 0 {
		return e, nil
	}
	fromPasses, confirmed := e.Warnings, e.Fresh && (e.Verdict.Drafts() || t.Task.Policy.CleanVerify)
	e.Warnings = nil
	if hits := t.changes.hits; len(hits) > 0 {
		details := make([]string, len(hits))
		for i, hit := range hits {
			details[i] = hit.Detail
		}
		e = warn(e, work.WarnTestsChanged, spell.Few(details))
		if e.BaseTests != nil {
			e.Warnings[0].Detail += "; with the base's versions the verdict is " + string(e.BaseTests.Verdict)
		}
	}
	switch {
	case base == nil:
	case base.Verdict == work.Red:
		var red []string
		for _, gate := range base.Gates {
			if gate.Status == work.GateFailed {
				red = append(red, gate.Command)
			}
		}
		e = warn(e, work.WarnBaseRed, "already red before the agent started: "+spell.Few(red))
	case base.Verdict == work.Green && e.Verdict == work.Green && !t.changes.addsTests:
		e = warn(e, work.WarnBaseGreen, "the base passed the same gates, and no test was added")
	}
	if len(t.Ignored) > 0 && !confirmed {
		e = warn(e, work.WarnIgnoredFiles, spell.Few(t.Ignored))
	}
	left, err := leftovers(ctx, t.Vault.Read(), t.Base, t.Commit, t.changes.all)
	e.Warnings = slices.Concat(e.Warnings, fromPasses, left)
	if confirmed && t.Task.Policy.SecondOpinion {
		names, unread := t.reachingBack(ctx)
		err = cmp.Or(err, unread)
		if len(names) > 0 {
			e = warn(e, work.WarnInPlace, "the fresh checkout could reach files outside it through "+spell.Few(names))
		}
	}
	if err != nil && ctx.Err() == nil {
		t.Console.Warn("The work could not be searched for conflict markers and stray files: %v", err)
	}
	return e, ctx.Err()
}
