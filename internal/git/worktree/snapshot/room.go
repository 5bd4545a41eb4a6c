package snapshot

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sort"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/work"
)

// What a snapshot takes on the vault's disk. A file is there as a staged copy and as an object, and a directory as a
// staged one and as a tree. Each object may need a directory of its own.
const (
	block        = 4096
	filesPerPath = 3
	bytesPerPath = filesPerPath * block
	// spareFiles and spareBytes are for the index, the commit and the record.
	spareFiles = 32
	spareBytes = 256 << 10
)

func roomFor(edits []Edit) vault.Room {
	need, dirs := vault.Room{Bytes: spareBytes, Files: spareFiles}, map[string]bool{}
	paths := int64(0)
	for _, e := range edits {
		if e.Mode != vault.Absent {
			pathset.AddParents(dirs, e.Path)
			need.Bytes, paths = need.Bytes+2*e.Size, paths+1
		}
	}
	paths += int64(len(dirs))
	return vault.Room{Bytes: need.Bytes + paths*bytesPerPath, Files: need.Files + paths*filesPerPath}
}

// fitRoom leaves out what the disk has no room to store: the bulk of the new files if they are too many, and then the
// largest. Files that the vault has already need no room, and go straight into entries, so that a full disk takes
// nothing from what the last backup had.
func (b *Builder) fitRoom(
	ctx context.Context, from *os.Root, edits []Edit, disk *scan.Result, left Reasons, entries map[string]vault.Entry,
) []Edit {
	room := b.Vault.Room()
	if room.Holds(roomFor(edits)) {
		return edits
	}
	edits = b.takeStored(ctx, from, edits, disk, entries)
	isNew := func(e Edit) bool { return e.Mode != vault.Absent && !b.Base.Tracks(e.Path) }
	edits = b.Base.dropBulk(edits, left, isNew, func(rest []Edit, fresh int) bool {
		// Beside this few files, it is their size that counts.
		need := roomFor(rest)
		return fresh < 2 || need.Files <= room.Files && need.Files*block <= room.Bytes/2
	})
	slices.SortStableFunc(edits, func(x, y Edit) int { return cmp.Compare(x.Size, y.Size) })
	fit := sort.Search(len(edits), func(i int) bool { return !room.Holds(roomFor(edits[:i+1])) })
	return append(edits[:fit], slices.DeleteFunc(edits[fit:], func(e Edit) bool {
		if e.Mode != vault.Absent {
			left[e.Path] = work.LeftTooLarge
		}
		return e.Mode != vault.Absent
	})...)
}

// takeStored moves to entries the files whose content an earlier snapshot has stored, or that were moved unchanged.
func (b *Builder) takeStored(
	ctx context.Context, from *os.Root, edits []Edit, disk *scan.Result, entries map[string]vault.Entry,
) []Edit {
	var names []string
	for _, e := range edits {
		if _, scanned := disk.Files[e.Path]; scanned && e.Mode != vault.Absent {
			names = append(names, e.Path)
		}
	}
	b.Scanner.Hash(from, disk, names)
	return slices.DeleteFunc(edits, func(e Edit) bool {
		sum := disk.Files[e.Path].Sum
		moved := e.From != "" && sum == b.Base.Tracked[e.From].OID
		// The vault also has what the repository came with, and a secret may have become known since.
		if e.Mode == vault.Absent || !moved && (!b.Vault.Stored(sum) || b.screen(ctx, from, e.Path, e) != "") {
			return false
		}
		entries[e.Path] = vault.Entry{Mode: e.Mode, OID: sum}
		return true
	})
}
