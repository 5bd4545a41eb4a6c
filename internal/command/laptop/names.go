// Package laptop holds the commands with which a person goes through a night's work in their own repository: status,
// show, continue, merge and clean. Each is a function over what it needs, which cli builds.
package laptop

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// find gives the tasks that a person named, without repeats: by name, slug, branch or file.
func find(ctx context.Context, b backlog.Backlog, typed ...string) ([]work.Task, error) {
	files, err := b.Tasks.Files()
	if err != nil {
		return nil, err
	}
	known, byName := map[string]string{}, map[string]work.Task{}
	for _, h := range b.History.All() {
		if last := h.Last(); last.Task != "" {
			known[last.Task] = last.File
		}
	}
	for _, task := range files {
		known[task.Name], byName[task.Name] = task.File, task
	}
	var tasks []work.Task
	for _, word := range typed {
		file, _ := filepath.Rel(b.Tasks.Vault.Source().Root, filepath.Join(b.Tasks.Dir, word)) // both are absolute
		name, err := match(known, word, file)
		if err != nil {
			return nil, err
		}
		task, listed := byName[name]
		if !listed {
			task, err = ofRecord(ctx, b, name)
			if err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(tasks, func(t work.Task) bool { return t.Name == name }) {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// match picks a name out of those that are known, each with its file. File is the word as a path from the root.
func match(known map[string]string, word, file string) (string, error) {
	if _, exact := known[word]; exact {
		return word, nil
	}
	names := slices.Sorted(maps.Keys(known))
	for _, name := range names {
		if work.Slug(name) == strings.TrimPrefix(word, work.BranchPrefix) || known[name] != "" && known[name] == file {
			return name, nil
		}
	}
	if len(names) == 0 {
		return "", fault.Refuse("there is no task %q: no task file is configured, and nothing has run in this "+
			"repository; for work that went to GitHub, add --repo OWNER/NAME", word)
	}
	if meant := nearest(names, word); meant != "" {
		return "", fault.Refuse("there is no task %q; did you mean %q?", word, meant)
	}
	return "", fault.Refuse("there is no task %q; the tasks are %s", word, spell.Few(names))
}

func nearest(names []string, word string) string {
	word = strings.ToLower(strings.TrimSuffix(filepath.Base(word), ".md"))
	for edits := range min(2, len(word)/3) + 1 {
		for _, name := range names {
			if spell.Within(word, strings.ToLower(name), edits) {
				return name
			}
		}
	}
	partly := slices.DeleteFunc(slices.Clone(names), func(n string) bool {
		return !strings.Contains(strings.ToLower(n), word)
	})
	if len(partly) != 1 {
		return ""
	}
	return partly[0]
}

// ofRecord gives a task that the options do not list. Its file is read from the disk, as its run read it.
func ofRecord(ctx context.Context, b backlog.Backlog, name string) (work.Task, error) {
	record, tasks := b.History.Of(name).Last(), b.Tasks
	// On GitHub, anyone who may push could have written the record.
	if file := record.File; filepath.IsLocal(file) || file != "" && tasks.Vault.Local() {
		if !filepath.IsAbs(file) {
			file = filepath.Join(tasks.Vault.Source().Root, file)
		}
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			tasks.Options.Tasks = []string{file}
			read, err := tasks.Files()
			if err != nil {
				return work.Task{}, err
			}
			read[0].Issue = cmp.Or(read[0].Issue, record.Issue)
			return read[0], nil
		}
	}
	return tasks.OfRecord(ctx, record)
}
