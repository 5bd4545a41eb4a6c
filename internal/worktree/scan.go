package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"salvage/internal/vault"
)

// scanResult is one scan of the worktree. It never includes `.git` or goes into what is ignored.
type scanResult struct {
	Files map[string]file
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

// clone gives a copy whose files, directories and repositories may be changed.
func (s *scanResult) clone() *scanResult {
	c := *s
	c.Files, c.Dirs, c.Nested = maps.Clone(s.Files), maps.Clone(s.Dirs), map[string]bool{}
	maps.Copy(c.Nested, s.Nested)
	return &c
}

// scanner walks the worktree level by level, and asks git only about paths that it does not know.
type scanner struct {
	dir  *workdir
	root *os.Root
	// known is what counts whatever the ignore rules say now: what is tracked, and what was there before. What was
	// ignored before stays so, or an agent that deletes `.gitignore` would publish `.env`.
	known *diskState
	also  map[string]vault.Entry
	// alsoDirs holds the directories above the known and wanted files that known.Disk lacks.
	alsoDirs map[string]bool
	// force opens the directories and files that are closed to their owner, which is only safe once the agent is gone.
	// Git records no such mode. opened is set once that has changed a stamp.
	force, opened bool
	// giveTo, unless nil, becomes the owner of all that is listed.
	giveTo *Owner
	// fresh is the change time from which on a file is racy.
	fresh int64

	found   *scanResult
	unknown []dirEntry
}

type dirEntry struct {
	path  string
	isDir bool
	// lacks holds the permissions that the owner needs and does not have.
	lacks fs.FileMode
	// stamp has no mode for a pipe.
	stamp stamp
}

// scan lists the worktree. Paths that the target changes are listed even if they are ignored.
func (w *workdir) scan(ctx context.Context, root *os.Root, to target, force bool) (*scanResult, error) {
	s := w.newScanner(root, to)
	s.force = force
	disk, err := s.walk(ctx)
	if err == nil && s.opened {
		return w.scan(ctx, root, to, false)
	}
	return disk, err
}

func (w *workdir) newScanner(root *os.Root, to target) *scanner {
	s := &scanner{dir: w, root: root, known: to.base, also: to.changed, fresh: time.Now().UnixNano()}
	s.alsoDirs = map[string]bool{}
	s.found = &scanResult{
		Files: make(map[string]file, len(s.known.Tracked)), Dirs: make(map[string]bool, len(s.known.Disk.Dirs)),
		Ignored: map[string]bool{}, Nested: map[string]bool{}, Unreadable: map[string]bool{}, Pipes: map[string]bool{},
	}
	for name, entry := range s.also {
		if entry.Mode != vault.Absent {
			addParents(s.alsoDirs, name)
		}
	}
	return s
}

func (s *scanner) walk(ctx context.Context) (*scanResult, error) {
	for level := []string{"."}; len(level) > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		level = s.list(level)
		if len(level) > 0 {
			continue
		}
		ignored, err := s.dir.ignoredInParts(ctx, s.root, s.unknown)
		if err != nil {
			return nil, err
		}
		for _, entry := range s.unknown {
			if ignored[entry.path] || s.known.isByproduct(entry) {
				s.found.Ignored[entry.path] = true
			} else {
				level = s.admit(entry, level)
			}
		}
		s.unknown = nil
	}
	if s.found.Unreadable["."] {
		return nil, fmt.Errorf("cannot list %s", s.dir.Dir)
	}
	s.dir.latest = s.found
	return s.found, nil
}

// list reads directories side by side, and returns the known directories in them.
func (s *scanner) list(dirs []string) (next []string) {
	var mu sync.Mutex
	inParallel(readers(), len(dirs), func(i int) {
		dir := dirs[i]
		entries, changed, err := s.read(dir)
		_, frozen := within(s.known.Disk.Ignored, dir+"/")
		mu.Lock()
		defer mu.Unlock()
		s.found.Newest = max(s.found.Newest, changed)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.found.Unreadable[dir] = true
		}
		for _, entry := range entries {
			switch {
			case entry.path == ".git":
			case strings.HasSuffix(entry.path, "/.git"):
				s.found.Nested[dir] = true
			case !entry.isDir && entry.stamp.Mode == vault.Absent:
				s.found.Pipes[entry.path] = true
			case s.knows(entry):
				next = s.admit(entry, next)
			case frozen || s.known.Disk.Ignored[entry.path]:
				s.found.Ignored[entry.path] = true
			default:
				s.unknown = append(s.unknown, entry)
			}
		}
	})
	return next
}

func (s *scanner) knows(entry dirEntry) bool {
	if s.known.tracks(entry.path) {
		return true
	}
	if entry.isDir {
		return s.known.Disk.Dirs[entry.path] || s.alsoDirs[entry.path] || s.also[entry.path].Mode == vault.Gitlink
	}
	_, was := s.known.Disk.Files[entry.path]
	_, wanted := s.also[entry.path]
	return was || wanted
}

func (s *scanner) admit(entry dirEntry, dirs []string) []string {
	if s.force && entry.lacks != 0 && entry.stamp != s.known.Disk.Files[entry.path].Stamp {
		// What stays closed is listed as left out.
		if info, err := s.root.Lstat(entry.path); err == nil && s.root.Chmod(entry.path, info.Mode()|entry.lacks) == nil {
			s.opened = true
		}
	}
	if entry.isDir {
		s.found.Dirs[entry.path] = true
		return append(dirs, entry.path)
	}
	s.found.Newest = max(s.found.Newest, entry.stamp.Changed)
	// Change times advance in ticks: of a few milliseconds, or on some file systems of whole seconds.
	tick := 20 * time.Millisecond
	if entry.stamp.isCoarse() {
		tick = 2 * time.Second
	}
	f := file{Stamp: entry.stamp, Racy: entry.stamp.Changed > s.fresh-int64(tick)}
	if before := s.dir.latest.Files[entry.path]; before.Stamp == f.Stamp && !before.Racy {
		f.Sum = before.Sum
	}
	s.found.Files[entry.path] = f
	return dirs
}

// read lists one directory and gives its change time. Sockets and devices are passed over, as git does.
func (s *scanner) read(dir string) ([]dirEntry, int64, error) {
	handle, err := openDir(s.root, dir)
	if err != nil {
		return nil, 0, err
	}
	defer handle.Close()
	var info unix.Stat_t
	fd := int(handle.Fd())
	if err := unix.Fstat(fd, &info); err != nil {
		return nil, 0, err
	}
	changed := info.Ctim.Nano()
	names, err := handle.Readdirnames(-1)
	entries, prefix := make([]dirEntry, 0, len(names)), dir+"/"
	if dir == "." {
		prefix = ""
	}
	for _, name := range names {
		if s.giveTo != nil {
			if err := unix.Fchownat(fd, name, s.giveTo.UID, s.giveTo.GID, unix.AT_SYMLINK_NOFOLLOW); err != nil {
				return nil, changed, err
			}
		}
		if err := unix.Fstatat(fd, name, &info, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, changed, err
		}
		entry := dirEntry{path: prefix + name, lacks: 0o400 &^ fs.FileMode(info.Mode)}
		entry.stamp.Stat = vault.Stat{
			Size: info.Size, Modified: info.Mtim.Nano(), Changed: info.Ctim.Nano(),
			Inode: info.Ino, UID: info.Uid, GID: info.Gid,
		}
		switch kind := info.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR:
			entry.isDir, entry.lacks = true, 0o700&^fs.FileMode(info.Mode)
		case kind == unix.S_IFLNK:
			entry.stamp.Mode = vault.Symlink
		case kind == unix.S_IFIFO:
		case kind != unix.S_IFREG:
			continue
		case info.Mode&0o100 != 0:
			entry.stamp.Mode = vault.Executable
		default:
			entry.stamp.Mode = vault.Regular
		}
		entries = append(entries, entry)
	}
	return entries, changed, err
}
