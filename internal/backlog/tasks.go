package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Tasks reads the tasks that the options and the event name.
type Tasks struct {
	Options config.Options
	Event   work.Event
	Issues  forge.Issues
	Vault   *vault.Vault
	History *history.Index
	// Dir is the real directory that the paths of task files start from.
	Dir string
}

// ErrNoTask is for options that name none.
var ErrNoTask = errors.New("there is no task")

// CheckOptions refuses options that name no task, or that name tasks which cannot be reached.
func CheckOptions(o config.Options, event work.Event, links work.RunLinks) error {
	prompt, issue, label := o.Spell("prompt"), o.Spell("issue"), o.Spell("issue_label")
	switch swept := len(o.Tasks) > 0 || o.IssueLabel != ""; {
	case links.Local() && (o.Issue != 0 || o.IssueLabel != ""):
		return fault.Refuse("%s and %s need GitHub; add --repo OWNER/NAME and set GITHUB_TOKEN", issue, label)
	case swept && o.Prompt != "":
		return fault.Refuse("%s cannot be combined with task files or %s; put its text in a task file, or drop one of them",
			prompt, label)
	case !swept && o.Prompt == "" && o.Issue == 0 && event.Issue.Number == 0:
		return fault.Refuse("%w; give %s, task files, %s or %s", ErrNoTask, prompt, issue, label)
	}
	return nil
}

// eventIssue is the event's issue, unless the options name another.
func (t Tasks) eventIssue() work.Issue {
	if t.Options.Issue != 0 && t.Options.Issue != t.Event.Issue.Number {
		return work.Issue{}
	}
	return t.Event.Issue
}

// Inline is the task of `prompt`. One that an event's issue started has that in its name, or the work for every issue
// would pile up in one draft. Under handoff it is named after the workflow, which is all that both jobs know.
func (t Tasks) Inline() plan.Request {
	name, issue := t.Event.Job, t.eventIssue()
	if name != "" && t.Options.Handoff != "" {
		name = cmp.Or(t.Event.Workflow, "task")
	}
	if name != "" {
		name = strings.TrimSuffix(name+"-"+t.Options.JobIndex, "-")
	}
	if name != "" && issue.Number != 0 {
		name += fmt.Sprintf("-issue-%d", issue.Number)
	}
	task := t.Options.PromptTask(name)
	task.Issue = cmp.Or(issue.Number, task.Issue)
	return plan.Request{Task: task, Issue: issue}
}

// Rescued names work that another tool left. A prompt or an issue only says what it was for.
func (t Tasks) Rescued() plan.Request {
	o, r := t.Options, t.Inline()
	r.Intent = plan.Rescue
	if o.Prompt != "" {
		return r
	}
	r.Task.Title = "Rescued work: " + r.Task.Name
	if r.Issue.Number != 0 {
		r.Task.Title = o.IssueTask(r.Issue).Title
	}
	if r.Task.Issue != 0 {
		r.Task.Name = cmp.Or(o.Name, o.IssueTask(work.Issue{Number: r.Task.Issue}).Name)
	}
	return r
}

// Files reads the task files.
func (t Tasks) Files() ([]work.Task, error) {
	if len(t.Options.Named) > 0 {
		return t.named()
	}
	return t.read(t.Dir, t.Options.Tasks)
}

// read reads the files of some paths or globs, which start from a directory.
func (t Tasks) read(dir string, patterns []string) ([]work.Task, error) {
	o, root := t.Options, t.Vault.Source().Root
	o.Tasks = slices.Clone(patterns)
	for i, pattern := range o.Tasks {
		if dir != root && !filepath.IsAbs(pattern) {
			o.Tasks[i] = filepath.Join(dir, pattern)
		}
	}
	tasks, err := o.FileTasks(root)
	for i, task := range tasks {
		tasks[i] = t.asRecorded(task)
	}
	return tasks, fault.Refusal(err)
}

// Parse reads one version of a task file.
func (t Tasks) Parse(file string, text []byte) (work.Task, error) {
	task, err := config.ParseTask(file, text, t.Options)
	return t.asRecorded(task), fault.Refusal(err)
}

// asRecorded gives a task the name under which it has run. Earlier releases named every task after its file, and its
// branch, its draft and its records are found by that name.
func (t Tasks) asRecorded(task work.Task) work.Task {
	former := config.Stem(task.File)
	ranAs := func(name string) bool { return t.History.Of(name).Last().File == task.File }
	if task.File != "" && former != task.Name && ranAs(former) && !ranAs(task.Name) {
		task.Name = former
	}
	return task
}

// All gathers the run's tasks.
func (t Tasks) All(ctx context.Context) ([]plan.Request, error) {
	o := t.Options
	if o.Prompt != "" {
		return []plan.Request{t.Inline()}, nil
	}
	if len(o.Tasks) == 0 && o.IssueLabel == "" {
		issue, err := t.loneIssue(ctx)
		return []plan.Request{{Task: o.IssueTask(issue), Issue: issue, Intent: plan.FromKept}}, err
	}
	files, err := t.Files()
	var all []plan.Request
	fileOf := map[string]string{}
	for _, task := range files {
		task.Issue, fileOf[task.Name] = cmp.Or(task.Issue, t.Event.Issue.Number), task.File
		all = append(all, plan.Request{Task: task, Issue: t.Event.Issue, Swept: true, Intent: plan.FromKept})
	}
	if err != nil || o.IssueLabel == "" {
		return all, err
	}
	issues, err := t.Issues.LabelledIssues(ctx, o.IssueLabel)
	for _, issue := range issues {
		task := o.IssueTask(issue)
		if file := fileOf[task.Name]; file != "" {
			return nil, fault.Refuse("%s has the name of a labelled issue's task; rename the file", file)
		}
		all = append(all, plan.Request{Task: task, Issue: issue, Swept: true, Intent: plan.FromKept})
	}
	return all, err
}

// loneIssue is the issue that is itself the task, if a writer vouches for its text.
func (t Tasks) loneIssue(ctx context.Context) (issue work.Issue, err error) {
	issue, vouched := t.eventIssue(), false
	if issue.Number == 0 {
		issue, err = t.Issues.Issue(ctx, t.Options.Issue)
	} else if t.Event.Labeller != "" { // the payload has the text as it stood when the label was applied
		vouched, err = t.Issues.CanWrite(ctx, t.Event.Labeller)
	}
	// The job that publishes gives the text to no agent, and quotes the version that the job before has.
	if err != nil || vouched || t.Options.Publishes() {
		return issue, err
	}
	doubts, err := t.Issues.Vouched(ctx, []work.Issue{issue}, "")
	if doubt := doubts[issue.Number]; err == nil && doubt != "" {
		err = fault.Refuse("the text of issue %d does not count as a task, because %s; %s",
			issue.Number, doubt, render.VouchRemedy)
	}
	return issue, err
}

// OfRecord gives the task that a record is of. Its gates and limits come from the options and from its task file, never
// from the record.
func (t Tasks) OfRecord(ctx context.Context, record history.Record) (work.Task, error) {
	o := t.Options
	o.Issue = record.Issue
	if filepath.IsLocal(record.File) {
		commit, err := t.trustedCommit(ctx)
		if err != nil {
			return work.Task{}, err
		}
		if text := t.Vault.Read().File(ctx, commit, record.File); text != nil {
			t.Options = o
			return t.Parse(record.File, text)
		}
	}
	o.Name, o.Prompt = record.Task, cmp.Or(record.Prompt, record.Title)
	task := o.PromptTask("")
	task.Title, task.Hash, task.PullBranch = cmp.Or(record.Title, task.Title), record.Hash, record.PullBranch
	return task, nil
}

// trustedCommit fetches the commit whose task files count. For a command that is the default branch's, whatever the
// workflow has checked out. The commit of a review's event holds the pull request's own changes.
func (t Tasks) trustedCommit(ctx context.Context) (commit string, err error) {
	commit = t.Vault.Source().Head
	switch t.Event.Name {
	case work.CommentEvent:
		commit = cmp.Or(t.Event.SHA, commit)
	case work.ReviewEvent:
		commit, err = t.Vault.BranchTip(ctx, t.Event.Branch)
	}
	if err != nil {
		return "", err
	}
	return commit, t.Vault.EnsureCommit(ctx, commit, commit, 1)
}

// Fix is the task of `/salvage fix` on a person's pull request. Its description reaches the agent only if a writer
// opened it.
func (t Tasks) Fix(ctx context.Context, pull work.Pull) (work.Task, error) {
	o := t.Options
	o.Name, o.Issue = fmt.Sprintf("pull-request-%d", pull.Number), pull.Number
	byWriter, err := t.Issues.CanWrite(ctx, pull.Author)
	o.Prompt = render.FixPrompt(pull, byWriter)
	task := o.PromptTask("")
	// An edit to the description is no feedback, so the hash leaves it out.
	task.Title, task.Hash, task.PullBranch = "Address the feedback", work.Hash(task.Name), pull.HeadBranch
	return task, err
}
