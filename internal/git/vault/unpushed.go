package vault

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

func (v *Vault) unpushed(commit string) string { return filepath.Join(v.dir, "unpushed", commit) }

// NoteUnpushed says that other work may build on a commit which the remote will not get from this vault.
func (v *Vault) NoteUnpushed(commit string) error { return os.MkdirAll(v.unpushed(commit), 0o700) }

// Grounds gives some commits, with each that was noted as unpushed replaced by what it stands on.
func (v *Vault) Grounds(ctx context.Context, commits ...string) (grounds []string) {
	for _, commit := range commits {
		below := []string{commit}
		if _, err := os.Stat(v.unpushed(commit)); err == nil && commit != "" {
			details, _ := v.Read().Details(ctx, commit) // the vault has made it
			below = v.Grounds(ctx, details.Parents...)
		}
		grounds = append(grounds, below...)
	}
	slices.Sort(grounds)
	return slices.Compact(slices.DeleteFunc(grounds, func(commit string) bool { return commit == "" }))
}

// Promise says where another job is to put a branch, so that this one can go on as if it were there.
func (v *Vault) Promise(branch, commit string) { v.promised.Store(branch, commit) }

// BranchTip gives the commit that a branch of the remote has or is promised, or "" if there is no such branch.
func (v *Vault) BranchTip(ctx context.Context, branch string) (string, error) {
	if commit, promised := v.promised.Load(branch); promised {
		return commit.(string), nil
	}
	tips, err := v.RemoteRefs(ctx, "refs/heads/"+branch)
	return tips["refs/heads/"+branch], err
}
