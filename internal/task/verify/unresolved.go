package verify

import (
	"context"
	"slices"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// unresolved voids a commit that still has the markers of a merge's conflicts. The gates may never read those files.
func (v *Verifier) unresolved(ctx context.Context, r Request) (_ work.Evidence, found bool, _ error) {
	if len(r.Conflicts) == 0 || r.Commit == r.Base {
		return work.Evidence{}, false, nil
	}
	marked, err := newDiff(ctx, v.Vault.Read(), r.Base, r.Commit).addedMarkers(ctx)
	marked = slices.DeleteFunc(marked, func(path string) bool { return !slices.Contains(r.Conflicts, path) })
	if len(marked) == 0 {
		return work.Evidence{}, false, err
	}
	warning := work.Warning{Kind: work.WarnConflictMarkers, Detail: spell.Few(marked)}
	return work.Evidence{
		Commit: r.Commit, Verdict: work.Void, Unresolved: true, Warnings: []work.Warning{warning},
		Detail: "conflict markers are left in " + warning.Detail,
	}, true, nil
}
