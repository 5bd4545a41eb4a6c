package workdir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
)

// submodule is one that is checked out, with the files of the commit at which it should be.
type submodule struct {
	dir, gitDir, commit string
	files               map[string]vault.Entry
}

// GitDirOf returns the repository of a nested checkout, or "" if that is not inside the worktree.
func (w *Dir) GitDirOf(dir string) string {
	const longestPath = 4096
	text, _ := confined.ReadIn(w.Path, dir+"/.git", longestPath) // a directory cannot be read
	to, isPointer := strings.CutPrefix(strings.TrimSpace(string(text)), "gitdir: ")
	switch {
	case !isPointer:
		return dir + "/.git"
	case filepath.IsAbs(to):
		to, _ = filepath.Rel(w.Path, to) // both are absolute
	default:
		to = path.Join(dir, to)
	}
	if !filepath.IsLocal(to) {
		return ""
	}
	return to
}

// NestedRepo returns the repository of a nested checkout. One outside the worktree reads as empty.
func (w *Dir) NestedRepo(dir string) gitdir.Repo { return w.Repo(w.GitDirOf(dir)) }

// HeadOf returns the commit at which a nested checkout says it is, or "".
func (w *Dir) HeadOf(dir string) string {
	_, commit := w.NestedRepo(dir).Head()
	return commit
}

// submoduleHeads returns the commit of each repository in or at a submodule's path. One whose repository is gone is
// still where an earlier state had it.
func (w *Dir) submoduleHeads(state *State) map[string]string {
	heads := map[string]string{}
	maps.Copy(heads, state.Heads)
	for dir := range state.Disk.Nested {
		if pathset.Holds(state.Submodules, dir+"/") {
			if commit := w.HeadOf(dir); commit != "" {
				heads[dir] = commit
			}
		}
	}
	maps.DeleteFunc(heads, func(dir, _ string) bool {
		return !state.Disk.Nested[dir] && !pathset.AnyBelow(state.Disk.Files, dir)
	})
	return heads
}

// SubmoduleFiles lists a commit of the submodule at a path, or returns nil if its repository cannot.
func (w *Dir) SubmoduleFiles(ctx context.Context, dir, commit string) map[string]vault.Entry {
	return w.readSubmodule(ctx, dir, commit).files
}

// readSubmodule lists a commit of a submodule. It has no files if that repository cannot give them.
func (w *Dir) readSubmodule(ctx context.Context, dir, commit string) submodule {
	return w.readSubmoduleFrom(ctx, w.GitDirOf(dir), dir, commit)
}

func (w *Dir) readSubmoduleFrom(ctx context.Context, gitDir, dir, commit string) submodule {
	s := submodule{dir: dir, gitDir: gitDir, commit: commit}
	objects := w.Repo(gitDir).Objects()
	if gitDir == "" || objects.Resolve(ctx, commit+"^{tree}") == "" {
		return s
	}
	files, err := objects.Files(ctx, commit)
	// The objects are the agent's to change, and git checks no path in an index that Salvage writes.
	unsafe := func(name string) bool {
		return path.Clean("/"+name) != "/"+name || snapshot.ForbiddenName.MatchString(name)
	}
	if err == nil && !slices.ContainsFunc(pathset.Of(files), unsafe) {
		s.files = files
	}
	return s
}

// WithSubmodules makes a target hold each checked-out submodule's files as its commit records them. It reports whether
// any submodule's repository has to move, and returns a clause about the first whose files are out of reach.
func (w *Dir) WithSubmodules(ctx context.Context, to *Target) (moves bool, drift string) {
	heads, inner := map[string]string{}, map[string]vault.Entry{}
	// One that the agent has added, or checked out to move it, starts from nothing.
	for dir, entry := range to.changed {
		if entry.Mode == vault.Gitlink && w.Scanner.Latest.Nested[dir] && w.HeadOf(dir) != "" {
			heads[dir] = ""
		}
	}
	maps.Copy(heads, to.base.Heads)
	dirs := slices.Sorted(maps.Keys(heads))
	for _, dir := range dirs {
		recorded, isInner := inner[dir]
		if !isInner {
			recorded = to.entry(dir)
		}
		if recorded.Mode != vault.Gitlink && to.base.Submodules[dir] {
			to.dropSubmodule(dir)
		}
		if recorded.Mode != vault.Gitlink || w.Excluded(dir) || w.Excluded(dir+"/") {
			continue
		}
		isThere := heads[dir] == recorded.OID && w.HeadOf(dir) == recorded.OID
		if isThere && !pathset.AnyBelow(heads, dir) {
			continue
		}
		s := w.readSubmodule(ctx, dir, recorded.OID)
		for name, entry := range s.files {
			if entry.Mode == vault.Gitlink {
				inner[dir+"/"+name] = entry
			}
		}
		if heads[dir] != s.commit && w.layOver(ctx, to, s) != nil {
			if drift == "" {
				drift = fmt.Sprintf("the submodule %s is not at its recorded commit %.7s", dir, s.commit)
			}
		} else if !isThere && s.files != nil {
			to.moved = append(to.moved, s)
		}
	}
	return len(to.moved) > 0, drift
}

// dropSubmodule gives a target a copy of its base without the checkout of a submodule that its commit has removed.
func (to *Target) dropSubmodule(dir string) {
	base := *to.base
	base.Disk = base.Disk.Clone()
	inside := func(name string, _ bool) bool { return strings.HasPrefix(name+"/", dir+"/") }
	maps.DeleteFunc(base.Disk.Files, func(name string, _ scan.File) bool { return inside(name, true) })
	maps.DeleteFunc(base.Disk.Dirs, inside)
	maps.DeleteFunc(base.Disk.Nested, inside)
	to.base = &base
}

var errOutOfReach = errors.New("the submodule's files take a fetch or a filter")

// layOver gives a target a copy of its base, in which a submodule's files are those of another of its commits.
func (w *Dir) layOver(ctx context.Context, to *Target, s submodule) error {
	from := submodule{files: map[string]vault.Entry{}}
	if head := to.base.Heads[s.dir]; head != "" {
		from = w.readSubmodule(ctx, s.dir, head)
	}
	if s.files == nil || from.files == nil {
		return errOutOfReach
	}
	change := Target{base: to.base, changed: map[string]vault.Entry{}}
	var names []string
	for _, name := range slices.Concat(pathset.Of(from.files), pathset.Of(s.files)) {
		if _, done := change.changed[s.dir+"/"+name]; !done && s.files[name] != from.files[name] {
			change.changed[s.dir+"/"+name] = s.files[name]
			if _, isFile := change.wants(s.dir + "/" + name); isFile {
				names = append(names, name)
			}
		}
	}
	files, err := w.keepFromSubmodule(ctx, s, names)
	if err != nil {
		return err
	}
	change.displace()
	base := *to.base
	base.Disk = base.Disk.Clone()
	base.Disk.Dirs, base.Disk.Nested[s.dir] = change.dirs(), true
	for name := range change.changed {
		delete(base.Disk.Files, name)
	}
	maps.Copy(base.Disk.Files, files)
	to.base = &base
	return nil
}

// keepFromSubmodule checks files of a submodule out among the originals, and gives them by their paths in the worktree.
func (w *Dir) keepFromSubmodule(ctx context.Context, s submodule, names []string) (map[string]scan.File, error) {
	stage, err := w.stageSubmodule(ctx, s, names)
	if err != nil {
		return nil, err
	}
	defer stage.Close()
	store, err := os.OpenRoot(w.originals())
	if err != nil {
		return nil, err
	}
	defer store.Close()
	files := map[string]scan.File{}
	for _, name := range names {
		f := scan.File{Stamp: scan.Stamp{Mode: s.files[name].Mode}}
		f.Sum = w.Scanner.Sum(stage.Root, name, f.Stamp)
		if err := confined.Copy(stage.Root, name, store, f.Sum, f.Stamp.Mode, confined.KeepOwner); err != nil {
			return nil, err
		}
		files[s.dir+"/"+name] = f
	}
	return files, nil
}

// stageSubmodule checks files of a submodule out into a staging directory, which the caller closes.
func (w *Dir) stageSubmodule(ctx context.Context, s submodule, names []string) (*vault.Index, error) {
	stage, err := w.Vault.Index(func(name string) vault.Entry { return s.files[name] }, names)
	if err != nil {
		return nil, err
	}
	stage.Objects = w.Repo(s.gitDir).Objects()
	if filters, failure := stage.Filters(ctx, names); failure != nil || len(filters) > 0 {
		err = errors.Join(failure, errOutOfReach)
	} else {
		err = stage.Export(ctx, names)
	}
	if err != nil {
		stage.Close()
	}
	return stage, err
}

// MoveSubmodules moves the repositories that WithSubmodules found at other commits.
func (w *Dir) MoveSubmodules(root *os.Root, to Target, evict func(name string) error) error {
	for _, s := range to.moved {
		if err := w.detach(root, s, evict); err != nil {
			return err
		}
	}
	return nil
}

// indexOf spells the index of a submodule that is at its commit.
func (w *Dir) indexOf(s submodule) []byte {
	index := w.Vault.NewIndexFile(len(s.files))
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		index.Add(name, s.files[name], vault.Stat{}, false)
	}
	return index.Bytes()
}

// detach puts a submodule's HEAD and index at its commit. Each goes to evict first.
func (w *Dir) detach(root *os.Root, s submodule, evict func(name string) error) error {
	if w.HeadOf(s.dir) == "" || s.files == nil {
		return nil
	}
	gitDir := w.GitDirOf(s.dir)
	for name, content := range map[string][]byte{"HEAD": []byte(s.commit + "\n"), "index": w.indexOf(s)} {
		name = path.Join(gitDir, name)
		if _, err := root.Lstat(name); err == nil {
			if err := evict(name); err != nil {
				return err
			}
		}
		if err := confined.Create(root, name, vault.Regular, bytes.NewReader(content), w.Own); err != nil {
			return err
		}
	}
	return nil
}

// ResetSubmodules puts the repositories of submodules back where they were in a state whose files are on disk.
func (w *Dir) ResetSubmodules(ctx context.Context, root *os.Root, state *State) (err error) {
	for dir, commit := range state.Heads {
		if w.HeadOf(dir) != commit {
			err = errors.Join(err, w.detach(root, w.readSubmodule(ctx, dir, commit), root.RemoveAll))
		}
	}
	return err
}
