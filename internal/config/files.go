package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"salvage/internal/work"
)

// FileTasks reads the task files that `tasks` names, relative to root or absolute, in the order of their paths.
// Its error has a line for every mistake in every file.
func (o Options) FileTasks(root string) ([]work.Task, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, fmt.Errorf("find the task files: %w", err)
	}
	var errs []error
	files := map[string]string{} // from the path that people see to the one that opens
	for _, pattern := range o.Tasks {
		found, err := findFiles(root, pattern)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", o.Spell("tasks"), err))
		}
		for _, file := range found {
			files[relativeTo(root, file)] = file
		}
	}
	var tasks []work.Task
	owners := map[string]string{}
	for _, shown := range withoutBackground(slices.Sorted(maps.Keys(files))) {
		task, err := o.ReadTask(shown, files[shown])
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if other, taken := owners[task.Name]; taken {
			const clash = "%s and %s are both the task %q, and would share a branch; rename one"
			errs = append(errs, fmt.Errorf(clash, other, shown, task.Name))
		}
		owners[task.Name] = shown
		tasks = append(tasks, task)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return tasks, nil
}

// ReadTask reads one task file, which people know by another path.
func (o Options) ReadTask(shown, file string) (work.Task, error) {
	f, err := os.Open(file)
	if err != nil {
		return work.Task{}, fmt.Errorf("read a task file: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, MaxTaskSize+1))
	if err != nil {
		return work.Task{}, fmt.Errorf("read a task file: %w", err)
	}
	return ParseTask(shown, text, o)
}

// findFiles takes a pattern literally if such a file exists, since names like [bug].md come back through a job matrix.
func findFiles(root, pattern string) ([]string, error) {
	if info, err := os.Stat(under(root, pattern)); err == nil {
		if info.IsDir() {
			return nil, refuse(pattern, "is a directory; write %s", filepath.Join(pattern, "*.md"))
		}
		return []string{under(root, pattern)}, nil
	}
	// The root stays out of the glob, where its own brackets would have a meaning.
	if rest, inside := strings.CutPrefix(pattern, root+"/"); inside {
		pattern = rest
	}
	dir, glob := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
	dir = under(root, dir)
	found, err := doublestar.Glob(os.DirFS(dir), glob, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	for i, name := range found {
		found[i] = filepath.Join(dir, name)
	}
	if takesAnyName := strings.Contains(Stem(glob), "*"); takesAnyName {
		found = slices.DeleteFunc(found, func(file string) bool { return isNeverATask(relativeTo(root, file)) })
	}
	switch {
	case errors.Is(err, doublestar.ErrBadPattern):
		return nil, refuse(pattern, "is neither a file nor a valid glob; close its [ or {")
	case err != nil:
		return nil, refuse(pattern, "cannot be searched: %v", err)
	case len(found) == 0:
		return nil, refuse(pattern, "matches no file in %s; check the spelling, and that the repository is checked out", root)
	}
	return found, nil
}

func under(root, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(root, name)
}

func relativeTo(root, file string) string {
	if relative, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return filepath.ToSlash(file)
}

// Matching keeps the patterns that name a task file.
func Matching(root string, patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		_, err := findFiles(root, pattern)
		return err != nil
	})
}
