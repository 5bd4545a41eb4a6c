package scan

import (
	"maps"
	"path/filepath"
	"time"

	"salvage/internal/git/vault"
)

// The kernel's word that nothing has changed spares a scan of a large directory. It does not cover a write through a
// mapping or through a hard link elsewhere, so it counts only for some time, and never for the last scan.
const (
	manyFiles     = 2000
	mostNoticed   = 20_000
	longestNotice = 10 * time.Minute
)

// notice is the kernel's watch over the directories of the latest scan.
type notice struct {
	events events
	// since is when the latest scan began, if all its directories were watched by then. also is what it was given.
	since time.Time
	also  map[string]vault.Entry
}

// Notice lets later scans give the latest one again while the kernel reports no change.
func (sc *Scanner) Notice() {
	sc.StopNoticing()
	if len(sc.Latest.Files) >= manyFiles {
		sc.notice = &notice{events: newEvents()}
	}
}

// StopNoticing makes every scan read the disk again.
func (sc *Scanner) StopNoticing() {
	if sc.notice != nil {
		sc.notice.events.close()
	}
	sc.notice = nil
}

// scan gives the latest scan if that is still true, or else reads the disk.
func (n *notice) scan(sc *Scanner, known Known, read func() (*Result, error)) (*Result, error) {
	if n.events.none() && time.Since(n.since) < longestNotice && maps.Equal(n.also, known.Also) {
		return sc.Latest, nil
	}
	dirs, began := sc.Latest.Dirs, time.Now()
	watched := len(dirs) <= mostNoticed && n.events.watch(sc.Dir)
	for dir := range dirs {
		watched = watched && n.events.watch(filepath.Join(sc.Dir, dir))
	}
	n.since, n.also = time.Time{}, known.Also
	disk, err := read()
	// A directory that is new was read before it was watched.
	if err == nil && watched && maps.Equal(dirs, disk.Dirs) {
		n.since = began
	}
	return disk, err
}
