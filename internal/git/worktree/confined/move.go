package confined

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// MovingName is what a copy is called until it is whole, and a source while it is being removed.
const MovingName = ".salvage-moving"

// Move renames a file or a directory. Across mounts, as between a container's workspace and its temp folder, it
// copies, and removes the source only once the copy is whole. So after a kill, what is at either path is whole. It
// follows no link below the paths it is given, and is used only while no agent or gate runs.
func Move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	// A directory's entry for its parent changes too, so it must be writable.
	if info, err := os.Lstat(from); err == nil && info.IsDir() && info.Mode()&0o200 == 0 {
		_ = os.Chmod(from, info.Mode()|0o200)
	}
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	part, spent := filepath.Join(filepath.Dir(to), MovingName), filepath.Join(filepath.Dir(from), MovingName)
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return copyEntry(path, part+path[len(from):], entry)
	})
	if err == nil && Exists(part) { // a socket or a device has no copy
		err = os.Rename(part, to)
	}
	if err != nil {
		return errors.Join(err, RemoveAll(part))
	}
	// An overlay file system renames no directory of its lower layers.
	if os.Rename(from, spent) != nil {
		spent = from
	}
	return RemoveAll(spent)
}

func copyEntry(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	// The copy keeps the mode. The source is about to go, and may be opened.
	if info.IsDir() && info.Mode()&0o500 != 0o500 || info.Mode().IsRegular() && info.Mode()&0o400 == 0 {
		_ = os.Chmod(from, 0o700)
	}
	switch {
	case info.IsDir():
		err = os.Mkdir(to, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeNamedPipe != 0:
		err = syscall.Mkfifo(to, uint32(info.Mode().Perm()))
	case info.Mode()&fs.ModeSymlink != 0:
		target, readErr := os.Readlink(from)
		err = errors.Join(readErr, os.Symlink(target, to))
	case info.Mode().IsRegular():
		err = copyContent(from, to, info)
	default:
		return nil
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && err == nil && os.Geteuid() == 0 {
		return os.Lchown(to, int(stat.Uid), int(stat.Gid))
	}
	return err
}

func copyContent(from, to string, info fs.FileInfo) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
