// Package bot answers the commands that people with write permission leave in comments.
//
// Its settings and gates are the workflow's and the default branch's, which is what is checked out on this event.
// Nothing is taken from the pull request but the commit to judge.
package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/app"
	"salvage/internal/forge"
	"salvage/internal/logs"
	"salvage/internal/render"
	"salvage/internal/work"
)

const help = "| Command | What it does |\n|---|---|\n" +
	"| `/salvage run [notes]` | Runs the agent on this issue or pull request |\n" +
	"| `/salvage continue [notes]` | Has the agent go on from the draft or the preserved work, with your notes and review comments |\n" +
	"| `/salvage verify` | Runs the gates on the pull request's head |\n" +
	"| `/salvage merge [sha]` | Squash-merges the verified commit |\n" +
	"| `/salvage discard` | Closes the draft and deletes the work that Salvage keeps for it |\n" +
	"| `/salvage status` | Shows what is kept |\n" +
	"| `/salvage help` | Shows this list |"

// request is one command being answered.
type request struct {
	app.Setting
	command
	forge   *forge.Client
	site    work.RunLinks
	issue   work.Issue
	comment work.Comment
	// session is opened for every command but help.
	session *app.Session
	// pull is the pull request that was commented on, if it is one.
	pull work.Pull
}

// answer is the reply to a command, and the step's exit code.
type answer struct {
	text string
	code int
}

// Answer carries out the command in the event's comment, if there is one, and replies.
func Answer(ctx context.Context, setting app.Setting) (app.Outcome, error) {
	event := setting.Runner.Event
	if setting.Runner.EventName != "issue_comment" || event.Comment == nil || event.Issue == nil {
		return app.Outcome{}, app.Refuse("mode: bot needs an issue_comment event, and this one is %q; use another mode", setting.Runner.EventName)
	}
	r := &request{Setting: setting, issue: *event.Issue, comment: *event.Comment}
	var isCommand bool
	if r.command, isCommand = parse(r.comment.Body); !isCommand || event.Action != "created" || r.comment.Bot {
		r.Console.Say("Nothing to do: only the first line of a person's new comment can be a command.")
		return app.Outcome{}, nil
	}
	var err error
	if r.forge, r.site, err = setting.Connect(); err != nil {
		return app.Outcome{}, err
	}
	defer func() {
		if r.session != nil {
			r.session.Close(ctx)
		}
	}()
	result, err := r.perform(ctx)
	if err != nil {
		result = answer{failure(err), r.Fail(err)}
	}
	outcome := app.Outcome{}
	if r.session != nil && (r.name == cmdRun || r.name == cmdContinue) && err == nil {
		outcome = r.session.Outcome()
	}
	outcome.Code = max(outcome.Code, result.code)
	return outcome, r.reply(ctx, result.text)
}

func (r *request) perform(ctx context.Context) (_ answer, err error) {
	switch allowed, err := r.forge.CanWrite(ctx, r.comment.Author); {
	case err != nil:
		r.react(ctx, "confused")
		return answer{}, app.Refuse("your permission could not be looked up, so the command is refused: %s", app.Explain(err))
	case !allowed:
		r.react(ctx, "-1")
		return answer{}, app.Refuse("only people with write permission can command Salvage, and %s has none", r.comment.Author)
	case !slices.Contains(names, r.name):
		r.react(ctx, "confused")
		return answer{text: fmt.Sprintf("There is no command %s. Did you mean `/salvage %s`?\n\n%s", render.Code(logs.Cut(r.name, 40)), nearest(r.name), help)}, nil
	}
	if r.react(ctx, "eyes"); r.name == cmdHelp {
		return answer{text: help}, nil
	}
	if r.issue.IsPull {
		if r.pull, err = r.forge.Pull(ctx, r.issue.Number); err != nil {
			return answer{}, err
		}
	}
	if r.session, err = app.Open(ctx, r.Setting); err != nil {
		return answer{}, err
	}
	ctx, stop := r.session.Stoppable(ctx)
	defer stop()
	handlers := map[string]func(context.Context) (answer, error){
		cmdRun: r.run, cmdContinue: r.run, cmdVerify: r.verify, cmdMerge: r.merge, cmdDiscard: r.discard, cmdStatus: r.status,
	}
	return handlers[r.name](ctx)
}

func failure(err error) string {
	if errors.Is(err, context.Canceled) {
		return "**Cancelled.** The run was stopped before the command was done."
	}
	lead := "Failed"
	if app.ExitCode(err) == work.ExitRefused {
		lead = "Refused"
	}
	return fmt.Sprintf("**%s:** %s.", lead, render.Text(strings.TrimSuffix(logs.Cut(app.Explain(err), 2000), ".")))
}

func (r *request) react(ctx context.Context, content string) {
	if err := r.forge.React(ctx, r.comment.ID, content); err != nil {
		r.Console.Warn("%s", app.Explain(err))
	}
}

// reply posts a new comment. It never begins with a command, so a token whose comments start workflows cannot loop.
func (r *request) reply(ctx context.Context, text string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	_, err := r.forge.CreateComment(ctx, r.issue.Number, r.Secrets.String(text))
	return err
}

// announce links the run before a command that takes long.
func (r *request) announce(ctx context.Context, doing, cancelling string) {
	if err := r.reply(ctx, fmt.Sprintf("%s in [this run](%s).%s", doing, r.site.RunURL, cancelling)); err != nil {
		r.Console.Warn("%s", app.Explain(err))
	}
}
