package scan

import (
	"os"
	"path"

	"golang.org/x/sys/unix"

	"salvage/internal/git/worktree/confined"
)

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
