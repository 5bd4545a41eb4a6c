package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"salvage/internal/command"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// endWith replies to a command that has run no task.
func (b bot) endWith(ctx context.Context, a answer) (command.Result, error) {
	return command.Result{Code: a.code}, b.reply(ctx, a.text)
}

// failure logs an error, and returns the answer that tells of it.
func (b bot) failure(err error) answer {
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

func (b bot) warn(err error) {
	if err != nil {
		b.Console.Warn("%s", fault.Explain(err))
	}
}

func (b bot) react(ctx context.Context, content string) {
	// GitHub's REST API has no reactions to a review.
	if comment := b.asked.comment; b.Role() != command.FirstJob && comment.Source == work.FromComment {
		b.warn(b.Client.React(ctx, comment.ID, content))
	}
}

// reply writes the command's one reply, in place of what it said before. Read takes nothing of Salvage's own for a
// command, so a token whose comments start workflows cannot loop.
func (b bot) reply(ctx context.Context, text string) error {
	if b.Role() == command.FirstJob {
		b.Console.Say("The job with `mode: publish` replies.")
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	return b.Replies.Reply(ctx, b.asked.issue.Number, text)
}

// keepsWork ends the announcement of a command that runs an agent.
const keepsWork = " Cancelling the run keeps what it has done."

// announce links the run before a command that takes long. The answer takes its place.
func (b bot) announce(ctx context.Context, doing, cancelling string) {
	if b.Role() == command.OnlyJob {
		b.warn(b.reply(ctx, fmt.Sprintf("%s in [this run](%s).%s", doing, b.Links.RunURL, cancelling)))
	}
}

// verdictOf returns a run's verdict as a reply.
func (b bot) verdictOf(report work.Report) string {
	belongsHere := report.Task.Issue == b.asked.issue.Number || report.Task.Issue == 0
	return render.Reply(report, b.Links, belongsHere)
}

func shortSHA(commit string) string { return render.Code(fmt.Sprintf("%.7s", commit)) }
