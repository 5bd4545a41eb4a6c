package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"salvage/internal/task/checklist"
	"salvage/internal/work"
)

func defaults(t *testing.T, tasks string) Options {
	t.Helper()
	o, err := Parse(Values{"tasks": tasks}, CLI)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func taskIn(t *testing.T, file, text string) work.Task {
	t.Helper()
	task, err := ParseTask(file, []byte(text), defaults(t, ""))
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestASampleOfEachToolsFormat(t *testing.T) {
	for _, c := range []struct {
		glob, name, title string
		parts, boxes      int
	}{
		{"specs/**/*.md", "001-login", "Tasks: Login by e-mail", 3, 5},
		{"openspec/**/*.md", "add-export", "add-export", 2, 3},
		{".kiro/specs/*/*.md", "dark-mode", "dark-mode", 0, 3},
		{"docs/plans/*.md", "retry-uploads", "Plan: Retry uploads", 2, 4},
		{"docs/stories/*.md", "1.2.reset-password", "Story 1.2: Reset a password", 0, 3},
		{"backlog/tasks/*.md", "app-2 - Sort-by-date", "Sort by date: newest first", 0, 2},
	} {
		tasks, err := defaults(t, c.glob).FileTasks("testdata/tools")
		if err != nil || len(tasks) != 1 {
			t.Errorf("%s gives %d tasks, and %v", c.glob, len(tasks), err)
			continue
		}
		task, list := tasks[0], checklist.Read(tasks[0].Prompt)
		if task.Name != c.name || task.Title != c.title || task.Status == checklist.Done ||
			len(list.Parts) != c.parts || len(list.Unticked()) != c.boxes {
			t.Errorf("%s gives %q, %q, %q, with %d parts and %d boxes",
				c.glob, task.Name, task.Title, task.Status, len(list.Parts), len(list.Unticked()))
		}

		raw, _ := os.ReadFile(filepath.Join("testdata/tools", task.File))
		finish := strings.NewReplacer("[ ] ", "[x] ", "[-] ", "[x] ", "Approved", "Ready for Review", "To Do", "Done")
		done := taskIn(t, task.File, finish.Replace(string(raw)))
		if done.Status != checklist.Done || done.Hash != task.Hash {
			t.Errorf("once finished, %s has the status %q, or counts as changed", task.File, done.Status)
		}
	}
}

func TestWhichFilesAreTasksAndWhatTheyAreCalled(t *testing.T) {
	for _, c := range []struct{ files, tasks, want string }{
		{"specs/001-login/tasks.md specs/002-search/tasks.md", "specs/*/tasks.md", "001-login 002-search"},
		{"specs/a/spec.md specs/a/plan.md specs/b/spec.md specs/b/checklists/ux.md", "specs/**/*.md", "a"},
		{"specs/a/spec.md specs/b/spec.md", "specs/*/spec.md", "a b"},
		{"x/a/Tasks.md x/a/design.md x/a/plan.md", "x/a/Tasks.md\nx/a/design.md\nx/a/plan.md", "a"},
		{"work/plan.md work/fix.md", "work/*.md", "fix work"},
		{".salvage/tasks/plan.md .salvage/tasks/design.md .salvage/tasks/readme.md", ".salvage/*/*", "design plan readme"},
		{"TODO.md docs/plan.md", "**/*.md", "TODO plan"},
	} {
		root := t.TempDir()
		for file := range strings.FieldsSeq(c.files) {
			file = filepath.Join(root, file)
			if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte("Do it."), 0o600) != nil {
				t.Fatal("cannot write", file)
			}
		}
		tasks, err := defaults(t, c.tasks).FileTasks(root)
		var names []string
		for _, task := range tasks {
			names = append(names, task.Name)
		}
		if err != nil || !slices.Equal(names, strings.Fields(c.want)) {
			t.Errorf("%q among %s gives %v, %v; want %s", c.tasks, c.files, names, err, c.want)
		}
	}
}

func TestWhatMakesATaskDone(t *testing.T) {
	for _, c := range []struct {
		file, text string
		done       bool
	}{
		{"s.md", "# Story\n\n## Status\n\nDone\n\n## Story\n\nDo it.", true},
		{"s.md", "# Story\r\n\r\n## Goal\r\n\r\nDo it.\r\n\r\n## STATUS\r\n<!-- pick one -->\r\n**Done**", true},
		{"s.md", "# Story\n\nStatus: done\n\n## Story", true},
		{"s.md", "## Status: Done\n\nDo it.", true},
		{"s.md", "# Story\n\n**Epic**: 1\n**Status**: ✅ Complete (2025-03-01)\n", true},
		{"s.md", "# Story\n\n> - **Status:** Done - see the notes\n", true},
		{"s.md", "---\nstatus: Won't Do\n---\nDo it.", true},
		{"s.md", "---\nstatus: To Do\n---\nStatus: Done", false},
		{"s.md", "# Story\n\nStatus: Not done", false},
		{"s.md", "# Story\n\nStatus: Done when the tests pass", false},
		{"s.md", "# Story\n\nStatus: Draft | Review | Done", false},
		{"s.md", "# Bug\n\n```\nStatus: done\n```\n\nIt prints that too early.", false},
		{"s.md", "# Plan\n\n## Parser\n\nStatus: Done\n\n### Status\n\nDone\n\n## Lexer", false},
		{"s.md", "## Status\n\nIt crashes.\n\nDone", false},
		{"s.md", "Write the lexer. We have:\n\n- [x] the parser", false},
		{"specs/a/tasks.md", "- [x] 1. Parser\n- [ ]* 1.1 Optional tests", true},
		{"specs/a/tasks.md", "- [x] 1. Parser\n- [-] 2. Lexer", false},
		{"specs/a/tasks.md", "---\nevery: 7d\n---\n- [x] Update the lock file", false},
		{"openspec/changes/archive/2025-01-01-a/tasks.md", "- [ ] Parser", true},
		{"docs/plans/completed/a.md", "Do it.", true},
		{"packages/archive/tasks/a.md", "Do it.", false},
	} {
		if task := taskIn(t, c.file, c.text); (task.Status == checklist.Done) != c.done {
			t.Errorf("%s with %q has the status %q", c.file, c.text, task.Status)
		}
	}
}

func TestARecordWhoseHashHadTheStatusStillMatches(t *testing.T) {
	const text = "# Story\n\nStatus: Approved\n\nDo it."
	if !taskIn(t, "s.md", text).HasHash(work.Hash(text)) {
		t.Error("the task counts as changed")
	}
}

func TestManyTasksInJSONAreRefusedByName(t *testing.T) {
	const stories = `{"userStories": [{"id": "US-1", "passes": false}, {"id": "US-2", "passes": false}]}`
	for file, text := range map[string]string{
		"prd.json": "\uFEFF" + stories, "prd.txt": stories, "issues.jsonl": "{\"id\": 1}\n{\"id\": 2}\n",
	} {
		_, err := ParseTask(file, []byte(text), defaults(t, ""))
		if err == nil || !strings.HasPrefix(err.Error(), file+": this is a list of tasks in JSON") {
			t.Errorf("%s gives %v", file, err)
		}
	}
	taskIn(t, "bug.md", "This fails to load:\n\n"+stories)
}

func TestEvery(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"7d": 7 * day, "2 Weeks": 14 * day, "1d12h": 36 * time.Hour, "90s": 90 * time.Second,
		"7": 0, "0d": 0, "weekly": 0, "7dogs": 0, "99999999d": 0,
	} {
		task, err := ParseTask("a.md", []byte("---\nevery: "+text+"\n---\nDo it."), defaults(t, ""))
		if task.Every != want || (err == nil) != (want > 0) || err == nil && task.Hash != work.Hash("Do it.") {
			t.Errorf("every: %s gives %s, %v", text, task.Every, err)
		}
	}
}
