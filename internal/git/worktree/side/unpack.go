package side

import (
	"context"
	"io"
	"maps"
	"slices"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/pathset"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/staging"
	"salvage/internal/work"
)

// captureCommit unpacks what a commit of the agent's changes since another, and the files of a stash's untracked
// commit unless that is "". They pass through the same checks as files on disk.
func (f *Finder) captureCommit(
	ctx context.Context, since, commit, untracked string, main *snapshot.Tree,
) (snapshot.Tree, error) {
	base := f.main.State
	objects, reading, cancel := f.main.Repo.Objects(ctx)
	defer cancel()
	entries, err := objects.Diff(reading, since, commit)
	if err == nil && untracked != "" {
		var more map[string]vault.Entry
		more, err = objects.Files(reading, untracked)
		// `git stash -a` takes what is ignored too, though nobody added it.
		maps.DeleteFunc(more, func(name string, _ vault.Entry) bool { return pathset.Holds(base.Disk.Ignored, name+"/") })
		maps.Copy(entries, more)
	}
	if err != nil {
		return snapshot.Tree{}, err
	}
	root, err := staging.OpenScratch(f.main.Dir.Vault)
	if err != nil {
		return snapshot.Tree{}, err
	}
	defer staging.CloseScratch(root)
	s := base.NewSurvey(&scan.Result{}, nil)
	var files []snapshot.Edit
	var oids []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		switch _, was := base.Disk.Files[name]; {
		case entry == base.Tracked[name] || base.Disk.Files[name].Is(entry):
		case entry.Mode != vault.Absent && main.Entries[name] == entry:
			s.Given[name] = entry
		case entry.Mode == vault.Gitlink:
			if !f.Inside()[name] {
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
	err = objects.Blobs(reading, oids, func(i int, size int64, content io.Reader) error {
		files[i].Size = size
		if size > scan.MaxFileSize {
			return nil
		}
		return confined.Create(root, files[i].Path, files[i].Mode, content, confined.KeepOwner)
	})
	if err != nil {
		return snapshot.Tree{}, err
	}
	s.Edits = append(s.Edits, files...)
	s.Sort()
	return f.builder.Build(ctx, root, s)
}
