package worktree

import (
	"context"
	"io"
	"maps"
	"slices"

	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/worktree/confined"
	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
	"salvage/internal/worktree/snapshot"
	"salvage/internal/worktree/staging"
)

// captureCommit unpacks what a commit of the agent's changes since another, and the files of a stash's untracked
// commit unless that is "". They pass through the same checks as files on disk.
func (b *Baseline) captureCommit(ctx context.Context, since, commit, untracked string) (Capture, error) {
	objects, reading, cancel := b.repo.Objects(ctx)
	defer cancel()
	entries, err := objects.Diff(reading, since, commit)
	if err == nil && untracked != "" {
		var more map[string]vault.Entry
		more, err = objects.Files(reading, untracked)
		// `git stash -a` takes what is ignored too, though nobody added it.
		maps.DeleteFunc(more, func(name string, _ vault.Entry) bool { return pathset.Holds(b.state.Disk.Ignored, name+"/") })
		maps.Copy(entries, more)
	}
	if err != nil {
		return Capture{}, err
	}
	root, err := staging.OpenScratch(b.dir.Vault)
	if err != nil {
		return Capture{}, err
	}
	defer staging.CloseScratch(root)
	s := b.state.NewSurvey(&scan.Result{}, nil)
	var files []snapshot.Edit
	var oids []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		switch _, was := b.state.Disk.Files[name]; {
		case entry == b.state.Tracked[name] || b.state.Disk.Files[name].Is(entry):
		case entry.Mode != vault.Absent && b.last != nil && b.last.entries[name] == entry:
			s.Given[name] = entry
		case entry.Mode == vault.Gitlink:
			if !b.sides.inside()[name] {
				s.Left[name+"/"] = work.LeftSubmodule
			}
		case entry.Mode == vault.Absent:
			if was {
				s.Edits = append(s.Edits, snapshot.Edit{Path: name})
			}
		case !b.state.Tracks(name) && pathset.Holds(b.state.Disk.Ignored, name+"/") && !b.intent.added[name]:
			s.Left[b.state.ignoredAs(name)] = work.LeftPreExisting
		default:
			files, oids = append(files, snapshot.Edit{Path: name, Mode: entry.Mode}), append(oids, entry.OID)
		}
	}
	err = objects.Blobs(reading, oids, func(i int, size int64, content io.Reader) error {
		files[i].Size = size
		if size > scan.MaxFileSize {
			return nil
		}
		return confined.Create(root, files[i].Path, files[i].Mode, content, confined.KeepOwner)
	})
	if err != nil {
		return Capture{}, err
	}
	s.Edits = append(s.Edits, files...)
	s.Sort()
	return b.buildTree(ctx, root, s)
}
