package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Branch is a branch of the remote, at one of its commits.
type Branch struct {
	Name string `json:"name"`
	// Tip is empty for wherever the branch is now.
	Tip string `json:"tip"`
}

// ForSlot returns the same repository for a task that runs beside the first, and follows branches of its own.
func (v *Vault) ForSlot(number int) *Vault {
	return &Vault{repository: v.repository, followedFile: fmt.Sprint("followed-", number)}
}

// Follow gives every checkout from now on some branches as `origin/<name>`, each with its history down to where a
// commit left it. The first is the target of the work. If one fails, the others are still followed.
func (v *Vault) Follow(ctx context.Context, commit string, branches ...Branch) (err error) {
	followed := []Branch{}
	for i, branch := range branches {
		if branch.Name == "" || branch.Name == "HEAD" || i > 0 && branch.Name == branches[0].Name {
			continue
		}
		tip, failure := v.fetchBranch(ctx, branch, commit)
		if failure != nil {
			err = fmt.Errorf("fetch the history of %s: %w", branch.Name, failure)
		}
		followed = append(followed, Branch{branch.Name, tip})
	}
	v.setFollowed(followed)
	return err
}

func (v *Vault) fetchBranch(ctx context.Context, b Branch, commit string) (_ string, err error) {
	if b.Tip == "" {
		b.Tip, err = v.BranchTip(ctx, b.Name)
		if err != nil || b.Tip == "" {
			return "", err
		}
	}
	if b.Tip == commit || v.Read().Resolve(ctx, b.Tip+"^{commit}") != "" && v.Read().ForkPoint(ctx, b.Tip, commit) != "" {
		return b.Tip, nil
	}
	if _, err := v.FetchForkPoint(ctx, b.Tip, commit); err != nil {
		return "", err
	}
	return b.Tip, nil
}

// Followed lists the branches that Follow was last given, also by a process that was killed. One that could not be
// fetched has no tip.
func (v *Vault) Followed() []Branch {
	if followed := v.followed.Load(); followed != nil {
		return *followed
	}
	var followed []Branch
	text, _ := os.ReadFile(filepath.Join(v.dir, v.followedFile))
	_ = json.Unmarshal(text, &followed) // with no such file, none is followed
	return followed
}

// Target is the first of the followed branches, or the zero Branch.
func (v *Vault) Target() Branch {
	if followed := v.Followed(); len(followed) > 0 {
		return followed[0]
	}
	return Branch{}
}

// MoveTarget follows the target at a newer tip, or wherever it is now.
func (v *Vault) MoveTarget(ctx context.Context, tip string) error {
	followed := v.Followed()
	if len(followed) == 0 || followed[0].Tip == "" {
		return nil
	}
	tip, err := v.fetchBranch(ctx, Branch{followed[0].Name, tip}, followed[0].Tip)
	if err != nil || tip == "" {
		return err
	}
	v.setFollowed(append([]Branch{{followed[0].Name, tip}}, followed[1:]...))
	return nil
}

func (v *Vault) setFollowed(followed []Branch) {
	v.followed.Store(&followed)
	text, _ := json.Marshal(followed)                                   // it holds nothing that JSON cannot spell
	_ = os.WriteFile(filepath.Join(v.dir, v.followedFile), text, 0o644) // only the post step would miss it
}

// TipWithout returns a branch's tip if its history lacks a commit, as after a force-push. It returns "" if not, or if
// the remote does not say. The head of another branch that the user has checked out was never in that history.
func (v *Vault) TipWithout(ctx context.Context, branch, commit string) string {
	if _, promised := v.promised.Load(branch); promised || v.Local() {
		return ""
	}
	heads := v.heads(ctx)
	tip := heads["refs/heads/"+branch]
	if tip == "" || tip == commit || heads["refs/heads/"+v.source.Branch] == commit {
		return ""
	}
	holds := func() bool { return v.Read().IsAncestor(ctx, commit, tip) }
	if holds() || v.deepen(ctx, []string{tip}, holds) != nil || holds() {
		return ""
	}
	return tip
}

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
