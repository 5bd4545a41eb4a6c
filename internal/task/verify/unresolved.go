package verify

import (
	"context"
	"slices"
	"strings"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// unresolved voids a commit in which the conflicts of a merge are still open. The gates cannot tell, since they may
// never read those files.
func (v *Verifier) unresolved(ctx context.Context, r Request) (_ work.Evidence, found bool, _ error) {
	if !r.Conflicts.Any() || r.Commit == r.Base {
		return work.Evidence{}, false, nil
	}
	marked, err := newDiff(ctx, v.Vault.Read(), r.Base, r.Commit).addedMarkers(ctx)
	marked = slices.DeleteFunc(marked, func(path string) bool { return !slices.Contains(r.Conflicts.Conflicting, path) })

	void := work.Evidence{Commit: r.Commit, Verdict: work.Void, Unresolved: true}
	var open []string
	if len(marked) > 0 {
		void.Warnings = []work.Warning{{Kind: work.WarnConflictMarkers, Detail: spell.Few(marked)}}
		open = append(open, "conflict markers are left in "+spell.Few(marked))
	}
	if undecided := r.Conflicts.Undecided(); len(undecided) > 0 {
		open = append(open, "git kept just one side of "+spell.Few(undecided)+", and no agent has declared that resolved")
	}
	void.Detail = strings.Join(open, "; ")
	return void, len(open) > 0, err
}

// sidesTaken returns the warning that says how each conflict without markers was decided, since the diff cannot show
// that one side's change was dropped.
func (v *Verifier) sidesTaken(ctx context.Context, r Request) []work.Warning {
	if len(r.Conflicts.Unmarked) == 0 || r.DraftHead == "" {
		return nil
	}
	// If git cannot compare them, the warning still names the files.
	notDrafts, _ := v.Vault.Read().Diff(ctx, r.DraftHead, r.Commit)
	notTargets, _ := v.Vault.Read().Diff(ctx, r.Base, r.Commit)
	var taken []string
	for _, path := range r.Conflicts.Unmarked {
		_, differsFromDraft := notDrafts[path]
		_, differsFromTarget := notTargets[path]
		switch {
		case differsFromDraft && differsFromTarget:
			taken = append(taken, path+" is neither side's version")
		case differsFromTarget:
			taken = append(taken, path+" is as the draft had it, without the target's change")
		case differsFromDraft:
			taken = append(taken, path+" is as the target has it, without the draft's change")
		}
	}
	if len(taken) == 0 {
		return nil
	}
	return []work.Warning{{Kind: work.WarnSideTaken, Detail: strings.Join(taken, "; ")}}
}
