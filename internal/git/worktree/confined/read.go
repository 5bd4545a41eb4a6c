// Package confined reads and writes files in a directory that an agent controls, while Salvage may be root. It follows
// no link out of that directory, and never waits on a pipe.
package confined

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"salvage/internal/git/vault"
)

// Open gives the bytes of a file, or the target of a link. It never waits on a pipe that took the file's place.
func Open(root *os.Root, name string, mode vault.Mode) (io.ReadCloser, int64, error) {
	if mode == vault.Symlink {
		target, err := root.Readlink(name)
		return io.NopCloser(strings.NewReader(target)), int64(len(target)), err
	}
	content, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := content.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", name)
	}
	if err != nil {
		content.Close()
		return nil, 0, err
	}
	return content, info.Size(), nil
}

// OpenDir opens a directory, and nothing else in its place.
func OpenDir(root *os.Root, dir string) (*os.File, error) {
	return root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// ReadRegular reads up to limit bytes of a file that an agent controls. It follows no link out of the root, and never
// waits for a pipe.
func ReadRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	content, _, err := Open(root, name, vault.Regular)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}

// Names lists a directory. What is no directory or cannot be read has no names.
func Names(root *os.Root, dir string) []string {
	handle, err := OpenDir(root, dir)
	if err != nil {
		return nil
	}
	defer handle.Close()
	names, _ := handle.Readdirnames(-1)
	return names
}

// Exists reports whether there is anything at a path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadIn is ReadRegular in a directory that is not open yet.
func ReadIn(top, path string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return ReadRegular(root, path, limit)
}

// NamesIn is Names in a directory that is not open yet.
func NamesIn(top, dir string) []string {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil
	}
	defer root.Close()
	return Names(root, dir)
}
