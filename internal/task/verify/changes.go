package verify

import (
	"context"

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
