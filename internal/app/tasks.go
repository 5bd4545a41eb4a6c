package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/work"
)

// offer is a task that this run could take on.
type offer struct {
	task work.Task
	// swept marks a task from `tasks` or `issue_label`, which runs only when it is due.
	swept bool
	// resumes says that it starts from preserved work, if there is any.
	resumes bool
	// issue is the task's issue, if it has been read.
	issue *work.Issue
	// notDue says why it is skipped.
	notDue string
}

// eventIssue is the issue or pull request that the event is about.
func (s Setting) eventIssue() *work.Issue {
	switch {
	case s.Runner == nil:
		return nil
	case s.Runner.Event.Pull != nil:
		p := s.Runner.Event.Pull
		return &work.Issue{Number: p.Number, URL: p.URL, Title: p.Title, Body: p.Body, Author: p.Author, Open: p.Open, IsPull: true}
	}
	return s.Runner.Event.Issue
}

// checkTasks refuses options that name no task, or that name tasks which cannot be reached.
func (s Setting) checkTasks() error {
	o, spell := s.Options, s.Options.Spell
	switch swept := len(o.Tasks) > 0 || o.IssueLabel != ""; {
	case s.Runner == nil && o.Repo == "" && (o.Issue != 0 || o.IssueLabel != ""):
		return Refuse("%s and %s need GitHub; add --repo OWNER/NAME and set GITHUB_TOKEN", spell("issue"), spell("issue_label"))
	case swept && o.Prompt != "":
		return Refuse("%s cannot be combined with task files or %s; put its text in a task file, or drop one of them", spell("prompt"), spell("issue_label"))
	case !swept && o.Prompt == "" && o.Issue == 0 && s.eventIssue() == nil && s.Runner == nil:
		return Refuse("there is no task; give --prompt, a task file, --issue or --issue-label")
	case !swept && o.Prompt == "" && o.Issue == 0 && s.eventIssue() == nil:
		return Refuse("there is no task; set prompt, tasks, issue or issue_label")
	}
	return nil
}

// inlineTask is the task of `prompt`. One that an event's issue started has that in its name, or the work for every
// issue would pile up in one draft.
func (s Setting) inlineTask() (work.Task, *work.Issue) {
	name, issue := "", s.eventIssue()
	if issue != nil && s.Options.Issue != 0 && s.Options.Issue != issue.Number {
		issue = nil
	}
	if s.Runner != nil && s.Runner.Job != "" {
		name = strings.TrimSuffix(s.Runner.Job+"-"+s.Options.JobIndex, "-")
		if issue != nil {
			name += fmt.Sprintf("-issue-%d", issue.Number)
		}
	}
	task := s.Options.PromptTask(name)
	if issue != nil {
		task.Issue = issue.Number
	}
	return task, issue
}

// FileTasks reads the task files. Paths on a command line start from its directory.
func (s *Session) FileTasks() ([]work.Task, error) {
	o := s.Options
	if len(o.Tasks) == 0 {
		return nil, nil
	}
	if dir := resolved(s.Dir); dir != s.Source.Root {
		o.Tasks = slices.Clone(o.Tasks)
		for i, pattern := range o.Tasks {
			o.Tasks[i] = Setting{Host: Host{Dir: dir}}.absolute(pattern)
		}
	}
	tasks, err := o.FileTasks(s.Source.Root)
	return tasks, refusal(err)
}

// offers gathers the run's tasks.
func (s *Session) offers(ctx context.Context) ([]offer, error) {
	o := s.Options
	if o.Prompt != "" {
		task, issue := s.inlineTask()
		return []offer{{task: task, issue: issue}}, nil
	}
	if len(o.Tasks) == 0 && o.IssueLabel == "" {
		lone, err := s.issueOffer(ctx)
		return []offer{lone}, err
	}
	files, err := s.FileTasks()
	if err != nil {
		return nil, err
	}
	var offers []offer
	for _, task := range files {
		next := offer{task: task, swept: true, resumes: true}
		if event := s.eventIssue(); event != nil && cmp.Or(task.Issue, event.Number) == event.Number {
			next.task.Issue, next.issue = event.Number, event
		}
		offers = append(offers, next)
	}
	if o.IssueLabel == "" {
		return offers, nil
	}
	issues, err := s.Forge.LabelledIssues(ctx, o.IssueLabel)
	if err != nil {
		return nil, err
	}
	fileOf := map[string]string{}
	for _, task := range files {
		fileOf[task.Name] = task.File
	}
	for _, issue := range issues {
		task := o.IssueTask(issue)
		if file := fileOf[task.Name]; file != "" {
			return nil, Refuse("%s has the name of a labelled issue's task; rename the file", file)
		}
		offers = append(offers, offer{task: task, swept: true, resumes: true, issue: &issue})
	}
	return offers, nil
}

// vouch skips the labelled issues whose text no writer vouches for. It asks only about those that are due.
func (s *Session) vouch(ctx context.Context, offers []offer) error {
	labelled := func(o offer) bool { return o.swept && o.task.File == "" && o.notDue == "" }
	var issues []work.Issue
	for _, next := range offers {
		if labelled(next) {
			issues = append(issues, *next.issue)
		}
	}
	if len(issues) == 0 {
		return nil
	}
	doubts, err := s.Forge.Vouched(ctx, issues, s.Options.IssueLabel)
	for i, next := range offers {
		if doubt := doubts[next.task.Issue]; labelled(next) && doubt != "" {
			offers[i].notDue = "Its text does not count, because " + doubt + "; " + vouchRemedy + "."
		}
	}
	return err
}

const vouchRemedy = "somebody with write permission must read it and label it anew"

// issueOffer is the issue that is itself the task.
func (s *Session) issueOffer(ctx context.Context) (offer, error) {
	issue, vouched := s.eventIssue(), false
	if issue == nil || s.Options.Issue != 0 && s.Options.Issue != issue.Number {
		read, err := s.Forge.Issue(ctx, s.Options.Issue)
		if err != nil {
			return offer{}, err
		}
		issue = &read
	} else if event := s.Runner.Event; event.Action == "labeled" {
		// The payload has the text as it stood when the label was applied.
		var err error
		if vouched, err = s.Forge.CanWrite(ctx, event.Sender); err != nil {
			return offer{}, err
		}
	}
	if !vouched {
		doubts, err := s.Forge.Vouched(ctx, []work.Issue{*issue}, "")
		if err != nil {
			return offer{}, err
		}
		if doubt := doubts[issue.Number]; doubt != "" {
			return offer{}, Refuse("the text of issue %d does not count as a task, because %s; %s", issue.Number, doubt, vouchRemedy)
		}
	}
	return offer{task: s.Options.IssueTask(*issue), issue: issue, resumes: true}, nil
}
