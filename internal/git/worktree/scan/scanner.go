// Package scan lists a directory as git would see it, without running git there. It never enters `.git` or what is
// ignored, and reads a file only when its content is asked for.
package scan

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// Scanner scans one directory, again and again. It is not safe for concurrent use.
type Scanner struct {
	Dir   string
	Vault *vault.Vault
	// Store is a private directory, whose change time serves as the file system's clock.
	Store string
	// Latest is the latest scan. Its sums spare the next one from reading files that have not changed.
	Latest *Result

	notice *notice
}

// Known is what counts whatever the ignore rules say now: what is tracked, what was there before, and what is Also
// wanted. What was ignored before stays so, or an agent that deletes `.gitignore` would publish `.env`.
type Known struct {
	Tracked, Also map[string]vault.Entry
	Disk          *Result
	// IsByproduct reports whether a file that last changed at some time is to count as ignored.
	IsByproduct func(name string, changed Time) bool
}

// Owner is a user and a group.
type Owner struct{ UID, GID int }

// Scan lists the directory. With force it opens what is closed to its owner, which is only safe once the agent is gone.
func (sc *Scanner) Scan(ctx context.Context, root *os.Root, known Known, force bool) (*Result, error) {
	if sc.notice != nil && !force {
		return sc.notice.scan(sc, known, func() (*Result, error) { return sc.newWalker(root, known).walk(ctx) })
	}
	sc.StopNoticing()
	s := sc.newWalker(root, known)
	s.force = force
	disk, err := s.walk(ctx)
	if err == nil && s.opened {
		return sc.Scan(ctx, root, known, false)
	}
	return disk, err
}

// ScanFor lists the directory, and gives all that is in it to an owner, unless that is nil.
func (sc *Scanner) ScanFor(ctx context.Context, root *os.Root, known Known, owner *Owner) (*Result, error) {
	s := sc.newWalker(root, known)
	s.giveTo = owner
	return s.walk(ctx)
}

// Result is one scan of the worktree. It never includes `.git` or goes into what is ignored.
type Result struct {
	Files map[string]File
	Dirs  map[string]bool
	// Ignored holds the outermost ignored paths.
	Ignored map[string]bool
	// Nested holds the directories that have a `.git` of their own, and Unreadable those that could not be listed.
	Nested     map[string]bool
	Unreadable map[string]bool
	// Pipes holds the named pipes. They are never work, but git would wait for ever on one named `.gitignore`.
	Pipes map[string]bool
	// Newest is the latest change time of any file or directory.
	Newest int64
}

// Clone gives a copy whose files, directories and repositories may be changed.
func (s *Result) Clone() *Result {
	c := *s
	c.Files, c.Dirs, c.Nested = maps.Clone(s.Files), maps.Clone(s.Dirs), map[string]bool{}
	maps.Copy(c.Nested, s.Nested)
	return &c
}

// Blocks reports whether a file could be written at a path only by removing something else.
func (s *Result) Blocks(name string) bool {
	for dir := range pathset.Parents(name) {
		if _, isFile := s.Files[dir]; isFile {
			return true
		}
	}
	return s.Dirs[name]
}

// Time is a moment on the file system's own clock, which runs a little behind the system's.
type Time int64

// Now gives a moment that lies after every change so far and before every later one.
func (sc *Scanner) Now() Time {
	var first, now unix.Stat_t
	// The loop ends with the clock's next tick. If the store cannot be touched, both times stay zero.
	for unix.Chmod(sc.Store, 0o700) == nil && unix.Stat(sc.Store, &now) == nil {
		if first.Ctim.Nano() == 0 {
			first = now
		} else if now.Ctim != first.Ctim {
			break
		}
		_, _ = unix.Poll(nil, 1)
	}
	return Time(now.Ctim.Nano())
}

// ChangeTime gives when a path last changed, if it exists.
func ChangeTime(root *os.Root, name string) (Time, bool) {
	dir, err := confined.OpenDir(root, path.Dir(name))
	if err != nil {
		return 0, false
	}
	defer dir.Close()
	var info unix.Stat_t
	err = unix.Fstatat(int(dir.Fd()), path.Base(name), &info, unix.AT_SYMLINK_NOFOLLOW)
	return Time(info.Ctim.Nano()), err == nil
}

// Ignored asks git which entries the ignore rules cover. Git reads the rules from a private mirror of the
// directories concerned, so it never opens anything that the agent put in the worktree.
func (sc *Scanner) Ignored(ctx context.Context, root *os.Root, entries []Entry) (map[string]bool, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	rules, err := sc.Vault.Scratch()
	if err != nil {
		return nil, err
	}
	defer rules.Remove()
	paths, dirs := make([]string, len(entries)), map[string]bool{".": true}
	for i, entry := range entries {
		paths[i] = entry.Path
		if pathset.AddParents(dirs, entry.Path); entry.IsDir {
			if err := rules.MkdirAll(entry.Path, 0o700); err != nil {
				return nil, err
			}
		}
	}
	for dir := range dirs {
		name := path.Join(dir, ".gitignore")
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileSize {
			continue
		}
		// Like git, go on without rules that cannot be read.
		if err := confined.Copy(root, name, rules.Root, name, vault.Regular, confined.KeepOwner); confined.OutOfRoom(err) {
			return nil, err
		}
	}
	return sc.Vault.Ignored(ctx, rules.Name(), paths)
}

// ignoredInParts asks about fewer entries at a time where the disk has no room for a mirror of them all.
func (sc *Scanner) ignoredInParts(ctx context.Context, root *os.Root, entries []Entry) (map[string]bool, error) {
	all, err := sc.Ignored(ctx, root, entries)
	if !confined.OutOfRoom(err) || len(entries) < 2 {
		return all, err
	}
	all = map[string]bool{}
	for part := range slices.Chunk(entries, (len(entries)+1)/2) {
		some, err := sc.ignoredInParts(ctx, root, part)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, some)
	}
	return all, nil
}

// IsIgnoreFile reports whether a file holds ignore rules.
func IsIgnoreFile(name string) bool { return path.Base(name) == ".gitignore" }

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
