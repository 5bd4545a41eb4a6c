package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/staging"
	"salvage/internal/work"
)

// Build applies the edits that may be published to the baseline's commit.
func (b *Builder) Build(ctx context.Context, from *os.Root, found *Survey) (Tree, error) {
	left, err := b.uncovered(ctx, from, found.Edits, found.Disk)
	if err != nil {
		return Tree{}, err
	}
	maps.Copy(left, found.Left)
	b.markRenames(from, found.Edits, found.Disk)
	entries := maps.Clone(found.Given)
	var files []Edit
	for _, e := range b.fitRoom(from, b.filterEdits(found, left), found.Disk, left, entries) {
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
	tree := Tree{OID: b.Base.Tree, Entries: entries}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		tree.LeftOut = append(tree.LeftOut, work.LeftOut{Path: name, Reason: left[name]})
	}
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
	s, err := staging.New(b.Vault, func(name string) vault.Entry {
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
			if err := confined.Copy(from, e.Path, s.Root, e.Path, e.Mode, confined.KeepOwner); confined.OutOfRoom(err) {
				return err
			}
		}
	}
	filters, err := s.Index.Filters(ctx, names)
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
		switch {
		case errors.Is(err, fs.ErrNotExist): // a running agent removed it since the scan
			entries[e.Path] = vault.Entry{}
		case err != nil:
			return err
		case reason == "":
			staged = append(staged, e.Path)
		default:
			left[e.Path] = reason
		}
	}
	added, refused, err := s.Add(ctx, staged, true)
	for _, name := range refused {
		left[name] = work.LeftUnsupported
	}
	for name, entry := range added {
		entries[name] = entry
		if pointers[name].OID != "" && entry != b.Base.Tracked[name] {
			err = errors.Join(err, b.Vault.LFS().Note(entry.OID, pointers[name]))
		}
	}
	return err
}

// stage copies a file for git, and says why it must be left out, if it must.
func (b *Builder) stage(ctx context.Context, from *os.Root, s staging.Area, e Edit) (work.LeftOutReason, error) {
	switch err := confined.Copy(from, e.Path, s.Root, e.Path, e.Mode, confined.KeepOwner); {
	case confined.OutOfRoom(err) || errors.Is(err, fs.ErrNotExist):
		return "", err
	case err != nil:
		return work.LeftUnsupported, nil
	case b.isPrivate(s.Root, e):
		return work.LeftPreExisting, nil
	}
	if secret, err := b.holdsSecret(s.Root, e); err != nil || !secret {
		return "", err
	}
	// A value that the repository has anyway, such as a test database's password, is no reason to lose an edit.
	before := b.Vault.Read().File(ctx, b.Base.Commit, cmp.Or(e.From, e.Path))
	if b.Secrets.Contains(string(before)) {
		after, err := confined.ReadRegular(s.Root, e.Path, scan.MaxFileSize)
		if err == nil && !b.Secrets.Contains(addedLines(before, after)) {
			return "", nil
		}
	}
	return work.LeftSecret, nil
}

// isPrivate reports whether a file is a copy of one that an earlier step left.
func (b *Builder) isPrivate(root *os.Root, e Edit) bool {
	private := b.Base.Private
	return len(private) > 0 && e.Size <= MaxPrivateSize && private[b.Scanner.Sum(root, e.Path, scan.Stamp{Mode: e.Mode})]
}

func (b *Builder) holdsSecret(root *os.Root, e Edit) (bool, error) {
	content, _, err := confined.Open(root, e.Path, e.Mode)
	if err != nil {
		return false, err
	}
	defer content.Close()
	return b.Secrets.In(content)
}

func addedLines(before, after []byte) string {
	old := map[string]bool{}
	for line := range bytes.Lines(before) {
		old[string(bytes.TrimSpace(line))] = true
	}
	var added strings.Builder
	for line := range bytes.Lines(after) {
		if !old[string(bytes.TrimSpace(line))] {
			added.Write(line)
		}
	}
	return added.String()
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
