package aside

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/workdir"
)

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
func Recover(w *workdir.Dir) (returned []string, err error) {
	for _, aside := range slices.Backward(folders(w.Store)) { // the newest Set comes back first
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

func recoverFrom(w *workdir.Dir, aside string) (returned []string, err error) {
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
func clearWay(w *workdir.Dir, root *os.Root, name string) error {
	for _, place := range slices.Backward(slices.Insert(slices.Collect(pathset.Parents(name)), 0, name)) {
		if info, err := root.Lstat(place); err == nil && (place == name || !info.IsDir()) {
			to := filepath.Join(workdir.Displaced(w.Store), rand.Text()[:6], place)
			if err := confined.Move(filepath.Join(w.Path, place), to); err != nil {
				return err
			}
		}
	}
	return confined.MakeDirs(root, path.Dir(name), w.Own)
}

// Pending reports whether a store holds something that a Set has moved, and that is not back.
func Pending(store string) bool {
	holdsMoved := func(dir string) bool {
		entries, _ := os.ReadDir(dir) // it has just been listed
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != listName })
	}
	return slices.ContainsFunc(folders(store), holdsMoved)
}
