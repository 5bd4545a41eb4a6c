package backlog

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/machine/workspace"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Find returns the tasks that a person has named on the command line, without repeats: by name, slug, branch or file.
func (b Backlog) Find(ctx context.Context, typed ...string) ([]work.Task, error) {
	files, err := b.Tasks.Files()
	if err != nil {
		return nil, err
	}
	fileOf := b.Tasks.filesByName(files)
	var tasks []work.Task
	for _, word := range typed {
		asFile, _ := filepath.Rel(b.Vault.Source().Root, filepath.Join(b.Tasks.Dir, word)) // both are absolute
		name, err := matchName(fileOf, word, asFile)
		var task work.Task
		if i := slices.IndexFunc(files, func(t work.Task) bool { return t.Name == name }); i >= 0 {
			task = files[i]
		} else if err == nil {
			task, err = b.unlistedTask(ctx, name)
		}
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(tasks, func(t work.Task) bool { return t.Name == name }) {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// filesByName gives the file, or "", of some tasks and of all that have run.
func (t Tasks) filesByName(listed []work.Task) map[string]string {
	fileOf := map[string]string{}
	for _, h := range t.History.All() {
		if last := h.Last(); last.Task != "" {
			fileOf[last.Task] = last.File
		}
	}
	for _, task := range listed {
		fileOf[task.Name] = task.File
	}
	return fileOf
}

// matchName picks a name out of those that are known, each with its file. AsFile is the word as a path from the root.
func matchName(fileOf map[string]string, word, asFile string) (string, error) {
	if _, exact := fileOf[word]; exact {
		return word, nil
	}
	names := slices.Sorted(maps.Keys(fileOf))
	for _, name := range names {
		isItsFile := fileOf[name] != "" && fileOf[name] == asFile
		if isItsFile || work.Slug(name) == strings.TrimPrefix(word, work.BranchPrefix) {
			return name, nil
		}
	}
	if len(names) == 0 {
		return "", fault.Refuse("there is no task %q: no task file is configured, and nothing has run in this "+
			"repository; for work that went to GitHub, add --repo OWNER/NAME", word)
	}
	if meant := spell.Nearest(strings.TrimSuffix(filepath.Base(word), ".md"), names); meant != "" {
		return "", fault.Refuse("there is no task %q; did you mean %q?", word, meant)
	}
	return "", fault.Refuse("there is no task %q; the tasks are %s", word, spell.Few(names))
}

// unlistedTask returns a task that only its records know. Its file is read from the disk, as its run read it.
func (b Backlog) unlistedTask(ctx context.Context, name string) (work.Task, error) {
	record, tasks := b.History.Of(name).Last(), b.Tasks
	file := record.File
	// On GitHub, anyone who may push could have written the record, so it may not lead out of the checkout.
	mayRead := filepath.IsLocal(file) || file != "" && b.Vault.Local()
	if !filepath.IsAbs(file) {
		file = filepath.Join(b.Vault.Source().Root, file)
	}
	if info, err := os.Stat(file); !mayRead || err != nil || !info.Mode().IsRegular() {
		return tasks.OfRecord(ctx, record)
	}
	tasks.Options.Tasks = []string{file}
	read, err := tasks.Files()
	if err != nil {
		return work.Task{}, err
	}
	read[0].Issue = cmp.Or(read[0].Issue, record.Issue)
	return read[0], nil
}

// Subject is the issue or pull request that a command was commented on.
type Subject struct {
	Issue work.Issue
	// Pull is the zero Pull for an issue.
	Pull work.Pull
}

// DraftSlug returns the slug of the task whose draft the subject is, or "".
func (s Subject) DraftSlug() string {
	slug, ours := strings.CutPrefix(s.Pull.HeadBranch, work.BranchPrefix)
	if !ours || s.Pull.Fork || work.Slug(slug) != slug {
		return ""
	}
	return slug
}

// StatusOfPull returns the status of the task whose draft a subject is, with that pull request as its only draft. It is
// the zero Status for anybody else's pull request.
func (b Backlog) StatusOfPull(s Subject) plan.Status {
	if s.DraftSlug() == "" {
		return plan.Status{}
	}
	return plan.Status{History: b.History.Of(s.DraftSlug()), Pulls: []work.Pull{s.Pull}}
}

// StatusesOf returns the tasks that a subject is about, the most recently run first: a draft's own, or those whose
// verdicts go to it.
func (b Backlog) StatusesOf(ctx context.Context, s Subject) ([]plan.Status, error) {
	var histories []history.History
	if slug := s.DraftSlug(); slug != "" {
		histories = append(histories, b.History.Of(slug))
	} else {
		histories = slices.DeleteFunc(b.History.All(), func(h history.History) bool {
			return h.Last().Issue != s.Issue.Number && h.OwnIssue() != s.Issue.Number
		})
		slices.SortStableFunc(histories, func(a, b history.History) int { return b.Last().Time.Compare(a.Last().Time) })
	}
	var found []plan.Status
	for _, past := range histories {
		status, err := b.Tracker.Status(ctx, past.Slug)
		if err != nil {
			return nil, err
		}
		found = append(found, status)
	}
	return found, nil
}

// TaskOf rebuilds a task from its history, with the workflow's settings and the default branch's task file. A draft
// whose records are gone still has a title.
func (b Backlog) TaskOf(ctx context.Context, slug, title string) (work.Task, error) {
	record := b.History.Of(slug).Last()
	record.Task, record.Title = cmp.Or(record.Task, slug), cmp.Or(record.Title, title)
	return b.Tasks.OfRecord(ctx, record)
}

// GatesFor returns the task whose gates judge a pull request: a draft's own, or else one with the workflow's. It
// refuses a pull request that is closed, or whose code may not run.
func (b Backlog) GatesFor(ctx context.Context, s Subject) (work.Task, error) {
	if err := b.Admit(ctx, s); err != nil {
		return work.Task{}, err
	}
	if slug := s.DraftSlug(); slug != "" {
		return b.TaskOf(ctx, slug, s.Issue.Title)
	}
	return b.Tasks.Options.IssueTask(s.Issue), nil
}

// Admit refuses a subject that is a closed pull request, or one whose code may not run.
func (b Backlog) Admit(ctx context.Context, s Subject) error {
	if _, err := b.Workspace.Admit(ctx, workspace.Origin{Pulls: []work.Pull{s.Pull}}); err != nil {
		return err
	}
	// GitHub reopens no pull request whose target is gone.
	parentIsGone := strings.HasPrefix(s.Pull.BaseBranch, work.BranchPrefix) && b.History.Branches[s.Pull.BaseBranch] == ""
	if s.DraftSlug() != "" && !s.Pull.Open && !s.Pull.Merged && parentIsGone {
		return fault.Refuse("this draft is closed, and its target is gone; comment `/salvage update` to have it replaced")
	}
	return CheckOpen(s.Pull)
}

// RequestUpdate returns the placed request to update a task's draft.
func (b Backlog) RequestUpdate(ctx context.Context, slug, title string) (plan.Request, error) {
	task, err := b.TaskOf(ctx, slug, title)
	if err != nil {
		return plan.Request{}, err
	}
	return b.Place(ctx, plan.Request{Task: task, Intent: plan.Update})
}
