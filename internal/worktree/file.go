package worktree

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"salvage/internal/vault"
)

// maxFileSize is the largest file that GitHub accepts. Larger ones are never read.
const maxFileSize = 100 << 20

// stamp is what the file system says of a file. The change time is part of it because no program can set it back.
type stamp struct {
	Mode vault.Mode
	vault.Stat
}

// isCoarse reports whether a stamp seems to be from a file system that keeps whole seconds.
func (s stamp) isCoarse() bool { return s.Changed%int64(time.Second) == 0 }

// file is a regular file or a symbolic link.
type file struct {
	Stamp stamp
	// Sum is the object id of the bytes on disk, with no conversion. It is empty until somebody needs it.
	Sum string
	// Racy is set when the file was so new that it could change again without a new stamp.
	Racy bool
}

func (f file) same(other file) bool { return f.Sum == other.Sum && f.Stamp.Mode == other.Stamp.Mode }

func (f file) is(entry vault.Entry) bool { return f.Sum == entry.OID && f.Stamp.Mode == entry.Mode }

// open gives the bytes of a file, or the target of a link. It never waits on a pipe that took the file's place.
func open(root *os.Root, name string, mode vault.Mode) (io.ReadCloser, int64, error) {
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

func openDir(root *os.Root, dir string) (*os.File, error) {
	return root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// ReadRegular reads up to limit bytes of a file that an agent controls. It follows no link out of the root, and never
// waits for a pipe.
func ReadRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	content, _, err := open(root, name, vault.Regular)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// unread begins the sum of a file that was not read.
const unread = "unread"

// sum hashes a file. One that is too large or unreadable is known by its stamp instead.
func (w *workdir) sum(root *os.Root, name string, s stamp) string {
	byStamp := fmt.Sprintf("%s-%d-%d", unread, s.Size, s.Modified)
	if s.Size > maxFileSize {
		return byStamp
	}
	content, size, err := open(root, name, s.Mode)
	if err != nil {
		return byStamp
	}
	defer content.Close()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	hash := w.Vault.BlobHash(size)
	if _, err := io.CopyBuffer(hash, io.LimitReader(content, size), buffer[:]); err != nil {
		return byStamp
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// hash fills in the sums of the named files, where the scan has them.
func (w *workdir) hash(root *os.Root, disk *scanResult, names []string) {
	sums := make([]string, len(names))
	inParallel(readers(), len(names), func(i int) {
		if f, present := disk.Files[names[i]]; present && f.Sum == "" {
			sums[i] = w.sum(root, names[i], f.Stamp)
		}
	})
	for i, name := range names {
		if f := disk.Files[name]; sums[i] != "" {
			f.Sum = sums[i]
			disk.Files[name] = f
		}
	}
}

func (w *workdir) hashAll(root *os.Root, disk *scanResult) {
	var names []string
	for name, f := range disk.Files {
		if f.Sum == "" {
			names = append(names, name)
		}
	}
	w.hash(root, disk, names)
}

// create writes a file or a link, replacing whatever is in its way, and gives it and any new directories to own.
func create(root *os.Root, name string, mode vault.Mode, content io.Reader, own owner) error {
	if err := errors.Join(makeDirs(root, path.Dir(name), own), removeAll(root, name)); err != nil {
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

// makeDirs makes a directory and those above it. A file or a link in the place of one is replaced, and one that is
// closed is opened.
func makeDirs(root *os.Root, dir string, own owner) error {
	if dir == "." {
		return nil
	}
	if err := makeDirs(root, path.Dir(dir), own); err != nil {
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

// owner gives a new file or directory to whom it must belong.
type owner func(root *os.Root, name string) error

// keepOwner is for private directories, whose files stay Salvage's.
func keepOwner(*os.Root, string) error { return nil }

// copyFile copies a file or a link from one root to another.
func copyFile(from *os.Root, fromName string, to *os.Root, toName string, mode vault.Mode, own owner) error {
	content, size, err := open(from, fromName, mode)
	if err != nil {
		return err
	}
	defer content.Close()
	return create(to, toName, mode, io.LimitReader(content, size), own)
}

// parents yields the directories above a path, nearest first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for cut := strings.LastIndexByte(name, '/'); cut > 0 && yield(name[:cut]); {
			cut = strings.LastIndexByte(name[:cut], '/')
		}
	}
}

// addParents adds the directories above a path to a set, in which each directory comes with those above it.
func addParents(dirs map[string]bool, name string) {
	for dir := range parents(name) {
		if dirs[dir] {
			return
		}
		dirs[dir] = true
	}
}

// within finds the outermost directory of a set that holds a path.
func within(dirs map[string]bool, name string) (dir string, found bool) {
	if len(dirs) == 0 {
		return "", false
	}
	for parent := range parents(name) {
		if dirs[parent] {
			dir, found = parent, true
		}
	}
	return dir, found
}

func isWithin(dirs map[string]bool, name string) bool {
	_, found := within(dirs, name)
	return found
}

func keys[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }
