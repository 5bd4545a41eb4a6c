package worktree

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/vault"
)

// maxShelves bounds how many stashes, and how many commits, are kept from one agent run.
const maxShelves = 5

// Shelves captures work that the agent took off the disk and left in its repository, newest first: its new stashes,
// its commits on branches that it has left and, if asked, its last commit wherever that is. Each is returned only once.
func (t *Tree) Shelves(ctx context.Context, lastCommit bool) ([]Capture, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var commits []string
	stashes := map[string]bool{}
	for _, stash := range slices.Backward(t.reflog("refs/stash")) {
		if !t.baseline.Stashes[stash.commit] && len(commits) < maxShelves {
			commits, stashes[stash.commit] = append(commits, stash.commit), true
		}
	}
	commits = append(commits, t.leftCommits(ctx, lastCommit)...)
	var shelves []Capture
	for _, commit := range commits {
		// A shelf that cannot be read is part of a wrecked repository, and no reason to lose the rest.
		if capture, err := t.shelf(ctx, commit, stashes[commit]); err == nil {
			shelves = append(shelves, capture)
		} else if errors.Is(err, syscall.ENOSPC) {
			return nil, err
		}
	}
	for _, commit := range commits {
		stashes[commit] = true
	}
	maps.Copy(stashes, t.baseline.Stashes)
	t.baseline.Stashes = stashes
	return shelves, nil
}

// leftCommits reads HEAD's log for the commits that the agent made and then switched away from.
func (t *Tree) leftCommits(ctx context.Context, lastCommit bool) []string {
	log, made := t.reflog("HEAD"), map[string]bool{}
	var left []string
	last := ""
	for i, entry := range log {
		if strings.HasPrefix(entry.message, "commit") {
			made[entry.commit], last = true, entry.commit
		} else if i > 0 && made[log[i-1].commit] && strings.HasPrefix(entry.message, "checkout") {
			left = append(left, log[i-1].commit)
		}
	}
	var commits []string
	if lastCommit && last != "" {
		commits = append(commits, last)
	}
	objects, ctx, cancel := t.agentObjects(ctx)
	defer cancel()
	_, head := t.head()
	for _, commit := range slices.Backward(left) {
		has := func(tip string) bool { return objects.IsAncestor(ctx, commit, tip) }
		if len(commits) < maxShelves && !has(head) && !slices.ContainsFunc(commits, has) {
			commits = append(commits, commit)
		}
	}
	return slices.DeleteFunc(commits, func(commit string) bool { return t.baseline.Stashes[commit] })
}

// shelf unpacks a commit of the agent's and passes it through the same checks as files on disk.
func (t *Tree) shelf(ctx context.Context, commit string, isStash bool) (Capture, error) {
	objects, ctx, cancel := t.agentObjects(ctx)
	defer cancel()
	entries, err := objects.Diff(ctx, t.baseline.Commit, commit)
	if err != nil {
		return Capture{}, err
	}
	if isStash && objects.Resolve(ctx, commit+"^3") != "" {
		untracked, err := objects.Files(ctx, commit+"^3")
		if err != nil {
			return Capture{}, err
		}
		maps.Copy(entries, untracked)
	}
	dir, err := t.Vault.Scratch()
	if err != nil {
		return Capture{}, err
	}
	defer os.RemoveAll(dir)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Capture{}, err
	}
	defer root.Close()
	var edits, files []edit
	var oids []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		_, wasIgnored := within(t.baseline.Disk.Ignored, name+"/")
		_, tracked := t.baseline.Tracked[name]
		switch entry := entries[name]; {
		case entry.Mode == vault.Absent:
			if _, was := t.baseline.Disk.Files[name]; was {
				edits = append(edits, edit{path: name})
			}
		case entry.Mode != vault.Gitlink && !t.baseline.Disk.Files[name].is(entry) && (tracked || !wasIgnored):
			files, oids = append(files, edit{path: name, mode: entry.Mode}), append(oids, entry.OID)
		}
	}
	err = objects.Blobs(ctx, oids, func(i int, size int64, content io.Reader) error {
		if files[i].size = size; size > maxFileSize {
			return nil
		}
		return create(root, files[i].path, files[i].mode, content, keepOwner)
	})
	if err != nil {
		return Capture{}, err
	}
	return t.assemble(ctx, root, append(edits, files...), &listing{})
}
