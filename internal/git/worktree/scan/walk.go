package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// walker walks the worktree level by level, and asks git only about paths that it does not know.
type walker struct {
	dir   *Scanner
	root  *os.Root
	known Known
	// alsoDirs holds the directories above the known and wanted files that known.Disk lacks.
	alsoDirs map[string]bool
	// opened is set once force has changed a stamp.
	force, opened bool
	// giveTo, unless nil, becomes the owner of all that is listed.
	giveTo *Owner
	// fresh is the change time from which on a file is racy.
	fresh int64

	found   *Result
	unknown []Entry
}

// Entry is a file or a directory.
type Entry struct {
	Path  string
	IsDir bool
	// lacks holds the permissions that the owner needs and does not have.
	lacks fs.FileMode
	// stamp has no mode for a pipe.
	stamp Stamp
}

func (sc *Scanner) newWalker(root *os.Root, known Known) *walker {
	s := &walker{dir: sc, root: root, known: known, fresh: time.Now().UnixNano()}
	s.alsoDirs = map[string]bool{}
	s.found = &Result{
		Files: make(map[string]File, len(s.known.Tracked)), Dirs: make(map[string]bool, len(s.known.Disk.Dirs)),
		Ignored: map[string]bool{}, Nested: map[string]bool{}, Unreadable: map[string]bool{}, Pipes: map[string]bool{},
	}
	for name, entry := range s.known.Also {
		if entry.Mode != vault.Absent {
			pathset.AddParents(s.alsoDirs, name)
		}
	}
	return s
}

func (s *walker) walk(ctx context.Context) (*Result, error) {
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
			if ignored[entry.Path] || !entry.IsDir && s.known.IsByproduct(entry.Path, Time(entry.stamp.Changed)) {
				s.found.Ignored[entry.Path] = true
			} else {
				level = s.admit(entry, level)
			}
		}
		s.unknown = nil
	}
	if s.found.Unreadable["."] {
		return nil, fmt.Errorf("cannot list %s", s.dir.Dir)
	}
	s.dir.Latest = s.found
	return s.found, nil
}

// list reads directories side by side, and returns the known directories in them.
func (s *walker) list(dirs []string) (next []string) {
	var mu sync.Mutex
	confined.InParallel(readers(), len(dirs), func(i int) {
		dir := dirs[i]
		entries, changed, err := s.read(dir)
		_, frozen := pathset.Outermost(s.known.Disk.Ignored, dir+"/")
		mu.Lock()
		defer mu.Unlock()
		s.found.Newest = max(s.found.Newest, changed)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.found.Unreadable[dir] = true
		}
		for _, entry := range entries {
			switch {
			case entry.Path == ".git":
			case strings.HasSuffix(entry.Path, "/.git"):
				s.found.Nested[dir] = true
			case !entry.IsDir && entry.stamp.Mode == vault.Absent:
				s.found.Pipes[entry.Path] = true
			case s.knows(entry):
				next = s.admit(entry, next)
			case frozen || s.known.Disk.Ignored[entry.Path]:
				s.found.Ignored[entry.Path] = true
			default:
				s.unknown = append(s.unknown, entry)
			}
		}
	})
	return next
}

func (s *walker) knows(entry Entry) bool {
	if s.known.Tracked[entry.Path].Mode != vault.Absent {
		return true
	}
	if entry.IsDir {
		return s.known.Disk.Dirs[entry.Path] || s.alsoDirs[entry.Path] || s.known.Also[entry.Path].Mode == vault.Gitlink
	}
	_, was := s.known.Disk.Files[entry.Path]
	_, wanted := s.known.Also[entry.Path]
	return was || wanted
}

func (s *walker) admit(entry Entry, dirs []string) []string {
	if s.force && entry.lacks != 0 && entry.stamp != s.known.Disk.Files[entry.Path].Stamp {
		// What stays closed is listed as left out.
		if info, err := s.root.Lstat(entry.Path); err == nil && s.root.Chmod(entry.Path, info.Mode()|entry.lacks) == nil {
			s.opened = true
		}
	}
	if entry.IsDir {
		s.found.Dirs[entry.Path] = true
		return append(dirs, entry.Path)
	}
	s.found.Newest = max(s.found.Newest, entry.stamp.Changed)
	// Change times advance in ticks: of a few milliseconds, or on some file systems of whole seconds.
	tick := 20 * time.Millisecond
	if entry.stamp.IsCoarse() {
		tick = 2 * time.Second
	}
	f := File{Stamp: entry.stamp, Racy: entry.stamp.Changed > s.fresh-int64(tick)}
	if before := s.dir.Latest.Files[entry.Path]; before.Stamp == f.Stamp && !before.Racy {
		f.Sum = before.Sum
	}
	s.found.Files[entry.Path] = f
	return dirs
}

// read lists one directory and gives its change time. Sockets and devices are passed over, as git does.
func (s *walker) read(dir string) ([]Entry, int64, error) {
	handle, err := confined.OpenDir(s.root, dir)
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
	entries, prefix := make([]Entry, 0, len(names)), dir+"/"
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
		entry := Entry{Path: prefix + name, lacks: 0o400 &^ fs.FileMode(info.Mode)}
		entry.stamp.Stat = vault.Stat{
			Size: info.Size, Modified: info.Mtim.Nano(), Changed: info.Ctim.Nano(),
			Inode: info.Ino, UID: info.Uid, GID: info.Gid,
		}
		switch kind := info.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR:
			entry.IsDir, entry.lacks = true, 0o700&^fs.FileMode(info.Mode)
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
