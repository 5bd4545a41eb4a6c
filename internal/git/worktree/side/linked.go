package side

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/changes"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/work"
)

// linkedTree is a worktree that the agent added to its repository, inside the main one or anywhere else.
type linkedTree struct {
	// dir is its directory, and inside the same from the main worktree, or "".
	dir, inside string
	repo        gitdir.Repo
	main        *changes.Finder
	// head is the last commit that was seen checked out there.
	head string
	// files compares it with the commit on which the agent began there. last is the latest capture.
	files *changes.Finder
	last  snapshot.Tree
}

// worktrees lists those that were added since Salvage found the repository. One stays known if `.git` is deleted.
func (f *Finder) worktrees() (spots []spot) {
	w := f.main.Dir
	for _, name := range w.WorktreeNames() {
		gitDir := ".git/worktrees/" + name
		pointer := strings.TrimSpace(string(w.Repo(".git").File(gitDir, "gitdir")))
		if !filepath.IsAbs(pointer) {
			pointer = filepath.Join(w.Path, gitDir, pointer)
		}
		dir := filepath.Dir(pointer)
		if known := f.linked[name]; !f.main.State.Worktrees[name] && (known == nil || known.dir != dir) {
			repo := w.Repo(".git")
			repo.Own = gitDir
			f.linked[name] = &linkedTree{dir: dir, inside: relative(w.Path, dir), repo: repo, main: f.main}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.linked)) {
		t := f.linked[name]
		root, err := t.open()
		if err != nil {
			continue
		}
		root.Close()
		if _, head := t.repo.Head(); head != "" {
			t.head = head
		}
		place := work.Place{Kind: work.InWorktree, Name: t.dir}
		if t.inside != "" {
			place.Name = t.inside
		}
		spots = append(spots, spot{Place: place, commit: t.head, linked: t})
	}
	return spots
}

// relative gives a path from a directory that holds it, or "".
func relative(dir, path string) string {
	for _, spelled := range []string{dir, realPath(dir)} {
		if name, err := filepath.Rel(spelled, path); err == nil && filepath.IsLocal(name) {
			return name
		}
	}
	return ""
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

var errNotLinked = errors.New("it is no worktree of the agent's")

// open refuses a directory that the agent could not read itself. The path is the agent's word, and Salvage may be root.
func (t *linkedTree) open() (*os.Root, error) {
	w := t.main.Dir
	if relative(t.dir, realPath(w.Path)) != "" || relative(t.dir, realPath(w.Store)) != "" {
		return nil, errNotLinked
	}
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return nil, err
	}
	info, err := root.Stat(".")
	pointer, _ := confined.ReadRegular(root, ".git", 4096)
	pointsBack := strings.HasSuffix(strings.TrimSpace(string(pointer)), "/worktrees/"+filepath.Base(t.repo.Own))
	if err != nil || !pointsBack || w.Owner != nil && int(info.Sys().(*syscall.Stat_t).Uid) != w.Owner.UID {
		root.Close()
		return nil, errNotLinked
	}
	return root, nil
}

// survey compares the worktree with a commit, as if that had been checked out there without any conversion.
func (t *linkedTree) survey(ctx context.Context, root *os.Root, commit string) (*snapshot.Survey, error) {
	if t.files == nil || t.files.State.Commit != commit {
		state, from := &workdir.State{}, t.main.State
		state.Commit, state.Tracked = from.Commit, from.Tracked
		state.TrackedDirs, state.Submodules = from.TrackedDirs, from.Submodules
		if commit != from.Commit {
			if err := state.ListCommit(ctx, t.repo.Objects(), commit); err != nil {
				return nil, err
			}
		}
		state.Disk = &scan.Result{Files: make(map[string]scan.File, len(state.Tracked)), Dirs: state.TrackedDirs}
		for name, entry := range state.Tracked {
			if !state.Submodules[name] {
				state.Disk.Files[name] = scan.File{Stamp: scan.Stamp{Mode: entry.Mode}, Sum: entry.OID}
			}
		}
		config := t.main.Dir.Config
		config.Path = t.dir
		t.files = &changes.Finder{Dir: workdir.New(config), State: state, Repo: t.repo}
	}
	s, err := t.files.Survey(ctx, root, nil, false)
	if err != nil {
		return nil, err
	}
	// A new worktree is as sparse as the main one.
	s.Edits = slices.DeleteFunc(s.Edits, func(e snapshot.Edit) bool {
		_, onDisk := t.main.State.Disk.Files[e.Path]
		return e.Mode == vault.Absent && !onDisk
	})
	return s, nil
}

func (t *linkedTree) identityOf(root *os.Root, s *snapshot.Survey) string {
	return fmt.Sprint(t.dir, " ", t.files.State.Commit, " ", t.files.Fingerprint(root, s))
}

// identity is equal for two moments at which the worktree differs from a commit in the same way.
func (t *linkedTree) identity(ctx context.Context, commit string) string {
	root, err := t.open()
	if err != nil {
		return ""
	}
	defer root.Close()
	s, err := t.survey(ctx, root, commit)
	if err != nil {
		return ""
	}
	return t.identityOf(root, s)
}

// capture applies what has changed in the worktree since a commit to the main baseline, and says when that last was.
func (t *linkedTree) capture(
	ctx context.Context, builder *snapshot.Builder, since string, changed *time.Time,
) (snapshot.Tree, error) {
	root, err := t.open()
	if err != nil {
		return snapshot.Tree{}, nil // a running agent has just removed it
	}
	defer root.Close()
	s, err := t.survey(ctx, root, since)
	if err != nil {
		return snapshot.Tree{}, err
	}
	*changed = time.Unix(0, s.Disk.Newest)
	identity := t.identityOf(root, s)
	if t.main.State.Old[identity] {
		return snapshot.Tree{}, nil
	}
	t.last, err = builder.Build(ctx, root, s)
	return t.last, err
}

// Newest is when a file last changed in one of the linked worktrees.
func (f *Finder) Newest(ctx context.Context) (newest int64) {
	for _, s := range f.worktrees() {
		root, err := s.linked.open()
		if err != nil {
			continue
		}
		commit := f.main.State.Commit
		if s.linked.files != nil {
			commit = s.linked.files.State.Commit
		}
		if found, err := s.linked.survey(ctx, root, commit); err == nil {
			newest = max(newest, found.Disk.Newest)
		}
		root.Close()
	}
	return newest
}

// Repos returns the repositories of the linked worktrees.
func (f *Finder) Repos() (repos []gitdir.Repo) {
	for _, s := range f.worktrees() {
		repos = append(repos, s.linked.repo)
	}
	return repos
}

// Inside returns the linked worktrees that lie in the main one.
func (f *Finder) Inside() map[string]bool {
	dirs := map[string]bool{}
	for _, s := range f.worktrees() {
		if s.linked.inside != "" {
			dirs[s.linked.inside] = true
		}
	}
	return dirs
}

// LeftOut lists the ignored files, and the linked worktrees in the main one, that hold something which no capture does.
func (f *Finder) LeftOut() []work.LeftOut {
	left := slices.Clone(f.ignoredLeftOut)
	for _, t := range f.linked {
		if t.inside != "" && len(t.last.LeftOut) > 0 {
			left = append(left, work.LeftOut{Path: t.inside + "/", Reason: work.LeftNestedRepo})
		}
	}
	return left
}

// ForgetRemoved has the repository forget the linked worktrees that are gone, or git would refuse their paths to the
// next agent.
func (f *Finder) ForgetRemoved(root *os.Root) {
	for _, t := range f.linked {
		if _, err := os.Lstat(t.dir); err != nil {
			_ = confined.Remove(root, t.repo.Own) // the next agent can still prune it
		}
	}
}
