package backlog

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// needFinder finds the tasks that `needs` names. A run may be given one task alone, as a matrix's job is, so it also
// looks at the files beside that one, and at the records.
type needFinder struct {
	Backlog
	tasks []work.Task
	// names gives the name of each task by itself, and by each word for it in lower case.
	names map[string]string
	// folders gives the tasks in the folders that have been read, by those words.
	folders map[string]map[string]work.Task
}

// withNeeds spells the requests' needs as their tasks' names, and gives those tasks together with the requests' own.
// It warns of a name that is no task, and refuses a cycle.
func (b Backlog) withNeeds(requests []plan.Request) ([]work.Task, error) {
	f := &needFinder{Backlog: b, names: map[string]string{}, folders: map[string]map[string]work.Task{}}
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

// wordsFor lists, in lower case, the words by which a need may name a task.
func wordsFor(task work.Task) []string {
	return []string{strings.ToLower(task.Name), strings.ToLower(task.Alias), strings.ToLower(config.TaskName(task.File))}
}

func (f *needFinder) add(task work.Task) string {
	if f.names[task.Name] != task.Name {
		f.tasks = append(f.tasks, task)
	}
	for _, word := range wordsFor(task) {
		f.names[word] = cmp.Or(f.names[word], task.Name)
	}
	f.names[task.Name] = task.Name
	return task.Name
}

// find gives the name of the task that a need in a file stands for, or "". The need may be spelled as a file, as an id
// or as #12.
func (f *needFinder) find(need, from string) string {
	bare := path.Base(need)
	if number, isIssue := strings.CutPrefix(need, "#"); isIssue {
		bare = "issue-" + number
	} else if isFile := strings.ContainsFunc(path.Ext(need), unicode.IsLetter); isFile { // APP-3.1 is not APP-3
		bare = config.TaskName(need)
	}
	for _, name := range []string{need, bare} {
		if known := cmp.Or(f.names[name], f.names[strings.ToLower(name)]); known != "" {
			return known
		}
		if task, found := f.near(from)[strings.ToLower(name)]; found {
			return f.add(task)
		}
		past := f.History.Of(name)
		// Anyone who may push could have written the record, so it may not lead out of the checkout.
		if file := past.Last().File; filepath.IsLocal(file) {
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

// near returns the tasks in the files around another task's, by the words for them. An id is only in the file itself.
func (f *needFinder) near(file string) map[string]work.Task {
	folder := path.Dir(file)
	if f.folders[folder] != nil {
		return f.folders[folder]
	}
	tasks := map[string]work.Task{}
	for _, other := range config.Siblings(f.onDisk(file)) {
		if task, found := f.read(path.Join(folder, other)); found {
			for _, word := range append(wordsFor(task), strings.ToLower(config.Stem(other))) {
				if _, taken := tasks[word]; !taken {
					tasks[word] = task
				}
			}
		}
	}
	f.folders[folder] = tasks
	return tasks
}

// read finds no task in a file with mistakes. The run that is given it says what they are.
func (f *needFinder) read(file string) (work.Task, bool) {
	task, err := f.Tasks.Options.ReadTask(file, f.onDisk(file))
	return f.Tasks.asRecorded(task), err == nil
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
