package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/work"
)

// Build applies the edits that may be published to the baseline's commit.
func (b *Builder) Build(ctx context.Context, from *os.Root, found *Survey) (Tree, error) {
	left, err := b.uncovered(ctx, from, found.Edits, found.Disk)
	if err != nil {
		return Tree{}, err
	}
	maps.Copy(left, found.Left)
	found.Left = left
	b.replaceInNames(ctx, found.Edits)
	b.markRenames(from, found.Edits, found.Disk)
	return b.apply(ctx, from, found, b.filterEdits(found, left))
}

// Keep lays files over the baseline's commit that no draft could hold, such as ignored ones. All that makes a file
// unsafe to push still counts, and so do more secrets.
func (b *Builder) Keep(ctx context.Context, from *os.Root, found *Survey, more ...string) (Tree, error) {
	if len(more) > 0 {
		own := *b
		own.Secrets = b.Secrets.InFiles().With(more...)
		b = &own
	}
	b.replaceInNames(ctx, found.Edits)
	edits := slices.DeleteFunc(slices.Clone(found.Edits), func(e Edit) bool {
		return e.Mode == vault.Absent || !b.mayPush(e, found.Left)
	})
	return b.apply(ctx, from, found, FitSize(b.Base.fitCount(edits, found.Left, b.MaxNewFiles), found.Left))
}

// apply stores some of a survey's edits, as far as there is room, and makes the tree.
func (b *Builder) apply(ctx context.Context, from *os.Root, found *Survey, edits []Edit) (_ Tree, err error) {
	left := found.Left
	entries := maps.Clone(found.Given)
	var files []Edit
	for _, e := range b.fitRoom(ctx, from, edits, found.Disk, left, entries) {
		if e.Mode == vault.Absent {
			entries[e.Path] = vault.Entry{}
		} else {
			files = append(files, e)
		}
	}
	if err := b.store(ctx, from, found, files, entries, left); err != nil {
		return Tree{}, err
	}
	keepOldHalves(entries, found.Edits)
	maps.DeleteFunc(entries, func(name string, entry vault.Entry) bool { return entry == b.Base.Tracked[name] })
	tree := Tree{OID: b.Base.Tree, Entries: entries, LeftOut: left.List()}
	if len(entries) > 0 {
		tree.OID, err = b.Vault.Patch(ctx, b.Base.Commit, entries)
	}
	return tree, err
}

// store makes blobs of files and adds them to entries, or adds to left why it cannot.
func (b *Builder) store(
	ctx context.Context, from *os.Root, found *Survey, files []Edit, entries map[string]vault.Entry, left Reasons,
) error {
	large := slices.DeleteFunc(slices.Clone(found.Edits), func(e Edit) bool { return left[e.Path] != work.LeftTooLarge })
	var names, staged []string
	for _, e := range slices.Concat(files, large) {
		names = append(names, e.Path)
	}
	if len(names) == 0 {
		return nil
	}
	s, err := b.Vault.Index(func(name string) vault.Entry {
		if entry, changed := entries[name]; changed {
			return entry
		}
		return b.Base.Tracked[name]
	}, names)
	if err != nil {
		return err
	}
	defer s.Close()
	// The attributes decide how each file is staged, so their own files go first.
	for _, e := range files {
		if path.Base(e.Path) == ".gitattributes" {
			if err := confined.Copy(from, e.source(), s.Root, e.Path, e.Mode, confined.KeepOwner); confined.OutOfRoom(err) {
				return err
			}
		}
	}
	filters, err := s.Filters(ctx, names)
	if err != nil {
		return err
	}
	pointers := map[string]lfs.Pointer{}
	for _, e := range slices.Concat(files, b.admitLargeLFS(large, filters, found.Disk, left)) {
		var reason work.LeftOutReason
		switch filter := filters[e.Path]; {
		case filter == "lfs" && e.Mode != vault.Symlink:
			pointers[e.Path], reason, err = b.stageLFS(ctx, from, s, e, found.Disk.Files[e.Path])
		case filter != "" && filter != "lfs" && slices.Contains(b.Base.Filters, filter):
			reason, err = work.LeftFiltered, nil
		default:
			reason, err = b.stage(ctx, from, s, e)
		}
		if errors.Is(err, fs.ErrNotExist) { // a running agent removed it since the scan
			entries[e.Path] = vault.Entry{}
			continue
		} else if err != nil {
			return err
		}
		if reason == "" && e.onDisk != "" {
			reason = valueReplaced
		}
		if reason != "" {
			left[e.Path] = reason
		}
		if reason == "" || reason == valueReplaced {
			staged = append(staged, e.Path)
		}
	}
	added, err := s.Add(ctx, staged, true)
	for _, name := range staged {
		entry, accepted := added[name]
		if !accepted {
			left[name] = work.LeftUnsupported
			continue
		}
		entries[name] = entry
		if pointers[name].OID != "" && entry != b.Base.Tracked[name] {
			err = errors.Join(err, b.Vault.LFS().Note(entry.OID, pointers[name]))
		}
	}
	return err
}

// uncovered gives the paths that were ignored when the agent started and that its edits of the rules have uncovered.
func (b *Builder) uncovered(ctx context.Context, root *os.Root, edits []Edit, disk *scan.Result) (Reasons, error) {
	if !slices.ContainsFunc(edits, func(e Edit) bool { return scan.IsIgnoreFile(e.Path) }) {
		return Reasons{}, nil
	}
	var entries []scan.Entry
	for name := range b.Base.Disk.Ignored {
		if info, err := root.Lstat(name); err == nil && disk.Ignored[name] {
			entries = append(entries, scan.Entry{Path: name, IsDir: info.IsDir()})
		}
	}
	ignored, err := b.Scanner.Ignored(ctx, root, entries)
	left := Reasons{}
	for _, entry := range slices.DeleteFunc(entries, func(entry scan.Entry) bool { return ignored[entry.Path] }) {
		if entry.IsDir {
			entry.Path += "/"
		}
		left[entry.Path] = work.LeftPreExisting
	}
	return left, err
}
