package confined

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"salvage/internal/git/vault"
)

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
