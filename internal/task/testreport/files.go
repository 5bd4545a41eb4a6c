package testreport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"

	"github.com/bmatcuk/doublestar/v4"
)

// NoReport is the note for a gate that wrote no file that the globs match.
const NoReport = "no test report was written"

// What is read of one gate's reports.
const (
	maxFiles   = 5000
	fileBytes  = 64 << 20
	totalBytes = 256 << 20
)

// Files are the reports in a checkout as they were before a gate.
type Files struct {
	// root is opened before the gate, which could put something else at its path. It is nil if that failed.
	root   *os.Root
	globs  []string
	before map[string]fs.FileInfo
	// unsure says that the search was cut short, so that a file missing from before may be old all the same.
	unsure bool
	began  time.Time
}

// Watch notes the files in dir that match the globs. The caller must close the result.
func Watch(dir string, globs []string) *Files {
	f := &Files{globs: globs, began: time.Now()}
	if len(globs) > 0 {
		f.root, _ = os.OpenRoot(dir)
	}
	f.before, f.unsure = find(f.root, globs)
	return f
}

// Close releases the checkout.
func (f *Files) Close() {
	if f.root != nil {
		_ = f.root.Close()
	}
}

// Read takes in the reports that were written since Watch, and names those that were not. It passes over in silence
// the ones written since others, unless that is zero: they belong to an earlier gate.
func (r *Results) Read(ctx context.Context, f *Files, others time.Time) {
	if len(f.globs) == 0 {
		return
	}
	after, cut := find(f.root, f.globs)
	if cut {
		r.incomplete("the search for test reports stopped at its limit of %d reports or %d files", maxFiles, maxEntries)
	}
	var stale []string
	written, room := false, int64(totalBytes)
	for _, path := range slices.Sorted(maps.Keys(after)) {
		info := after[path]
		switch {
		case ctx.Err() != nil:
			return
		case f.unchanged(path, info):
			if others.IsZero() || info.ModTime().Before(others) {
				stale = append(stale, path)
			}
			continue
		case info.Size() > fileBytes:
			r.incomplete("the test report %s is over %d MiB and was not read", r.name(path), fileBytes>>20)
		case info.Size() > room:
			r.incomplete("the test reports are over %d MiB together, and some were not read", totalBytes>>20)
		default:
			room -= info.Size()
			r.readFile(f.root, path, info)
		}
		written = true
	}
	switch {
	case len(stale) == 1:
		r.note(fmt.Sprintf("the test report %s is older than the gate and was not read", r.name(stale[0])))
	case len(stale) > 1:
		r.note(fmt.Sprintf("the test report %s and %d more are older than the gate and were not read",
			r.name(stale[0]), len(stale)-1))
	case !written && !cut:
		r.note(NoReport)
	}
}

func (f *Files) unchanged(path string, now fs.FileInfo) bool {
	was := f.before[path]
	if was == nil {
		return f.unsure && now.ModTime().Before(f.began)
	}
	return os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}

func (r *Results) readFile(root *os.Root, path string, info fs.FileInfo) {
	file, err := openRegular(root, path, info)
	if err == nil {
		defer file.Close()
		err = r.readJUnit(io.LimitReader(file, info.Size()))
	}
	switch {
	case errors.Is(err, errNotJUnit):
		r.note(fmt.Sprintf("the test report %s %v", r.name(path), err))
	case err != nil:
		r.incomplete("the test report %s %v", r.name(path), err)
	}
}

// openRegular opens a file that was found as a regular one.
func openRegular(root *os.Root, path string, info fs.FileInfo) (io.ReadCloser, error) {
	if !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	file, _, err := confined.Open(root, path, vault.Regular)
	if err != nil {
		return nil, errors.New("could not be opened")
	}
	return file, nil
}

// maxEntries bounds how many directory entries one search looks at.
const maxEntries = 1_000_000

// unsearched are large folders of other people's files. A glob enters one only by naming it before any wildcard.
var unsearched = []string{".git", "node_modules", ".venv", "venv"}

// find lists what the globs match, folders aside, and reports whether a limit cut the search short.
func find(root *os.Root, globs []string) (found map[string]fs.FileInfo, cut bool) {
	if root == nil {
		return nil, false
	}
	found = map[string]fs.FileInfo{}
	t := &tree{root: root, room: maxEntries}
	for _, glob := range globs {
		_ = doublestar.GlobWalk(t, path.Clean(glob), func(name string, _ fs.DirEntry) error {
			info, err := root.Lstat(name)
			switch {
			case err != nil || info.IsDir() || found[name] != nil:
			case len(found) == maxFiles:
				cut = true
				return fs.SkipAll
			default:
				found[name] = info
			}
			return nil
		}, doublestar.WithNoFollow())
	}
	return found, cut || t.room < 0
}

// tree is a checkout as a glob sees it. Unlike os.Root's own file system, it never opens a pipe.
type tree struct {
	root *os.Root
	room int
	// listed is the last folder read, which a glob with ** asks for twice.
	listed  string
	entries []fs.DirEntry
}

func (t *tree) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (t *tree) Stat(name string) (fs.FileInfo, error) { return t.root.Stat(name) }

func (t *tree) Lstat(name string) (fs.FileInfo, error) { return t.root.Lstat(name) }

func (t *tree) ReadLink(name string) (string, error) { return t.root.Readlink(name) }

func (t *tree) ReadDir(name string) ([]fs.DirEntry, error) {
	if name == t.listed {
		return t.entries, nil
	}
	dir, err := t.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	var entries []fs.DirEntry
	for t.room >= 0 {
		batch, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		t.room -= len(batch)
		entries = append(entries, batch...)
	}
	t.listed = name
	t.entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(unsearched, e.Name()) })
	return t.entries, nil
}
