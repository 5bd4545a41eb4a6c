package confined

import (
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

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
	// Unlinking mostly waits for the disk, so several directories go side by side.
	const workers = 16
	level := []string{filepath.Base(dir)}
	for len(level) > 0 && len(level) < 4*workers {
		var next []string
		for _, name := range level {
			if info, err := parent.Lstat(name); err == nil && info.IsDir() {
				for _, child := range Names(parent, name) {
					next = append(next, filepath.Join(name, child))
				}
			}
		}
		level = next
	}
	InParallel(workers, len(level), func(i int) { _ = parent.RemoveAll(level[i]) }) // what fails is tried again below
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
