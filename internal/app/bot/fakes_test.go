package bot_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"salvage/internal/app/bot"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/deliver/publish"
	"salvage/internal/github/runner"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

const (
	issue, draft = 12, 13
	writer       = "maintainer"
	secret       = "hunter2-hunter2"
	head         = "abcdef1234567890"
	// fork is where the draft left main.
	fork = "main0"
)

var errDown = errors.New("down")

// repo is GitHub and the repository. It starts with the task issue-12, whose green draft is open.
type repo struct {
	t       *testing.T
	options config.Options
	author  string
	pull    work.Pull
	records []history.Record
	status  string
	stored  work.Verdict
	rules   []work.Rule
	bypass  work.Bypass
	// token is the name of the token's account.
	token   string
	reviews []work.Comment
	// bases are the commits that main has at each look. The last one stays.
	bases   []string
	verdict work.Verdict
	// empty says that the draft, and so a merge of it, changes nothing.
	empty bool
	// fail gives the error of a call by its name, and during what happens in the middle of one.
	fail   map[string]error
	during map[string]func()

	// effects are the calls that run code or change something, replies and reactions aside.
	effects, replies, reactions []string
	opened                      bool
	request                     plan.Request
	gates                       []string
}

func newRepo(t *testing.T) *repo {
	return &repo{
		t: t, author: writer, status: work.StatusSuccess, bases: []string{fork}, verdict: work.Green,
		fail: map[string]error{}, during: map[string]func(){}, stored: work.Green, token: work.JobBot,
		options: config.Options{FailOnIncomplete: true, Gates: []string{"the workflow's"}},
		pull: work.Pull{
			Number: draft, URL: "pull/13", Open: true, Draft: true,
			HeadBranch: "salvage/issue-12", HeadSHA: head, BaseBranch: "main",
		},
		records: []history.Record{{
			Run: "1-1", Task: "issue-12", Issue: issue, Pull: draft,
			Facts: work.Facts{Reason: "It stalled."},
		}},
	}
}

// comment has the bot answer a comment on the issue or the draft, and gives the exit code and the last reply.
func (r *repo) comment(ctx context.Context, on int, body string) (int, string) {
	r.t.Helper()
	command, found, err := bot.Read("issue_comment", runner.Event{
		Action: "created", Issue: &work.Issue{Number: on, Title: "Fix it", IsPull: on == draft},
		Comment: &work.Comment{Author: r.author, Body: body},
	})
	if err != nil || !found {
		r.t.Fatalf("%q is no command: %v", body, err)
	}
	secrets := redact.New(secret)
	code, err := bot.Answer(ctx, bot.Bot{
		Command: command, Secrets: secrets, GitHub: r, Rules: r, Publisher: r, Open: r.open,
		Console: logs.NewConsole(io.Discard, secrets, logs.Options{}),
		Links:   work.RunLinks{Run: "2-1", RunURL: "runs/2", RepoURL: "repo"},
	})
	if err != nil {
		r.t.Fatalf("no reply: %v", err)
	}
	for _, reply := range r.replies {
		if strings.HasPrefix(reply, "/salvage") || strings.Contains(reply, secret) {
			r.t.Errorf("a reply is a command or holds a secret: %s", reply)
		}
	}
	return code, r.replies[len(r.replies)-1]
}

func (r *repo) open(ctx context.Context) (context.Context, bot.Repository, error) {
	r.opened = true
	past, err := history.Load(ctx, records(r.records))
	return ctx, bot.Repository{
		Options: r.options, Git: r, History: past, Verdicts: r,
		Status: func(_ context.Context, task string) (plan.Status, error) {
			return plan.Status{History: past.Of(task), Pulls: []work.Pull{r.pull}}, nil
		},
		TaskOf: func(_ context.Context, record history.Record) (work.Task, error) {
			return work.Task{Name: record.Task, Issue: record.Issue, Gates: []string{"the task's"}}, nil
		},
		Admit: func(ctx context.Context, o workspace.Origin) (workspace.Permit, error) {
			if err := r.fail["admit"]; err != nil {
				return workspace.Permit{}, err
			}
			return workspace.New(workspace.Config{}).Admit(ctx, o)
		},
		Verify: func(ctx context.Context, v verify.Request) (work.Evidence, error) {
			if !v.Permit.Granted() {
				r.t.Error("the gates are asked for without a permit")
			}
			r.gates = v.Task.Gates
			return work.Evidence{Commit: v.Commit, Verdict: r.verdict}, r.effect(ctx, "verify", v.Commit, "on", v.Base)
		},
		Place: func(_ context.Context, request plan.Request) (plan.Request, error) {
			request.StackBase = &plan.StackBase{}
			return request, nil
		},
		Run: func(ctx context.Context, request plan.Request) (work.Report, error) {
			r.request = request
			return work.Report{Task: request.Task, Facts: work.Facts{Outcome: work.Unchanged}}, r.effect(ctx, "run", request.Task.Name)
		},
		Discard: func(ctx context.Context, s plan.Status) (publish.Discarded, error) {
			return publish.Discarded{ClosedDraft: s.Draft()}, r.effect(ctx, "discard", s.Slug)
		},
	}, errors.Join(err, r.fail["open"])
}

func (r *repo) effect(ctx context.Context, words ...string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.effects = append(r.effects, strings.Join(words, " "))
	if during := r.during[words[0]]; during != nil {
		during()
	}
	return r.fail[words[0]]
}

func (r *repo) CanWrite(_ context.Context, login string) (bool, error) {
	return login != "stranger", r.fail[login]
}

func (r *repo) React(_ context.Context, _ int64, content string) error {
	r.reactions = append(r.reactions, content)
	return r.fail["react"]
}

func (r *repo) Pull(context.Context, int) (work.Pull, error) { return r.pull, nil }

func (r *repo) Status(context.Context, string) (work.Status, error) {
	return work.Status{State: r.status}, nil
}

func (r *repo) ReviewComments(_ context.Context, number int) ([]work.Comment, error) {
	if number != draft {
		return nil, errors.New("no such pull request")
	}
	return r.reviews, nil
}

func (r *repo) MarkReady(ctx context.Context, _ string) error      { return r.effect(ctx, "ready") }
func (r *repo) ConvertToDraft(ctx context.Context, _ string) error { return r.effect(ctx, "draft") }

func (r *repo) Merge(ctx context.Context, _ int, _ work.MergeMethod, sha, _, _ string) (string, error) {
	return "merged", r.effect(ctx, "merge", sha)
}

func (r *repo) Enqueue(ctx context.Context, _, sha string) error {
	return r.effect(ctx, "enqueue", sha)
}

func (r *repo) Repository(context.Context) (work.Repository, error)      { return work.Repository{}, nil }
func (r *repo) BranchRules(context.Context, string) ([]work.Rule, error) { return r.rules, nil }
func (r *repo) Bypass(context.Context, int64) (work.Bypass, error)       { return r.bypass, nil }
func (r *repo) Author(context.Context) (work.Author, error)              { return work.Author{Name: r.token}, nil }

func (r *repo) Checks(context.Context, string) (map[string]bool, error) {
	return map[string]bool{"lint": true, "test": false}, r.fail["checks"]
}

func (r *repo) Store(context.Context, int, work.Evidence) error     { return r.fail["store"] }
func (r *repo) On(context.Context, work.Pull) (work.Verdict, error) { return r.stored, nil }

func (r *repo) Reply(ctx context.Context, _ int, text string) error {
	r.replies = append(r.replies, text)
	return ctx.Err()
}

func (r *repo) SetStatus(ctx context.Context, e work.Evidence) error {
	return r.effect(ctx, "status", e.Commit, string(e.Verdict))
}

func (r *repo) Fetch(context.Context, string, int) (string, error) {
	base := r.bases[0]
	r.bases = r.bases[min(1, len(r.bases)-1):]
	return base, nil
}

func (r *repo) RemoteRefs(ctx context.Context, refs ...string) (map[string]string, error) {
	base, err := r.Fetch(ctx, refs[0], 1)
	return map[string]string{refs[0]: base}, err
}

func (r *repo) FetchForkPoint(context.Context, string, string) (string, error) { return fork, nil }

func (r *repo) Changes(context.Context, string, string) ([]work.Change, error) {
	if r.empty {
		return nil, nil
	}
	return []work.Change{{Path: "a"}}, nil
}

func (r *repo) MergeOnto(_ context.Context, _, _, onto string) (string, error) {
	return onto + "+head", r.fail["join"]
}

func (r *repo) Snapshot(ctx context.Context, base, tree, _ string) (work.Snapshot, error) {
	changes, err := r.Changes(ctx, base, tree)
	return work.Snapshot{Commit: tree, Lines: len(changes)}, err
}

// records is a remote that has nothing else.
type records []history.Record

func (all records) RemoteRefs(ctx context.Context, _ ...string) (map[string]string, error) {
	return all.Messages(ctx, nil)
}

func (all records) Messages(context.Context, map[string]string) (map[string]string, error) {
	messages := map[string]string{}
	for _, record := range all {
		messages[history.RecordRef(record.Task, record.Run)] = record.Message()
	}
	return messages, nil
}
