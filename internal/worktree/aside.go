package worktree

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

	"salvage/internal/vault"
	"salvage/internal/worktree/confined"
	"salvage/internal/worktree/pathset"
)

// In the store, each Pin has a directory with what it moved out of the way, under numbers, and a list that says where
// each came from. What could not go back to its place, or had to make room for something that did, is in another.
const (
	pinnedPrefix = "pinned-"
	listName     = "list"
	displacedDir = "displaced"
)

// asideList is written ahead of each change, so that another process can undo what a killed one had done. A line is a
// word and a quoted path. The word is the number of something that was moved, or describes what Pin wrote there.
type asideList struct {
	dir  string
	list *os.File
}

func (l *asideList) add(word, name string) (err error) {
	if l.list == nil {
		l.list, err = os.OpenFile(filepath.Join(l.dir, listName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err == nil {
		_, err = fmt.Fprintf(l.list, "%s %q\n", word, name)
	}
	return err
}

func (l *asideList) close() {
	if l.list != nil {
		l.list.Close()
		l.list = nil
	}
}

// describe identifies what is at a path, or gives "" if there is nothing that Pin could have written.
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

// readAsideList gives the paths that were moved, by their numbers, and what Pin wrote at each path.
func readAsideList(dir string) (moved []string, written map[string]string) {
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

// Unpin puts back what a process that was killed had moved out of a worktree for the gates, and gives those paths.
// Later steps of the job may have worked there since, so it deletes only what is still as Salvage wrote it. Anything
// else that is in the way goes to the store.
func Unpin(dir, store string) (returned []string, err error) {
	for _, aside := range pinnedDirs(store) {
		names, failure := unpinFrom(&workdir{Config: Config{Dir: dir, Store: store}}, aside)
		returned, err = append(returned, names...), errors.Join(err, failure)
	}
	return returned, err
}

func pinnedDirs(store string) (dirs []string) {
	entries, _ := os.ReadDir(store) // without a store, nothing was checked out
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), pinnedPrefix) {
			dirs = append(dirs, filepath.Join(store, entry.Name()))
		}
	}
	return dirs
}

func unpinFrom(w *workdir, aside string) (returned []string, err error) {
	root, leave, err := w.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	moved, written := readAsideList(aside)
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
		failure := w.clearWay(root, name)
		if failure == nil {
			failure = confined.Move(from, filepath.Join(w.Dir, name))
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
func (w *workdir) clearWay(root *os.Root, name string) error {
	for _, place := range slices.Backward(slices.Insert(slices.Collect(pathset.Parents(name)), 0, name)) {
		if info, err := root.Lstat(place); err == nil && (place == name || !info.IsDir()) {
			to := filepath.Join(w.Store, displacedDir, rand.Text()[:6], place)
			if err := confined.Move(filepath.Join(w.Dir, place), to); err != nil {
				return err
			}
		}
	}
	return confined.MakeDirs(root, path.Dir(name), w.own)
}

// SetAside reports whether a store holds something that was taken out of its worktree and is not back there.
func SetAside(store string) bool {
	holdsMoved := func(dir string) bool {
		entries, _ := os.ReadDir(dir) // it has just been listed
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != listName })
	}
	return slices.ContainsFunc(pinnedDirs(store), holdsMoved) ||
		Displaced(store) != "" || confined.Exists(filepath.Join(store, foundName))
}

// Displaced gives the directory of what could not stay in a worktree or go back there, or "" if there is nothing.
func Displaced(store string) string {
	if dir := filepath.Join(store, displacedDir); confined.Exists(dir) {
		return dir
	}
	return ""
}
