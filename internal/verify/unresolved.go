package verify

import (
	"context"
	"slices"

	"salvage/internal/work"
)

// unresolved voids a commit that still has the markers of a merge's conflicts. The gates may never read those files.
func (v *Verifier) unresolved(ctx context.Context, r Request) (_ work.Evidence, found bool, _ error) {
	if len(r.Conflicts) == 0 || r.Commit == r.Base {
		return work.Evidence{}, false, nil
	}
	changes, err := v.Vault.Changes(ctx, r.Base, r.Commit)
	if err != nil {
		return work.Evidence{}, false, err
	}
	changes = slices.DeleteFunc(changes, func(c work.Change) bool { return !slices.Contains(r.Conflicts, c.Path) })
	warnings, err := leftovers(ctx, v.Vault.Read(), r.Base, r.Commit, changes)
	i := slices.IndexFunc(warnings, func(w work.Warning) bool { return w.Kind == work.WarnConflictMarkers })
	if i < 0 {
		return work.Evidence{}, false, err
	}
	return work.Evidence{
		Commit: r.Commit, Verdict: work.Void, Unresolved: true, Warnings: warnings[i : i+1],
		Detail: "conflict markers are left in " + warnings[i].Detail,
	}, true, nil
}
