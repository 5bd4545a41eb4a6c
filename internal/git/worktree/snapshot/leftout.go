package snapshot

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/work"
)

// Limits on one snapshot. Past them, files are caches or downloads rather than work, and a push would crawl or fail.
const (
	MaxNewFiles  = 10_000
	MaxTotalSize = 1 << 30
)

// ForbiddenName matches what git refuses because some file system would take it for `.git`.
var ForbiddenName = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)`)

// filterEdits moves to left the edits that cannot or should not be published, judging by their paths and sizes.
func (b *Builder) filterEdits(s *Survey, left Reasons) []Edit {
	edits, disk := s.Edits, s.Disk
	// A directory with tracked files is the repository's own, and so is one in which the agent ran `git init`.
	base, nested := b.Base, map[string]bool{}
	for _, dir := range slices.Concat(pathset.Of(base.Disk.Nested), pathset.Of(s.Clones)) {
		dissolved := base.Submodules[dir] && !s.Submodules[dir]
		nested[dir] = !base.TrackedDirs[dir] && !pathset.Holds(s.Linked, dir+"/") && !dissolved
	}
	for dir := range s.Clones {
		if nested[dir] && !pathset.Holds(s.Submodules, dir+"/") && !pathset.Holds(nested, dir) && !base.Disk.Nested[dir] {
			left[dir+"/"] = work.LeftNestedRepo
		}
	}
	for dir := range disk.Unreadable {
		if !base.Disk.Unreadable[dir] {
			left[dir+"/"] = work.LeftUnsupported
		}
	}
	var kept []Edit
	for _, e := range edits {
		tracked := base.Tracks(e.Path)
		submodule, inSubmodule := pathset.Outermost(s.Submodules, e.Path+"/")
		repository, inRepository := pathset.Outermost(nested, e.Path)
		switch {
		case e.Mode == vault.Absent && !tracked && !inSubmodule, inRepository && left[repository+"/"] != "":
		case inSubmodule && !tracked && !base.Disk.Nested[submodule]: // the agent checked it out
			left[submodule+"/"] = work.LeftSubmodule
		case inSubmodule:
			left[e.Path] = work.LeftSubmodule
		case base.isForeign(e.Path):
			left[e.Path] = work.LeftPreExisting
		case inRepository:
			left[e.Path] = work.LeftNestedRepo
		case b.mayPush(e, left):
			kept = append(kept, e)
		}
	}
	return FitSize(base.fitCount(kept, left, b.MaxNewFiles), left)
}

// mayPush reports whether any ref may have an edit, and otherwise adds to left why not.
func (b *Builder) mayPush(e Edit, left Reasons) bool {
	switch {
	case b.Withheld[e.Path] != "":
		left[e.Path] = b.Withheld[e.Path]
	case b.Excluded(e.Path):
		left[b.outermostExcluded(e.Path)] = work.LeftExcluded
	case ForbiddenName.MatchString(e.Path), e.Mode == vault.Symlink && strings.EqualFold(path.Base(e.Path), ".gitmodules"):
		left[e.Path] = work.LeftUnsupported
	case e.Size > scan.MaxFileSize:
		left[e.Path] = work.LeftTooLarge
	default:
		return true
	}
	return false
}

// isForeign reports whether a file was there before Salvage, untracked and in no submodule.
func (l *Base) isForeign(name string) bool {
	return l.Foreign[name] && !l.Tracks(name) && !pathset.Holds(l.Submodules, name)
}

// outermostExcluded lists an excluded directory once rather than file by file.
func (b *Builder) outermostExcluded(name string) string {
	outermost := name
	for dir := range pathset.Parents(name) {
		if b.Excluded(dir) {
			outermost = dir + "/"
		}
	}
	return outermost
}

// fitCount leaves out the bulk of the new files until they are few enough. Tracked and moved files always stay.
func (l *Base) fitCount(edits []Edit, left Reasons, limit int) []Edit {
	isNew := func(e Edit) bool { return !l.Tracks(e.Path) && e.From == "" }
	return l.dropBulk(edits, left, isNew, func(_ []Edit, fresh int) bool { return fresh <= limit })
}

// dropBulk leaves out the place with most of the new files, again and again until the rest fit.
func (l *Base) dropBulk(edits []Edit, left Reasons, isNew func(Edit) bool, fit func([]Edit, int) bool) []Edit {
	for {
		var fresh []string
		for _, e := range edits {
			if isNew(e) {
				fresh = append(fresh, e.Path)
			}
		}
		if fit(edits, len(fresh)) {
			return edits
		}
		pattern := l.bulk(fresh)
		left[pattern] = work.LeftTooMany
		edits = slices.DeleteFunc(edits, func(e Edit) bool { return isNew(e) && Covers(pattern, e.Path) })
	}
}

// bulk finds the narrowest place that holds most of the files: a directory, or files of one extension in one.
func (l *Base) bulk(files []string) string {
	for prefix := ""; ; {
		groups := map[string][]string{}
		for _, name := range files {
			group := "*" + path.Ext(name)
			if child, _, deeper := strings.Cut(name[len(prefix):], "/"); deeper {
				group = child + "/"
			}
			groups[group] = append(groups[group], name)
		}
		bySize := func(a, b string) int { return cmp.Compare(len(groups[a]), len(groups[b])) }
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(groups)), bySize)
		isNew := prefix != "" && !l.Disk.Dirs[strings.TrimSuffix(prefix, "/")]
		switch spread := 2*len(groups[largest]) < len(files); {
		case isNew && (spread || len(groups) == 1 && !strings.HasSuffix(largest, "/")):
			return prefix
		case spread && len(groups[largest]) < MaxNewFiles/100:
			return prefix + "**"
		case !strings.HasSuffix(largest, "/"):
			return prefix + largest
		}
		prefix, files = prefix+largest, groups[largest]
	}
}

// Covers reports whether a left-out entry stands for a file. It is the file, a directory above it, `dir/*.ext` for
// new files of that extension in a directory, or `dir/**` for all new files below it.
func Covers(entry, name string) bool {
	if entry == name {
		return true
	}
	dir, last := path.Split(entry)
	if last == "" || last == "**" {
		return strings.HasPrefix(name, dir)
	}
	nameDir, _ := path.Split(name)
	return nameDir == dir && last == "*"+path.Ext(name)
}

// FitSize leaves out the largest files until the rest can be pushed.
func FitSize(edits []Edit, left Reasons) []Edit {
	var total int64
	for _, e := range edits {
		total += e.weight()
	}
	if total <= MaxTotalSize {
		return edits
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(b.weight(), a.weight()) })
	for ; total > MaxTotalSize; edits = edits[1:] {
		total -= edits[0].Size
		left[edits[0].Path] = work.LeftTooLarge
	}
	return edits
}

// weight is what an edit adds to a push. The remote has most or all of a moved file already.
func (e Edit) weight() int64 {
	if e.From != "" {
		return 0
	}
	return e.Size
}

// IsGroup reports whether an entry stands for many files.
func IsGroup(l work.LeftOut) bool {
	return strings.HasSuffix(l.Path, "/") || l.Reason == work.LeftTooMany
}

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
