package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// maxExtras bounds the left-out files that go into a bundle. The smallest go first.
const maxExtras = 500 << 20

// Extras makes a commit on top of a snapshot's that adds the files it left out, as they are on disk, for the bundle.
// Nothing that may be secret is added. It gives "" if there is nothing to add, and lists what did not fit.
func (t *Tree) Extras(ctx context.Context, snapshot work.Snapshot) (commit string, tooLarge []string, err error) {
	if !slices.ContainsFunc(snapshot.LeftOut, func(l work.LeftOut) bool { return l.Reason.Bundled() }) {
		return "", nil, nil
	}
	root, leave, err := t.enter()
	if err != nil {
		return "", nil, err
	}
	defer leave()
	disk := t.still
	if disk == nil {
		if disk, err = t.scan(ctx, root, t.baseline, nil, false); err != nil {
			return "", nil, err
		}
	}
	bundled := bundledBy(snapshot.LeftOut)
	edits := slices.DeleteFunc(t.edits(root, disk), func(e edit) bool {
		return e.mode == vault.Absent || !bundled(e.path) || forbiddenName.MatchString(e.path) ||
			credentialName.MatchString(e.path) || t.Secrets.Contains(e.path) || t.isForeign(e.path)
	})
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.size, b.size) })
	room := int64(maxExtras)
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		if room -= e.size; room < 0 {
			tooLarge = append(tooLarge, e.path)
			return true
		}
		secret, err := t.holdsSecret(root, e.path, e.mode)
		return secret || err != nil || t.isPrivate(root, e)
	})
	if len(edits) == 0 {
		return "", tooLarge, nil
	}
	commit, err = t.Vault.Import(ctx, snapshot.Commit, "Add the files that were left out\n", func(add vault.AddFile) error {
		for _, e := range edits {
			content, size, err := open(root, e.path, e.mode)
			if err != nil {
				return err
			}
			err = add(e.path, e.mode, size, content)
			if content.Close(); err != nil {
				return err
			}
		}
		return nil
	})
	return commit, tooLarge, err
}

// bundledBy tells which files the list sends to the bundle. A file's own entry overrides its directory's.
func bundledBy(left []work.LeftOut) func(name string) bool {
	exact := map[string]bool{}
	var groups []string
	for _, l := range left {
		exact[l.Path] = l.Reason.Bundled()
		if l.Reason.Bundled() && (strings.HasSuffix(l.Path, "/") || l.Reason == work.LeftTooMany) {
			groups = append(groups, l.Path)
		}
	}
	return func(name string) bool {
		if bundled, listed := exact[name]; listed {
			return bundled
		}
		return slices.ContainsFunc(groups, func(group string) bool { return covers(group, name) })
	}
}
