// Package bot answers the commands that people with write permission leave in comments.
//
// Its settings and gates are the workflow's and the default branch's, which is what is checked out on this event.
// Nothing is taken from the pull request but the commit to verify.
package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/deliver/publish"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// GitHub is what the bot asks of GitHub. What it has to say goes through Publisher.
type GitHub interface {
	CanWrite(ctx context.Context, login string) (bool, error)
	React(ctx context.Context, commentID int64, content string) error
	Pull(ctx context.Context, number int) (work.Pull, error)
	Status(ctx context.Context, sha string) (work.Status, error)
	ReviewComments(ctx context.Context, number int) ([]work.Comment, error)
	MarkReady(ctx context.Context, nodeID string) error
	ConvertToDraft(ctx context.Context, nodeID string) error
	Merge(ctx context.Context, number int, method work.MergeMethod, sha, title, message string) (string, error)
	Enqueue(ctx context.Context, nodeID, sha string) error
}

// Verdicts is where Salvage stores its own.
type Verdicts interface {
	Store(ctx context.Context, pull int, e work.Evidence) error
	On(ctx context.Context, pull work.Pull) (work.Verdict, error)
}

// Publisher posts what people read.
type Publisher interface {
	Reply(ctx context.Context, number int, text string) error
	SetStatus(ctx context.Context, e work.Evidence) error
}

// Git is Salvage's own repository.
type Git interface {
	Fetch(ctx context.Context, name string, depth int) (string, error)
	FetchForkPoint(ctx context.Context, a, b string) (string, error)
	RemoteRefs(ctx context.Context, patterns ...string) (map[string]string, error)
	Changes(ctx context.Context, from, to string) ([]work.Change, error)
	MergeOnto(ctx context.Context, from, to, onto string) (string, error)
	Snapshot(ctx context.Context, base, tree, message string) (work.Snapshot, error)
}

// Repository is what the commands other than help need.
type Repository struct {
	// Options have the default branch's configuration file beneath them.
	Options  config.Options
	Git      Git
	History  *history.Index
	Verdicts Verdicts
	Status   func(ctx context.Context, task string) (plan.Status, error)
	TaskOf   func(ctx context.Context, record history.Record) (work.Task, error)
	Admit    func(ctx context.Context, o workspace.Origin) (workspace.Permit, error)
	Verify   func(ctx context.Context, r verify.Request) (work.Evidence, error)
	Place    func(ctx context.Context, r plan.Request) (plan.Request, error)
	Run      func(ctx context.Context, r plan.Request) (work.Report, error)
	Discard  func(ctx context.Context, s plan.Status) (publish.Discarded, error)
}

// Role is the part that a job has in answering a command.
type Role int

// The roles. Under handoff, both jobs read the command and the commenter's permission for themselves.
const (
	Whole Role = iota
	// HandsOff runs the agent and the gates, and writes nothing.
	HandsOff
	// Publishes does all else. Its Repository gives what the other job has left in place of running anything.
	Publishes
)

// Bot answers one command.
type Bot struct {
	Command
	Role      Role
	Links     work.RunLinks
	Console   *logs.Console
	Secrets   *redact.Secrets
	GitHub    GitHub
	Rules     Rules
	Publisher Publisher
	// Open also gives the context to go on with.
	Open func(ctx context.Context) (context.Context, Repository, error)
}

// request is a command that is allowed, with what it is about.
type request struct {
	Bot
	repo Repository
	// pull is the pull request that was commented on, if it is one.
	pull work.Pull
}

// answer is the reply to a command, and the step's exit code.
type answer struct {
	text string
	code int
}

// Answer carries the command out and replies. It gives the exit code, and fails only if it could not reply.
func Answer(ctx context.Context, b Bot) (int, error) {
	result, err := b.perform(ctx)
	if err != nil {
		result = b.failure(err)
	}
	return result.code, b.reply(ctx, result.text)
}

func (b Bot) perform(ctx context.Context) (_ answer, err error) {
	switch allowed, err := b.GitHub.CanWrite(ctx, b.comment.Author); {
	case err != nil:
		b.react(ctx, "confused")
		const unknown = "your permission could not be looked up, so the command is refused: %s"
		return answer{}, fault.Refuse(unknown, fault.Explain(err))
	case !allowed:
		b.react(ctx, "-1")
		const stranger = "only people with write permission can command Salvage, and %s has none"
		return answer{}, fault.Refuse(stranger, b.comment.Author)
	case !slices.Contains(names, b.name):
		b.react(ctx, "confused")
		return answer{text: fmt.Sprintf("There is no command %s. Did you mean `/salvage %s`?\n\n%s",
			render.Code(logs.Cut(b.name, 40)), nearest(b.name), help)}, nil
	}
	b.react(ctx, "eyes")
	if b.name == cmdHelp {
		return answer{text: help}, nil
	} else if b.Role == HandsOff && (b.name == cmdStatus || b.name == cmdDiscard) {
		return answer{}, nil
	}
	r := request{Bot: b}
	if b.issue.IsPull {
		r.pull, err = b.GitHub.Pull(ctx, b.issue.Number)
	}
	if err == nil {
		ctx, r.repo, err = b.Open(ctx)
	}
	if err != nil {
		return answer{}, err
	}
	return map[string]func(context.Context) (answer, error){
		cmdRun: r.run, cmdContinue: r.run, cmdVerify: r.verify, cmdMerge: r.merge, cmdDiscard: r.discard, cmdStatus: r.status,
		cmdUpdate: r.update,
	}[b.name](ctx)
}

// failure logs an error, and gives the answer that tells of it.
func (b Bot) failure(err error) answer {
	b.Console.Error("%s", fault.Explain(err))
	code, lead := fault.ExitCode(err), "Failed"
	if errors.Is(err, context.Canceled) {
		return answer{"**Cancelled.** The run was stopped before the command was done.", code}
	}
	if code == work.ExitRefused {
		lead = "Refused"
	}
	text := strings.TrimSuffix(logs.Brief(b.Secrets, fault.Explain(err), 2000), ".")
	return answer{fmt.Sprintf("**%s:** %s.", lead, render.Message(text, b.Links)), code}
}

func (b Bot) warn(err error) {
	if err != nil {
		b.Console.Warn("%s", fault.Explain(err))
	}
}

func (b Bot) react(ctx context.Context, content string) {
	if b.Role != HandsOff {
		b.warn(b.GitHub.React(ctx, b.comment.ID, content))
	}
}

// reply writes the command's one reply, in place of what it said before. It never begins with a command, so a token
// whose comments start workflows cannot loop.
func (b Bot) reply(ctx context.Context, text string) error {
	if b.Role == HandsOff {
		b.Console.Say("The job with `mode: publish` replies.")
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	return b.Publisher.Reply(ctx, b.issue.Number, text)
}

// announce links the run before a command that takes long. The answer takes its place.
func (b Bot) announce(ctx context.Context, doing, cancelling string) {
	if b.Role == Whole {
		b.warn(b.reply(ctx, fmt.Sprintf("%s in [this run](%s).%s", doing, b.Links.RunURL, cancelling)))
	}
}
