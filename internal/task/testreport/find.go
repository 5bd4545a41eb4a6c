package testreport

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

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
