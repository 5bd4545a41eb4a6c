package worktree

import (
	"context"
	"io"
	"maps"
	"slices"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// captureCommit unpacks what a commit of the agent's changes since another, and the files of a stash's untracked
// commit unless that is "". They pass through the same checks as files on disk.
func (b *Baseline) captureCommit(ctx context.Context, since, commit, untracked string) (Capture, error) {
	objects, reading, cancel := b.repo.objects(ctx)
	defer cancel()
	entries, err := objects.Diff(reading, since, commit)
	if err == nil && untracked != "" {
		var more map[string]vault.Entry
		more, err = objects.Files(reading, untracked)
		// `git stash -a` takes what is ignored too, though nobody added it.
		maps.DeleteFunc(more, func(name string, _ vault.Entry) bool { return isWithin(b.state.Disk.Ignored, name+"/") })
		maps.Copy(entries, more)
	}
	if err != nil {
		return Capture{}, err
	}
	root, err := b.dir.openScratch()
	if err != nil {
		return Capture{}, err
	}
	defer closeScratch(root)
	s := b.state.newSurvey(&scanResult{}, nil)
	var files []edit
	var oids []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		switch _, was := b.state.Disk.Files[name]; {
		case entry == b.state.Tracked[name] || b.state.Disk.Files[name].is(entry):
		case entry.Mode != vault.Absent && b.last != nil && b.last.entries[name] == entry:
			s.given[name] = entry
		case entry.Mode == vault.Gitlink:
			if !b.sides.inside()[name] {
				s.left[name+"/"] = work.LeftSubmodule
			}
		case entry.Mode == vault.Absent:
			if was {
				s.edits = append(s.edits, edit{path: name})
			}
		case !b.state.tracks(name) && isWithin(b.state.Disk.Ignored, name+"/") && !b.intent.added[name]:
			s.left[b.state.ignoredAs(name)] = work.LeftPreExisting
		default:
			files, oids = append(files, edit{path: name, mode: entry.Mode}), append(oids, entry.OID)
		}
	}
	err = objects.Blobs(reading, oids, func(i int, size int64, content io.Reader) error {
		files[i].size = size
		if size > maxFileSize {
			return nil
		}
		return create(root, files[i].path, files[i].mode, content, keepOwner)
	})
	if err != nil {
		return Capture{}, err
	}
	s.edits = append(s.edits, files...)
	s.sort()
	return b.buildTree(ctx, root, s)
}
