// Package confined reads and writes files in a directory that an agent controls, while Salvage may be root. It follows
// no link out of that directory, and never waits on a pipe.
package confined

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/git/pathset"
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

// Create writes a file or a link, replacing whatever is in its way, and gives it and any new directories to own.
func Create(root *os.Root, name string, mode vault.Mode, content io.Reader, own Own) error {
	if err := errors.Join(MakeDirs(root, path.Dir(name), own), Remove(root, name)); err != nil {
		return err
	}
	if mode == vault.Symlink {
		to, err := io.ReadAll(content)
		if err := errors.Join(err, root.Symlink(string(to), name)); err != nil {
			return err
		}
		return own(root, name)
	}
	target, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(mode)&fs.ModePerm)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close(), own(root, name))
}

// MakeDirs makes a directory and those above it. A file or a link in the place of one is replaced, and one that is
// closed is opened.
func MakeDirs(root *os.Root, dir string, own Own) error {
	if dir == "." {
		return nil
	}
	if err := MakeDirs(root, path.Dir(dir), own); err != nil {
		return err
	}
	if info, err := root.Lstat(dir); err == nil && info.IsDir() {
		if info.Mode()&0o700 != 0o700 {
			_ = root.Chmod(dir, info.Mode()|0o700) // if it stays closed, writing there fails
		}
		return nil
	}
	if err := errors.Join(root.RemoveAll(dir), root.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	return own(root, dir)
}

// Own gives a new file or directory to whom it must belong.
type Own func(root *os.Root, name string) error

// KeepOwner is for private directories, whose files stay Salvage's.
func KeepOwner(*os.Root, string) error { return nil }

// Copy copies a file or a link from one root to another.
func Copy(from *os.Root, fromName string, to *os.Root, toName string, mode vault.Mode, own Own) error {
	content, size, err := Open(from, fromName, mode)
	if err != nil {
		return err
	}
	defer content.Close()
	return Create(to, toName, mode, io.LimitReader(content, size), own)
}

// OutOfRoom tells a failure of the machine from one that lies in a file.
func OutOfRoom(err error) bool {
	causes := []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// Overwrite writes over the start of a file below a directory, which keeps its owner and its mode. It follows no link
// out of the directory, and never waits for a pipe.
func Overwrite(top, path string, content []byte) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	return errors.Join(err, file.Close())
}

// UnderFile reports whether a file or a link stands where a path needs a directory.
func UnderFile(root *os.Root, name string) bool {
	for dir := range pathset.Parents(name) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}
