package worktree

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sort"

	"salvage/internal/vault"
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

func roomFor(edits []edit) vault.Room {
	need, dirs := vault.Room{Bytes: spareBytes, Files: spareFiles}, map[string]bool{}
	paths := int64(0)
	for _, e := range edits {
		if e.mode != vault.Absent {
			addParents(dirs, e.path)
			need.Bytes, paths = need.Bytes+2*e.size, paths+1
		}
	}
	paths += int64(len(dirs))
	return vault.Room{Bytes: need.Bytes + paths*bytesPerPath, Files: need.Files + paths*filesPerPath}
}

// fitRoom leaves out what the disk has no room to store: the bulk of the new files if they are too many, and then the
// largest. Files that the vault has already need no room, and go straight into entries, so that a full disk takes
// nothing from what the last backup had.
func (b *Baseline) fitRoom(
	from *os.Root, edits []edit, disk *scanResult, left reasons, entries map[string]vault.Entry,
) []edit {
	room := b.dir.Vault.Room()
	if room.Holds(roomFor(edits)) {
		return edits
	}
	edits = b.takeStored(from, edits, disk, entries)
	isNew := func(e edit) bool { return e.mode != vault.Absent && !b.state.tracks(e.path) }
	for {
		need, fresh := roomFor(edits), []string(nil)
		for _, e := range edits {
			if isNew(e) {
				fresh = append(fresh, e.path)
			}
		}
		// Beside this few files, it is their size that counts.
		if len(fresh) < 2 || need.Files <= room.Files && need.Files*block <= room.Bytes/2 {
			break
		}
		pattern := b.state.bulk(fresh)
		left[pattern] = work.LeftTooMany
		edits = slices.DeleteFunc(edits, func(e edit) bool { return isNew(e) && covers(pattern, e.path) })
	}
	slices.SortStableFunc(edits, func(x, y edit) int { return cmp.Compare(x.size, y.size) })
	fit := sort.Search(len(edits), func(i int) bool { return !room.Holds(roomFor(edits[:i+1])) })
	return append(edits[:fit], slices.DeleteFunc(edits[fit:], func(e edit) bool {
		if e.mode != vault.Absent {
			left[e.path] = work.LeftTooLarge
		}
		return e.mode != vault.Absent
	})...)
}

// takeStored moves to entries the files whose content an earlier snapshot has stored, or that were moved unchanged.
func (b *Baseline) takeStored(from *os.Root, edits []edit, disk *scanResult, entries map[string]vault.Entry) []edit {
	var names []string
	for _, e := range edits {
		if _, scanned := disk.Files[e.path]; scanned && e.mode != vault.Absent {
			names = append(names, e.path)
		}
	}
	b.dir.hash(from, disk, names)
	return slices.DeleteFunc(edits, func(e edit) bool {
		sum := disk.Files[e.path].Sum
		moved := e.from != "" && sum == b.state.Tracked[e.from].OID
		if e.mode == vault.Absent || !moved && !b.dir.Vault.Stored(sum) || b.state.Private[sum] {
			return false
		}
		// The vault also has what the repository came with, and a secret may have become known since.
		if secret, err := b.dir.holdsSecret(from, e); !moved && (err != nil || secret) {
			return false
		}
		entries[e.path] = vault.Entry{Mode: e.mode, OID: sum}
		return true
	})
}

// roomForExtras is how much of what was left out the disk can hold: in the vault, in the bundle, and with as much to
// spare for the work's own push.
func (w *workdir) roomForExtras() int64 { return min(maxExtras, w.Vault.Room().Bytes/3) }

// ignoredInParts asks about fewer entries at a time where the disk has no room for a mirror of them all.
func (w *workdir) ignoredInParts(ctx context.Context, root *os.Root, entries []dirEntry) (map[string]bool, error) {
	all, err := w.ignored(ctx, root, entries)
	if !outOfRoom(err) || len(entries) < 2 {
		return all, err
	}
	all = map[string]bool{}
	for part := range slices.Chunk(entries, (len(entries)+1)/2) {
		some, err := w.ignoredInParts(ctx, root, part)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, some)
	}
	return all, nil
}
