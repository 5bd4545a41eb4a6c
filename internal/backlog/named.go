package backlog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/config"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// named reads the tasks of a command line whose words name some, and ranks them in the order of those words.
func (t Tasks) named() ([]work.Task, error) {
	words, root := t.Options.Named, t.Vault.Source().Root
	flagged := slices.DeleteFunc(slices.Clone(t.Options.Tasks), func(p string) bool { return slices.Contains(words, p) })
	var files []string
	for _, word := range words {
		file, err := t.fileFor(word, flagged)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	onlyPaths := slices.Equal(files, words)
	if onlyPaths { // they add to the flag's, where names choose among those
		files = append(files, flagged...)
	}
	tasks, err := t.read(t.Dir, files)
	if onlyPaths && (len(flagged) > 0 || t.mayBeAGlob(words)) {
		return tasks, err
	}
	for i, task := range tasks {
		isItsFile := func(file string) bool { return from(t.Dir, file) == from(root, task.File) }
		tasks[i].Priority = -slices.IndexFunc(files, isItsFile)
	}
	return tasks, err
}

func from(dir, file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(dir, file)
}

// fileFor returns the file of the task that a word names, or the word itself if it is a path or a glob. The names are
// those of the flag --tasks or else of the configuration file, and of all that have run.
func (t Tasks) fileFor(word string, flagged []string) (string, error) {
	root := t.Vault.Source().Root
	isFile := len(config.Matching(t.Dir, []string{word})) > 0
	if isFile && strings.ContainsAny(word, "./*") {
		return word, nil
	}
	listed, unread := t.read(t.Dir, flagged)
	if len(flagged) == 0 {
		listed, unread = t.read(root, config.Matching(root, t.Options.FileTasksAside))
	}
	fileOf := t.filesByName(listed)
	name, err := matchName(fileOf, word, "")
	_, absent := os.Stat(from(t.Dir, word))
	switch file := fileOf[name]; {
	case filepath.IsLocal(file) || file != "" && t.Vault.Local():
		return from(root, file), nil
	case absent == nil || strings.ContainsAny(word, "/*") || filepath.Ext(word) == ".md":
		return word, nil // whoever reads it says what is wrong with it
	case unread != nil:
		return "", unread
	case err == nil:
		return "", fault.Refuse("%s has no task file; to go on with it: %s", name, render.CommandLine("continue", name, ""))
	}
	return "", err
}

// mayBeAGlob reports whether some words are a glob, or what a shell makes of tasks/*.md: all such files of their
// folders, in the order of the alphabet. Nobody has chosen that order.
func (t Tasks) mayBeAGlob(words []string) bool {
	counts := map[string]int{}
	for _, word := range words {
		if strings.Contains(word, "*") {
			return true
		}
		counts[filepath.Join(from(t.Dir, filepath.Dir(word)), "*"+filepath.Ext(word))]++
	}
	for pattern, count := range counts {
		if all, _ := filepath.Glob(pattern); count > 1 && len(all) > count {
			return false
		}
	}
	inLocale := func(a, b string) int { return strings.Compare(spell.Squash(a), spell.Squash(b)) }
	return slices.IsSorted(words) || slices.IsSortedFunc(words, inLocale)
}
