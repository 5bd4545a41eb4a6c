package backlog

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// needFinder finds the tasks that `needs` names. A run may be given one task alone, as a matrix's job is, so it also
// looks at the files beside that one, and at the records.
type needFinder struct {
	Backlog
	tasks []work.Task
	// names gives the name of each task by itself, and in lower case.
	names   map[string]string
	folders map[string][]os.DirEntry
}

// withNeeds spells the requests' needs as their tasks' names, and gives those tasks together with the requests' own.
// It warns of a name that is no task, and refuses a cycle.
func (b Backlog) withNeeds(requests []plan.Request) ([]work.Task, error) {
	f := &needFinder{Backlog: b, names: map[string]string{}, folders: map[string][]os.DirEntry{}}
	for _, r := range requests {
		f.add(r.Task)
	}
	for i := 0; i < len(f.tasks); i++ {
		task, needs := f.tasks[i], []string(nil)
		for _, need := range task.Needs {
			if name := f.find(need, task.File); name != "" {
				needs = append(needs, name)
			} else if i < len(requests) && task.Status != "done" {
				b.Console.Warn("%s: needs: there is no task %q, so %s does not wait for it", task.File, need, task.Name)
			}
		}
		f.tasks[i].Needs = needs
	}
	for i := range requests {
		requests[i].Task = f.tasks[i]
	}
	ring := plan.Cycle(f.tasks)
	if ring == nil {
		return f.tasks, nil
	}
	const shown = 10
	var names []string
	for _, task := range ring[:min(len(ring), shown)] {
		names = append(names, task.Name)
	}
	if len(ring) > shown {
		names = append(names, "others, the last of which")
	}
	return nil, fault.Refuse("%s: needs: the tasks wait for each other (%s needs %s); remove one of these needs",
		ring[0].File, strings.Join(names, " needs "), ring[0].Name)
}

func (f *needFinder) add(task work.Task) string {
	folded := strings.ToLower(task.Name)
	f.tasks, f.names[folded] = append(f.tasks, task), cmp.Or(f.names[folded], task.Name)
	f.names[task.Name] = task.Name
	return task.Name
}

// find gives the name of the task that a need in a file stands for, or "". The need may be spelled as a file or as #12.
func (f *needFinder) find(need, from string) string {
	bare := strings.TrimSuffix(path.Base(need), path.Ext(need))
	if number, isIssue := strings.CutPrefix(need, "#"); isIssue {
		bare = "issue-" + number
	}
	for _, name := range []string{need, bare} {
		if known := cmp.Or(f.names[name], f.names[strings.ToLower(name)]); known != "" {
			return known
		}
		past := f.History.Of(name)
		for _, file := range []string{f.beside(from, name), past.Last().File} {
			if task, found := f.read(file); found {
				return f.add(task)
			}
		}
		// A merged task's file is often deleted, and its issue closed.
		for _, r := range slices.Backward(past.Records) {
			if r.Branch != "" {
				return f.add(work.Task{Name: r.Task, Hash: r.Hash})
			}
		}
	}
	return ""
}

func (f *needFinder) onDisk(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(f.Vault.Source().Root, file)
}

// beside gives the file of a task's name in the folder of another task's, or "".
func (f *needFinder) beside(file, name string) string {
	folder := path.Dir(file)
	if _, listed := f.folders[folder]; !listed {
		f.folders[folder], _ = os.ReadDir(f.onDisk(folder)) // the need is then warned of
	}
	for _, entry := range f.folders[folder] {
		if strings.EqualFold(entry.Name(), name+path.Ext(file)) {
			return path.Join(folder, entry.Name())
		}
	}
	return ""
}

// read finds no task in a file with mistakes. The run that is given it says what they are.
func (f *needFinder) read(file string) (work.Task, bool) {
	if !filepath.IsLocal(file) && f.folders[path.Dir(file)] == nil {
		return work.Task{}, false
	}
	task, err := f.Tasks.Options.ReadTask(file, f.onDisk(file))
	return task, err == nil
}

// withParents lists the slugs of some tasks, and of all drafts that theirs stand on or once stood on.
func (b Backlog) withParents(tasks []work.Task) []string {
	slugs := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if name == "" || slugs[work.Slug(name)] {
			return
		}
		slugs[work.Slug(name)] = true
		for _, r := range b.History.Of(name).Records {
			add(r.Parent.Task)
		}
	}
	for _, task := range tasks {
		add(task.Name)
	}
	return slices.Sorted(maps.Keys(slugs))
}
