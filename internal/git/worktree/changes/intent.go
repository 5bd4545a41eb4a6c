package changes

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/work"
)

// intent is what the agent's index says that the files do not: that an ignored file is work, that a file on disk is
// to be deleted, and where a submodule belongs.
type intent struct {
	// staged is how the index differed from the baseline's commit when it could last be read, and index that file.
	staged map[string]vault.Entry
	index  fs.FileInfo
	// added and removed are what earlier surveys made of it. Pin writes a new index, which must not change their answer.
	added, removed map[string]bool
}

// sameIndex tells whether git has written an index again, which it does to a new file.
func sameIndex(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// read goes by the last index that made sense if the repository is wrecked.
func (in *intent) read(ctx context.Context, w *workdir.Dir, r gitdir.Repo, state *workdir.State) {
	index := r.Stat(r.Own, "index")
	if index == nil || sameIndex(index, in.index) {
		return
	}
	if w.Written.Commit == state.Commit && sameIndex(index, w.Written.Index) {
		in.staged, in.index = nil, index
		return
	}
	objects := r.Objects()
	staged, err := objects.Staged(ctx, state.Commit, r.Index())
	if err != nil {
		return
	}
	dropped := 0
	for name, entry := range staged {
		if path.Clean("/"+name) != "/"+name || snapshot.ForbiddenName.MatchString(name) {
			delete(staged, name)
		} else if entry.Mode == vault.Absent {
			dropped++
		}
	}
	// An index that was emptied, or that belongs to another history or an older commit, says nothing of single files.
	if dropped > 0 && (dropped > 1 && dropped == len(state.Tracked) || !buildsOn(ctx, objects, r, state.Commit)) {
		maps.DeleteFunc(staged, func(_ string, entry vault.Entry) bool { return entry.Mode == vault.Absent })
	}
	in.staged, in.index = staged, index
}

// buildsOn reports whether HEAD is at a commit, after it or beside it.
func buildsOn(ctx context.Context, objects vault.Reader, r gitdir.Repo, commit string) bool {
	_, head := r.Head()
	if head == "" || head == commit {
		return head == commit
	}
	fork := objects.ForkPoint(ctx, head, commit)
	return fork != "" && fork != head
}

// dotEnv matches the files in which projects keep local secrets.
var dotEnv = regexp.MustCompile(`(^|/)\.env(\.local|\.[^/.]+\.local)?$`)

// additions returns the new files that are work whatever the ignore rules say. One that was ignored and on disk before
// the agent started may be a credential, and goes to left.
func (in *intent) additions(
	root *os.Root, state *workdir.State, leftOut []work.LeftOut, left snapshot.Reasons,
) map[string]vault.Entry {
	added := map[string]vault.Entry{}
	for _, earlier := range leftOut {
		if in.added[earlier.Path] {
			added[earlier.Path] = vault.Entry{Mode: vault.Regular}
		}
	}
	for name, entry := range in.staged {
		if entry.Mode == vault.Absent || state.Tracks(name) {
			continue
		}
		outermost, wasIgnored := pathset.Outermost(state.Disk.Ignored, name+"/")
		if !wasIgnored {
			added[name] = entry
			continue
		}
		changed, present := scan.ChangeTime(root, name)
		writtenInIgnoredDir := outermost != name && state.Began != 0 && changed >= state.Began
		switch {
		case !present:
		case state.Rescued && !dotEnv.MatchString(name), !state.Rescued && writtenInIgnoredDir:
			added[name] = entry
		default:
			left[state.IgnoredAs(name)] = work.LeftPreExisting
		}
	}
	in.added = map[string]bool{}
	for name := range added {
		in.added[name] = true
	}
	return added
}

// removals returns the tracked files that are on disk and that the agent took out of the index. One that it has written
// since counts only if it is ignored now, since `git add -A` would bring any other back.
func (in *intent) removals(
	ctx context.Context, w *workdir.Dir, root *os.Root, state *workdir.State, disk *scan.Result,
) (map[string]bool, error) {
	removed, written := map[string]bool{}, []scan.Entry(nil)
	for name, entry := range in.staged {
		f, present := disk.Files[name]
		if entry.Mode != vault.Absent || !present || state.Submodules[name] {
			continue
		}
		w.Scanner.Hash(root, disk, []string{name})
		before := state.Disk.Files[name]
		if (f.Stamp == before.Stamp || in.removed[name]) && disk.Files[name].Same(before) {
			removed[name] = true
		} else {
			written = append(written, scan.Entry{Path: name})
		}
	}
	ignored, err := w.Scanner.Ignored(ctx, root, written)
	maps.Copy(removed, ignored)
	in.removed = removed
	return removed, err
}

// gitlinks returns the staged entries of submodules, and of paths that were one.
func (in *intent) gitlinks(state *workdir.State) map[string]vault.Entry {
	links := map[string]vault.Entry{}
	for name, entry := range in.staged {
		if entry.Mode == vault.Gitlink || state.Submodules[name] {
			links[name] = entry
		}
	}
	return links
}
