// Package bot answers the commands that people with write permission leave in comments and reviews. It reads the
// command, has the same code as the command line carry it out, and puts the result into words.
//
// Its settings and gates are the workflow's and the default branch's, whatever is checked out.
// Nothing is taken from the pull request but the commit to verify.
//
// In two jobs, both read the command and the commenter's permission for themselves. The first runs the agent and the
// gates, and writes nothing. The second takes the same way, with what the first has left in place of running anything.
package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"salvage/internal/app/wiring"
	"salvage/internal/backlog"
	"salvage/internal/command"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/text/slash"
	"salvage/internal/text/spell"
	"salvage/internal/work/fault"
)

// bot answers one command.
type bot struct {
	wiring.Connection
	asked Command
}

// request is a command that is allowed, with what it is about.
type request struct {
	bot
	session *wiring.Session
	subject backlog.Subject
}

// answer is the reply to a command, and the step's exit code.
type answer struct {
	text string
	code int
}

// Answer carries a command out and replies. The result has the reports of the tasks that it ran, if any. It fails only
// if it could not reply.
func Answer(ctx context.Context, in wiring.Invocation, asked Command) (command.Result, error) {
	in.Command, ctx = wiring.Bot, in.Patient(ctx)
	connection, err := in.Connect()
	if err != nil {
		return command.Result{}, err
	}
	b := bot{connection, asked}
	if err := b.checkPermission(ctx); err != nil {
		return b.endWith(ctx, b.failure(err))
	}
	if !slices.Contains(slash.Names, asked.Name) {
		b.react(ctx, "confused")
		return b.endWith(ctx, answer{text: fmt.Sprintf("There is no command %s. Did you mean `/salvage %s`?\n\n%s",
			render.Code(logs.Cut(asked.Name, 40)), cmp.Or(spell.Nearest(asked.Name, slash.Names), slash.Help), help)})
	}
	b.react(ctx, "eyes")
	firstJobHasNoPart := b.Role() == command.FirstJob && (asked.Name == slash.Status || asked.Name == slash.Discard)
	if asked.Name == slash.Help || firstJobHasNoPart {
		return b.endWith(ctx, answer{text: help})
	}
	r, err := b.open(ctx)
	if err != nil {
		return b.endWith(ctx, b.failure(err))
	}
	defer r.session.Close(ctx)
	return r.carryOut(ctx)
}

func (b bot) checkPermission(ctx context.Context) error {
	author := b.asked.comment.Author
	switch allowed, err := b.Client.CanWrite(ctx, author); {
	case err != nil:
		b.react(ctx, "confused")
		return fault.Refuse("your permission could not be looked up, so the command is refused: %s", fault.Explain(err))
	case !allowed:
		b.react(ctx, "-1")
		return fault.Refuse("only people with write permission can command Salvage, and %s has none", author)
	}
	return nil
}

func (b bot) open(ctx context.Context) (r request, err error) {
	r = request{bot: b, subject: backlog.Subject{Issue: b.asked.issue}}
	if b.asked.issue.IsPull {
		r.subject.Pull, err = b.Client.Pull(ctx, b.asked.issue.Number)
	}
	if err == nil {
		r.session, err = b.Open(ctx)
	}
	return r, err
}

// carryOut performs the command, replies, and then does what follows any run: the digest and the handoff.
func (r request) carryOut(ctx context.Context) (command.Result, error) {
	s := r.session
	working, stop := s.UntilTakenOver(ctx)
	defer stop()
	defer s.Receiver.Close()
	if s.Digest.Posted {
		s.Digest.ReadTasks(working)
	}
	said, err := r.perform(working)
	if err != nil {
		said = r.failure(err)
	}

	unreplied := r.reply(ctx, said.text)

	s.Receiver.RefuseRest()
	if s.Digest.Posted {
		s.Digest.Quietly(working, nil)
	}
	var result command.Result
	if len(s.Results.Reports) > 0 {
		result = s.Results.Write()
	}
	result.Code = max(result.Code, said.code)
	return s.HandOver(ctx, result, err), unreplied
}

func (r request) perform(ctx context.Context) (answer, error) {
	if r.Role() == command.PublishingJob {
		if err := r.session.Receiver.Collect(ctx); err != nil {
			return answer{}, err
		}
	}
	return map[string]func(context.Context) (answer, error){
		slash.Run:      r.run,
		slash.Continue: r.run,
		slash.Fix:      r.fix,
		slash.Verify:   r.verify,
		slash.Update:   r.update,
		slash.Merge:    r.merge,
		slash.Discard:  r.discard,
		slash.Status:   r.status,
	}[r.asked.Name](ctx)
}

// checkOnPull refuses a command that was commented on an issue.
func (r request) checkOnPull(ctx context.Context) error {
	if r.subject.Issue.IsPull {
		return nil
	}
	statuses, err := r.session.Backlog.StatusesOf(ctx, r.subject)
	for _, status := range statuses {
		if draft := status.Draft(); draft.Open {
			return fault.Refuse("`/salvage %s` is for pull requests; comment it on the draft, %s", r.asked.Name, draft.URL)
		}
	}
	return cmp.Or(err, fault.Refuse("`/salvage %s` is for pull requests, and this issue has no draft", r.asked.Name))
}
