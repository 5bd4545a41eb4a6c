package verify

import (
	"context"

	"salvage/internal/git/vault"
	"salvage/internal/task/testpaths"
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
	all, err := objects.Changes(ctx, r.Base, r.Commit)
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
	base := v.KnownBase(r.Task, r.Base)
	if r.Task.Policy.Prove && (len(c.tests.files) > 0 || base == nil || base.Verdict != work.Green) {
		inBase := func(dir string) bool { return objects.Resolve(ctx, r.Base+":"+dir) != "" }
		c.tests.Split = testpaths.Sort(all, c.tests.files, versions, inBase)
		c.tests.noSource = len(c.tests.files)+len(c.tests.Support) == len(all)
	}
	return c, err
}

// withBaseTests returns the work's tree with the base's versions of the tests that it changed.
func (c *changes) withBaseTests(ctx context.Context, v *vault.Vault, r Request) (string, error) {
	paths, contents := []string(nil), map[string][]byte{}
	for _, hit := range c.hits {
		paths = append(paths, hit.Path)
		if hit.Base != nil {
			contents[hit.Path] = hit.Base
		}
	}
	return v.Revert(ctx, r.Base, r.Commit, paths, contents)
}
