// Package aside moves files out of a worktree while the gates run, and puts them back, after a kill too.
package aside

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/workdir"
)

// In the store, each Set has a folder with what it moved out of the way, under numbers, and a list that says where each
// came from. The list is written ahead of each change, so that another process can undo what a killed one had done. A
// line is a word and a quoted path. The word is the number of something that was moved, or describes what was written.
const (
	folderPrefix = "pinned-"
	listName     = "list"
)

// Set is what has been moved out of a worktree for one pass of the gates.
type Set struct {
	dir    *workdir.Dir
	folder string
	list   *os.File
	// moved says where each entry of the folder came from.
	moved []string
}

// New returns an empty Set. The caller closes it when nothing more is to be moved.
func New(dir *workdir.Dir) (*Set, error) {
	folder, err := os.MkdirTemp(dir.Store, fmt.Sprint(folderPrefix, time.Now().UnixNano(), "-"))
	return &Set{dir: dir, folder: folder}, err
}

// Close closes the list.
func (s *Set) Close() {
	if s.list != nil {
		s.list.Close()
	}
}

func (s *Set) note(word, name string) (err error) {
	if s.list == nil {
		s.list, err = os.OpenFile(filepath.Join(s.folder, listName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err == nil {
		_, err = fmt.Fprintf(s.list, "%s %q\n", word, name)
	}
	return err
}

// Move takes a path out of the worktree.
func (s *Set) Move(name string) error {
	number := strconv.Itoa(len(s.moved))
	if err := s.note(number, name); err != nil {
		return err
	}
	err := confined.Move(filepath.Join(s.dir.Path, name), filepath.Join(s.folder, number))
	if confined.Exists(filepath.Join(s.folder, number)) {
		s.moved = append(s.moved, name)
	}
	return err
}

// NoteWritten lists what Salvage has put on the disk, which is all that another process may delete there.
func (s *Set) NoteWritten(root *os.Root, written []string) error {
	if s.dir.Throwaway {
		return nil
	}
	for _, name := range slices.Concat(written, s.moved) {
		if content := describe(root, name); content != "" {
			if err := s.note(content, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// PutBack removes what Salvage has written, and returns all that was moved to its place.
func (s *Set) PutBack(root *os.Root, written []string) error {
	var err error
	for _, name := range slices.Backward(written) {
		_ = root.Remove(name) // it may never have been written
	}
	for i, name := range slices.Backward(s.moved) {
		aside := filepath.Join(s.folder, strconv.Itoa(i))
		failure := errors.Join(confined.MakeDirs(root, path.Dir(name), s.dir.Own), confined.Remove(root, name))
		if failure == nil {
			failure = confined.Move(aside, filepath.Join(s.dir.Path, name))
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("put %s back from %s: %w", name, aside, failure))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(s.folder)
}

// describe identifies what is at a path, or returns "" if there is nothing that Salvage could have written.
func describe(root *os.Root, name string) string {
	info, err := root.Lstat(name)
	mode := vault.Regular
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		return "directory"
	case info.Mode()&fs.ModeSymlink != 0:
		mode = vault.Symlink
	}
	content, _, err := confined.Open(root, name, mode)
	if err != nil {
		return ""
	}
	defer content.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
