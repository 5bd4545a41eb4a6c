package vault

import (
	"context"

	"salvage/internal/work"
)

// Revert gives a commit's tree with some paths as the base has them, or with the given contents.
func (v *Vault) Revert(
	ctx context.Context, base, commit string, paths []string, contents map[string][]byte,
) (string, error) {
	undo, err := v.Read().Diff(ctx, commit, base)
	var own map[string]Entry
	if err == nil && len(contents) > 0 {
		own, err = v.Read().Diff(ctx, base, commit)
	}
	if err != nil {
		return "", err
	}
	entries := map[string]Entry{}
	for _, path := range paths {
		entry, changed := undo[path]
		if content, given := contents[path]; given {
			entry.Mode = max(own[path].Mode, Regular)
			entry.OID, err = v.Store(ctx, content)
		}
		if err != nil {
			return "", err
		}
		if changed {
			entries[path] = entry
		}
	}
	return v.Patch(ctx, commit, entries)
}

// AllBut gives a commit's tree with all that another tree changes in it, but for some paths. Unlike Revert, it needs no
// commit of that tree.
func (v *Vault) AllBut(ctx context.Context, base, tree string, paths []string) (string, error) {
	entries, err := v.Read().Diff(ctx, base, tree)
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		delete(entries, path)
	}
	return v.Patch(ctx, base, entries)
}

// Changes lists the files that differ between two commits of the vault.
func (v *Vault) Changes(ctx context.Context, from, to string) ([]work.Change, error) {
	return v.Read().Changes(ctx, from, to)
}
