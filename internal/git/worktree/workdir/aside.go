package workdir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// In the store, each Aside has a folder with what it moved out of the way, under numbers, and a list that says where
// each came from. The list is written ahead of each change, so that another process can undo what a killed one had
// done. A line is a word and a quoted path. The word is the number of something that was moved, or describes what was
// written.
const (
	folderPrefix = "pinned-"
	listName     = "list"
)

// Aside is what has been moved out of a worktree for one pass of the gates.
type Aside struct {
	dir    *Dir
	folder string
	list   *os.File
	// moved says where each entry of the folder came from.
	moved []string
}

// SetAside returns an empty Aside. The caller closes it when nothing more is to be moved.
func (w *Dir) SetAside() (*Aside, error) {
	folder, err := os.MkdirTemp(w.Store, fmt.Sprint(folderPrefix, time.Now().UnixNano(), "-"))
	return &Aside{dir: w, folder: folder}, err
}

// Close closes the list.
func (s *Aside) Close() {
	if s.list != nil {
		s.list.Close()
	}
}

func (s *Aside) note(word, name string) (err error) {
	if s.list == nil {
		s.list, err = os.OpenFile(filepath.Join(s.folder, listName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err == nil {
		_, err = fmt.Fprintf(s.list, "%s %q\n", word, name)
	}
	return err
}

// Move takes a path out of the worktree.
func (s *Aside) Move(name string) error {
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
func (s *Aside) NoteWritten(root *os.Root, written []string) error {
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
func (s *Aside) PutBack(root *os.Root, written []string) error {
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

// readList returns the paths that were moved, by their numbers, and what Salvage wrote at each path.
func readList(dir string) (moved []string, written map[string]string) {
	text, _ := os.ReadFile(filepath.Join(dir, listName)) // without a list, nothing was moved
	written = map[string]string{}
	for line := range strings.Lines(string(text)) {
		word, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, err := strconv.Unquote(quoted)
		if n, notNumber := strconv.Atoi(word); err == nil && notNumber == nil && n <= len(moved) {
			moved = append(moved[:n], name)
		} else if err == nil {
			written[name] = word
		}
	}
	return moved, written
}

// Recover puts back what a killed process had moved out of a worktree, and returns those paths.
func (w *Dir) Recover() (returned []string, err error) {
	for _, aside := range slices.Backward(folders(w.Store)) { // the newest Aside comes back first
		names, failure := recoverFrom(w, aside)
		returned, err = append(returned, names...), errors.Join(err, failure)
	}
	return returned, err
}

func folders(store string) (dirs []string) {
	entries, _ := os.ReadDir(store) // without a store, nothing was checked out
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), folderPrefix) {
			dirs = append(dirs, filepath.Join(store, entry.Name()))
		}
	}
	return dirs
}

func recoverFrom(w *Dir, aside string) (returned []string, err error) {
	root, leave, err := w.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	moved, written := readList(aside)
	inPlace := map[string]bool{} // never moved, or put back already
	for i, name := range slices.Backward(moved) {
		inPlace[name] = !confined.Exists(filepath.Join(aside, strconv.Itoa(i)))
		_ = confined.Remove(root, path.Join(path.Dir(name), confined.MovingName)) // it is a part of what is whole elsewhere
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(written))) {
		if !pathset.Holds(inPlace, name+"/") && describe(root, name) == written[name] {
			_ = root.Remove(name) // a directory with other files stays
		}
	}
	for i, name := range slices.Backward(moved) {
		from := filepath.Join(aside, strconv.Itoa(i))
		if !confined.Exists(from) {
			continue
		}
		failure := clearWay(w, root, name)
		if failure == nil {
			failure = confined.Move(from, filepath.Join(w.Path, name))
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("put %s back from %s: %w", name, from, failure))
		} else {
			returned = append(returned, name)
		}
	}
	if err != nil {
		return returned, err
	}
	return returned, confined.RemoveAll(aside)
}

// clearWay makes the directories above a path, and moves to the store what is in its place or in theirs.
func clearWay(w *Dir, root *os.Root, name string) error {
	for _, place := range slices.Backward(slices.Insert(slices.Collect(pathset.Parents(name)), 0, name)) {
		if info, err := root.Lstat(place); err == nil && (place == name || !info.IsDir()) {
			to := filepath.Join(Displaced(w.Store), rand.Text()[:6], place)
			if err := confined.Move(filepath.Join(w.Path, place), to); err != nil {
				return err
			}
		}
	}
	return confined.MakeDirs(root, path.Dir(name), w.Own)
}

// HoldsAside reports whether a store holds something that a Aside has moved, and that is not back.
func HoldsAside(store string) bool {
	holdsMoved := func(dir string) bool {
		entries, _ := os.ReadDir(dir) // it has just been listed
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != listName })
	}
	return slices.ContainsFunc(folders(store), holdsMoved)
}
