package vault

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"salvage/internal/git/lfs"
	"salvage/internal/git/pathset"
)

// ErrBranchMoved means that a branch of the user's is no longer where it was seen.
var ErrBranchMoved = errors.New("the branch has moved")

// InTheWay lists what a person has staged, edited or left untracked where a branch's checkout would have to change
// for a commit. Ignored files count too, which git would overwrite.
func (u User) InTheWay(ctx context.Context, b OwnBranch, commit string) ([]string, error) {
	if b.Checkout == "" {
		return nil, nil
	}
	before, changed, err := u.vault.Read().Sides(ctx, b.Tip, commit)
	edits, unseen := u.Edits(ctx, b.Checkout)
	if err := errors.Join(err, unseen); err != nil {
		return nil, err
	}
	found, disk, above := edits.Unmerged, os.DirFS(b.Checkout), map[string]bool{}
	for name, entry := range changed {
		if entry.Mode != Absent {
			pathset.AddParents(above, name)
		}
		if before[name].Mode == Absent {
			found = append(found, untracked(disk, name, before)...)
		}
	}
	for dir := range above {
		if info, err := fs.Lstat(disk, dir); err == nil && !info.IsDir() && before[dir].Mode == Absent {
			found = append(found, dir)
		}
	}
	for _, name := range edits.Tracked {
		_, touched := changed[name]
		for dir := range pathset.Parents(name) {
			touched = touched || changed[dir].Mode != Absent
		}
		if touched || above[name] {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// untracked lists the files at or under a new path, other than the tracked ones that make room for it.
func untracked(disk fs.FS, name string, tracked map[string]Entry) (found []string) {
	// A path behind a link is another file, and the link is looked at by itself.
	for dir := range pathset.Parents(name) {
		if info, err := fs.Lstat(disk, dir); err != nil || !info.IsDir() {
			return nil
		}
	}
	if info, err := fs.Lstat(disk, name); err != nil {
		return nil
	} else if !info.IsDir() {
		return []string{name}
	}
	_ = fs.WalkDir(disk, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && tracked[file].Mode == Absent {
			found = append(found, file)
		}
		return nil
	})
	return found
}

// Forward fast-forwards a branch to a commit of the vault, with its index and files if it is checked out. Git itself
// refuses to overwrite an edit, and leaves all others as they are.
func (u User) Forward(ctx context.Context, b OwnBranch, commit, why string) error {
	const ref = "refs/forward"
	if err := u.vault.SetRef(ctx, ref, commit); err != nil {
		return err
	}
	fetch := []string{"fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", u.vault.dir, ref}
	if _, err := u.run(ctx, call{args: fetch, config: [][2]string{{"protocol.file.allow", "always"}}}); err != nil {
		return err
	}
	if now, err := u.Look(ctx, b.Name); err != nil {
		return err
	} else if now != b {
		return ErrBranchMoved
	}
	c := call{args: []string{"update-ref", "-m", why, "refs/heads/" + b.Name, commit, b.Tip}}
	if b.Checkout != "" {
		c = call{
			args: []string{"merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"},
			dir:  b.Checkout, env: []string{"GIT_REFLOG_ACTION=" + why},
			// An LFS object that cannot be had must not stop git halfway through the files.
			config: [][2]string{{"branch." + b.Name + ".mergeOptions", ""}, {"lfs.skipDownloadErrors", "true"}},
		}
		c.args = append(c.args, commit)
	}
	_, err := u.run(ctx, c)
	return err
}

// Lag is what a checkout still lacks of the commit that it was moved to.
type Lag struct {
	// Pointers are LFS files without their content. Submodules are not at their commits, or are new and empty.
	Pointers, Submodules []string
	// Removed lists the directories of submodules that are none any more, which git does not delete.
	Removed []string
}

// CatchUp moves the submodules of a checkout that Forward has moved from b, and says what is left to do.
func (u User) CatchUp(ctx context.Context, b OwnBranch, commit string) (lag Lag, err error) {
	if b.Checkout == "" {
		return lag, nil
	}
	before, changed, err := u.vault.Read().Sides(ctx, b.Tip, commit)
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		file := filepath.Join(b.Checkout, name)
		_, empty := os.Lstat(filepath.Join(file, ".git"))
		_, isPointer := lfs.PointerIn(os.DirFS(b.Checkout), name)
		switch was, is := before[name].Mode == Gitlink, changed[name].Mode == Gitlink; {
		case is && !was, is && empty == nil && u.updateSubmodule(ctx, b.Checkout, name) != nil:
			lag.Submodules = append(lag.Submodules, name)
		case was && !is && empty == nil:
			lag.Removed = append(lag.Removed, name)
		case isPointer:
			lag.Pointers = append(lag.Pointers, name)
		}
	}
	return lag, err
}

// updateSubmodule fetches from the address that the submodule has already, whatever `.gitmodules` says now.
func (u User) updateSubmodule(ctx context.Context, checkout, name string) error {
	args := []string{"--literal-pathspecs", "submodule", "update", "-q", "--checkout", "--recursive", "--", name}
	_, err := u.run(ctx, call{args: args, dir: checkout})
	return err
}
