package backlog_test

import (
	"context"
	"strings"
	"testing"

	"salvage/internal/backlog"
	"salvage/internal/config"
	"salvage/internal/forge"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

type options = config.Options

func onIssue(job string) work.Event { return work.Event{Job: job, Issue: work.Issue{Number: 12}} }

func TestTheNameAndIssueOfAnInlineTask(t *testing.T) {
	for _, c := range []struct {
		options options
		event   work.Event
		name    string
		issue   int
	}{
		{options{}, work.Event{}, "task", 0},
		{options{Issue: 5}, work.Event{}, "task", 5},
		{options{}, work.Event{Job: "fix"}, "fix", 0},
		{options{JobIndex: "2"}, work.Event{Job: "fix"}, "fix-2", 0},
		{options{}, onIssue("fix"), "fix-issue-12", 12},
		{options{JobIndex: "0", Issue: 12}, onIssue("fix"), "fix-0-issue-12", 12},
		{options{Issue: 5}, onIssue("fix"), "fix", 5},
		{options{Name: "mine"}, onIssue("fix"), "mine", 12},
		{options{}, onIssue(""), "task", 12},
	} {
		c.options.Prompt = "Fix it."
		r := backlog.Tasks{Options: c.options, Event: c.event}.Inline()
		if r.Task.Name != c.name || r.Task.Issue != c.issue || r.Issue.Number != 0 && r.Issue.Number != c.issue {
			t.Errorf("%q on %d, with the text of %d; want %q on %d", r.Task.Name, r.Task.Issue, r.Issue.Number, c.name, c.issue)
		}
	}
}

func TestCheckOptions(t *testing.T) {
	local, github, files := work.RunLinks{}, work.RunLinks{RepoURL: "repo"}, []string{"tasks/*.md"}
	for name, c := range map[string]struct {
		options options
		event   work.Event
		links   work.RunLinks
		// refusal is a part of the refusal, or empty for none.
		refusal string
	}{
		"a prompt":             {options{Prompt: "Fix it."}, work.Event{}, local, ""},
		"files":                {options{Tasks: files}, work.Event{}, local, ""},
		"files and a label":    {options{Tasks: files, IssueLabel: "agent"}, work.Event{}, github, ""},
		"an issue":             {options{Issue: 5}, work.Event{}, github, ""},
		"the event's issue":    {options{}, onIssue("fix"), github, ""},
		"nothing":              {options{}, work.Event{Job: "fix"}, github, "no task"},
		"a prompt and files":   {options{Prompt: "Fix it.", Tasks: files}, work.Event{}, local, "combined"},
		"a prompt and a label": {options{Prompt: "Fix it.", IssueLabel: "agent"}, work.Event{}, github, "combined"},
		"a local issue":        {options{Prompt: "Fix it.", Issue: 5}, work.Event{}, local, "--repo"},
		"a local label":        {options{IssueLabel: "agent"}, work.Event{}, local, "--repo"},
	} {
		err := backlog.CheckOptions(c.options, c.event, c.links)
		if (err == nil) != (c.refusal == "") ||
			err != nil && (fault.ExitCode(err) != work.ExitRefused || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: %v, want %q", name, err, c.refusal)
		}
	}
}

// issues has a writer's issue 5. Nobody vouches for any other.
type issues struct{ forge.Issues }

func (issues) Issue(_ context.Context, number int) (work.Issue, error) {
	return work.Issue{Number: number}, nil
}

func (issues) CanWrite(_ context.Context, login string) (bool, error) { return login == "writer", nil }

func (issues) Vouched(_ context.Context, asked []work.Issue, _ string) (map[int]string, error) {
	doubts := map[int]string{}
	for _, issue := range asked {
		if issue.Number != 5 {
			doubts[issue.Number] = "a stranger wrote it"
		}
	}
	return doubts, nil
}

func TestAnIssueIsATaskOnlyIfAWriterVouchesForIt(t *testing.T) {
	for _, c := range []struct {
		issue          int
		labeller, want string
	}{
		{0, "", ""}, {0, "triager", ""}, {0, "writer", "issue-12"}, {5, "", "issue-5"},
		{6, "writer", ""}, // the label was put on the event's issue, not on this one
	} {
		event := onIssue("fix")
		event.Labeller = c.labeller
		all, err := backlog.Tasks{Options: options{Issue: c.issue}, Event: event, Issues: issues{}}.All(t.Context())
		if (err != nil) != (c.want == "") || err == nil && all[0].Task.Name != c.want {
			t.Errorf("%+v: %+v, %v", c, all, err)
		}
	}
}
