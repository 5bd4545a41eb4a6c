package side

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/work"
)

// captureCommit unpacks what a spot's commit changes since another, with the untracked files if it is a stash. They
// pass through the same checks as files on disk.
func (f *Finder) captureCommit(
	ctx context.Context, at spot, since string, history vault.History, main *snapshot.Tree,
) (snapshot.Tree, error) {
	base, repo := f.main.State, f.main.Repo
	if at.dir != "" {
		repo = f.main.Dir.NestedRepo(at.dir)
	}
	objects := repo.Objects()
	entries, err := objects.Diff(ctx, since, at.commit)
	if parts := history[at.commit].Parents; err == nil && at.isStash && len(parts) > 2 {
		var more map[string]vault.Entry
		more, err = objects.Files(ctx, parts[2])
		// `git stash -a` takes what is ignored too, though nobody added it.
		maps.DeleteFunc(more, func(name string, _ vault.Entry) bool {
			return pathset.Holds(base.Disk.Ignored, path.Join(at.dir, name)+"/")
		})
		maps.Copy(entries, more)
	}
	if err != nil {
		return snapshot.Tree{}, err
	}
	root, err := f.main.Dir.Vault.Scratch()
	if err != nil {
		return snapshot.Tree{}, err
	}
	defer root.Remove()
	s := base.NewSurvey(&scan.Result{}, nil)
	var files []snapshot.Edit
	var oids []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry, name := entries[name], path.Join(at.dir, name)
		switch _, was := base.Disk.Files[name]; {
		case entry == base.Tracked[name] || base.Disk.Files[name].Is(entry):
		case entry.Mode != vault.Absent && main.Entries[name] == entry:
			s.Given[name] = entry
		case entry.Mode == vault.Gitlink:
			// `git add` also stages a worktree, a submodule that was off its commit, and a folder after `git init`.
			if !f.Inside()[name] && entry.OID != base.Heads[name] && !pathset.AnyBelow(main.Entries, name) {
				s.Left[name+"/"] = work.LeftSubmodule
			}
		case entry.Mode == vault.Absent:
			if was {
				s.Edits = append(s.Edits, snapshot.Edit{Path: name})
			}
		case !base.Tracks(name) && pathset.Holds(base.Disk.Ignored, name+"/") && !f.main.AddedByForce(name):
			s.Left[base.IgnoredAs(name)] = work.LeftPreExisting
		default:
			files, oids = append(files, snapshot.Edit{Path: name, Mode: entry.Mode}), append(oids, entry.OID)
		}
	}
	err = objects.Blobs(ctx, oids, func(i int, size int64, content io.Reader) error {
		files[i].Size = size
		if size > scan.MaxFileSize {
			return nil
		}
		return confined.Create(root.Root, files[i].Path, files[i].Mode, content, confined.KeepOwner)
	})
	if err != nil {
		return snapshot.Tree{}, err
	}
	s.Edits = append(s.Edits, files...)
	s.Sort()
	if at.KeepOnly() {
		return f.builder.Keep(ctx, root.Root, s)
	}
	return f.builder.Build(ctx, root.Root, s)
}

// submoduleEdits captures what the worktree's survey found inside each submodule.
func (f *Finder) submoduleEdits(ctx context.Context, root *os.Root, main *snapshot.Survey) (all []Work, failure error) {
	edits := map[string][]snapshot.Edit{}
	for _, e := range main.Edits {
		if dir, inside := pathset.Outermost(main.Submodules, e.Path); inside {
			edits[dir] = append(edits[dir], e)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(edits)) {
		tree, err := f.builder.Keep(ctx, root, f.main.State.NewSurvey(main.Disk, edits[dir]))
		// The worktree's own capture lists them all as left out.
		tree.LeftOut = slices.DeleteFunc(tree.LeftOut, func(l work.LeftOut) bool { return !l.Replaced })
		all = append(all, Work{Tree: tree, Place: work.Place{Kind: work.InSubmodule, Name: dir}})
		failure = errors.Join(failure, err)
	}
	return all, failure
}

// nestedWork captures the agent's stashes and other branches in a submodule, or in a repository that it made.
func (f *Finder) nestedWork(ctx context.Context, dir string, main *snapshot.Tree) (all []Work, failure error) {
	r := f.main.Dir.NestedRepo(dir)
	_, head := r.Head()
	spots := slices.DeleteFunc(f.stashesAndBranches(r), func(s spot) bool { return s.commit == head })
	if len(spots) == 0 {
		return nil, nil
	}
	history := ownHistory(ctx, r, spots, cmp.Or(f.main.State.Heads[dir], head))
	for _, s := range spots {
		if _, own := history[s.commit]; own {
			s.dir, s.Place = dir, work.Place{Kind: work.InSubmodule, Name: fmt.Sprintf("%s (%s %s)", dir, s.Kind, s.Name)}
			tree, err := f.captureCommit(ctx, s, cmp.Or(history.Start(s.commit), s.commit+"^"), history, main)
			all, failure = append(all, Work{Tree: tree, Place: s.Place}), errors.Join(failure, unlessWrecked(ctx, err))
		}
	}
	return all, failure
}

// unlessWrecked drops the error for a commit that cannot be read, which is part of a wrecked repository.
func unlessWrecked(ctx context.Context, err error) error {
	if confined.OutOfRoom(err) || ctx.Err() != nil {
		return err
	}
	return nil
}
