package worktree

import (
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// removeAll also removes directories that are read-only, as Go's module cache is.
func removeAll(root *os.Root, name string) error {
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
				for _, child := range namesIn(parent, name) {
					next = append(next, filepath.Join(name, child))
				}
			}
		}
		level = next
	}
	inParallel(workers, len(level), func(i int) { _ = parent.RemoveAll(level[i]) }) // what fails is tried again below
	return removeAll(parent, filepath.Base(dir))
}

// manyFiles is the size of a checkout from which its removal keeps a person waiting.
const manyFiles = 2000

// Discard moves a large checkout into a trash directory, and leaves a process that empties it, also of what an earlier
// one did not get to. A checkout that is small or cannot be moved stays for the caller to remove.
func (t *Tree) Discard(trash string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.seen.Files) < manyFiles || os.MkdirAll(trash, 0o700) != nil || os.Rename(t.Dir, filepath.Join(trash, rand.Text())) != nil {
		return
	}
	remover := exec.Command("/bin/sh", "-c", `rm -rf "$0"/* || { chmod -R u+rwx "$0"; rm -rf "$0"/*; }; rmdir "$0"`, trash)
	remover.Dir, remover.Env, remover.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	if remover.Start() != nil {
		_ = RemoveAll(trash)
		return
	}
	go func() { _ = remover.Wait() }()
}
