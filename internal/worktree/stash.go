package worktree

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/vault"
)

// maxStashes bounds how many stashes, and how many commits, are kept from one agent run.
const maxStashes = 5

// StashedWork captures work that the agent took off the disk and left in its repository, newest first: its new stashes,
// its commits on branches that it has left and, if asked, its last commit wherever that is. Each is returned only once.
func (b *Baseline) StashedWork(ctx context.Context, lastCommit bool) ([]Capture, error) {
	if b.dir.ReadOnly { // the stashes in a user's own checkout are theirs
		return nil, nil
	}
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	var commits []string
	stashes := map[string]bool{}
	for _, stash := range slices.Backward(b.dir.reflog("refs/stash")) {
		if !b.isOld(stash.commit) && len(commits) < maxStashes {
			commits, stashes[stash.commit] = append(commits, stash.commit), true
		}
	}
	commits = append(commits, b.leftCommits(ctx, lastCommit)...)
	var captures []Capture
	for _, commit := range commits {
		// A commit that cannot be read is part of a wrecked repository, and no reason to lose the rest.
		if capture, err := b.captureCommit(ctx, commit, stashes[commit]); err == nil {
			captures = append(captures, capture)
		} else if errors.Is(err, syscall.ENOSPC) {
			return nil, err
		}
	}
	for _, commit := range commits {
		b.returned[commit] = true
	}
	return captures, nil
}

func (b *Baseline) isOld(commit string) bool { return b.state.Stashes[commit] || b.returned[commit] }

// leftCommits reads HEAD's log for the commits that the agent made and then switched away from.
func (b *Baseline) leftCommits(ctx context.Context, lastCommit bool) []string {
	log, made := b.dir.reflog("HEAD"), map[string]bool{}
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
	objects, ctx, cancel := b.dir.agentObjects(ctx)
	defer cancel()
	_, head := b.dir.head()
	for _, commit := range slices.Backward(left) {
		has := func(tip string) bool { return objects.IsAncestor(ctx, commit, tip) }
		if len(commits) < maxStashes && !has(head) && !slices.ContainsFunc(commits, has) {
			commits = append(commits, commit)
		}
	}
	return slices.DeleteFunc(commits, b.isOld)
}

// captureCommit unpacks a commit of the agent's and passes it through the same checks as files on disk.
func (b *Baseline) captureCommit(ctx context.Context, commit string, isStash bool) (Capture, error) {
	objects, ctx, cancel := b.dir.agentObjects(ctx)
	defer cancel()
	entries, err := objects.Diff(ctx, b.state.Commit, commit)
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
	root, err := b.dir.openScratch()
	if err != nil {
		return Capture{}, err
	}
	defer closeScratch(root)
	var edits, files []edit
	var oids []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		wasIgnored := !b.state.tracks(name) && isWithin(b.state.Disk.Ignored, name+"/")
		switch entry := entries[name]; {
		case entry.Mode == vault.Absent:
			if _, was := b.state.Disk.Files[name]; was {
				edits = append(edits, edit{path: name})
			}
		case entry.Mode != vault.Gitlink && !b.state.Disk.Files[name].is(entry) && !wasIgnored:
			files, oids = append(files, edit{path: name, mode: entry.Mode}), append(oids, entry.OID)
		}
	}
	err = objects.Blobs(ctx, oids, func(i int, size int64, content io.Reader) error {
		files[i].size = size
		if size > maxFileSize {
			return nil
		}
		return create(root, files[i].path, files[i].mode, content, keepOwner)
	})
	if err != nil {
		return Capture{}, err
	}
	return b.buildTree(ctx, root, append(edits, files...), &scanResult{})
}
