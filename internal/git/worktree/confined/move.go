package confined

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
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

// Remove also removes directories that are read-only, as Go's module cache is.
func Remove(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // what stays closed fails the removal below
		}
		return nil
	})
	return root.RemoveAll(name)
}

// RemoveAll removes a directory that agents or gates have written to.
func RemoveAll(dir string) error {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	return Remove(parent, filepath.Base(dir))
}

// Discard moves directories into a trash directory, and leaves a process that empties it, also of what an earlier one
// did not get to. One that cannot be moved stays for the caller to remove.
func Discard(trash string, dirs ...string) {
	if len(dirs) == 0 || os.MkdirAll(trash, 0o700) != nil {
		return
	}
	for _, dir := range dirs {
		_ = os.Rename(dir, filepath.Join(trash, rand.Text()))
	}
	remover := exec.Command("/bin/sh", "-c", `rm -rf "$0"/* || { chmod -R u+rwx "$0"; rm -rf "$0"/*; }; rmdir "$0"`, trash)
	remover.Dir, remover.Env, remover.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	if remover.Start() != nil {
		_ = RemoveAll(trash)
		return
	}
	go func() { _ = remover.Wait() }()
}

// InParallel does a number of things side by side.
func InParallel(workers, count int, do func(i int)) {
	var group sync.WaitGroup
	var taken atomic.Int64
	for range min(workers, count) {
		group.Go(func() {
			for i := taken.Add(1); i <= int64(count); i = taken.Add(1) {
				do(int(i - 1))
			}
		})
	}
	group.Wait()
}
