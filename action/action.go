// Package action is Salvage as a step of a workflow: inputs and the event in, outputs and the job summary out.
package action

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"salvage/internal/app"
	"salvage/internal/bot"
	"salvage/internal/config"
	"salvage/internal/render"
	"salvage/internal/work"
	"salvage/internal/workflow"
)

// Main is the main step. It gives the exit code.
func Main(ctx context.Context, host app.Host) int {
	setting, err := read(host)
	code := work.ExitOK
	if err == nil {
		code, err = perform(ctx, setting)
	}
	if err == nil {
		return code
	}
	if setting.Runner != nil {
		_ = setting.Runner.AppendSummary("**Salvage could not run.**\n\n" + render.Block(host.Secrets.String(app.Explain(err)))) // the log has it too
	}
	return host.Fail(err)
}

// Post is the post step. It fails only if it could not save or report work: the main step has given the verdict on the job.
func Post(ctx context.Context, host app.Host) int {
	setting, _ := read(host) // bad inputs were refused by the main step, which then left nothing to finish
	if setting.Runner == nil {
		return work.ExitOK
	}
	outcomes, err := app.Post(ctx, setting)
	code := work.ExitOK
	for _, outcome := range outcomes {
		if err = errors.Join(err, tell(setting, outcome, "")); outcome.Code == work.ExitFailed {
			code = work.ExitFailed
		}
	}
	if err != nil {
		host.Fail(err)
		return work.ExitFailed
	}
	return code
}

func read(host app.Host) (app.Setting, error) {
	runner, err := workflow.Read(host.Getenv)
	if err != nil {
		return app.Setting{}, app.Refuse("%w", err)
	}
	host.Dir = cmp.Or(runner.Workspace, host.Dir)
	setting := app.Setting{Host: host, Runner: &runner}
	if setting.Options, err = config.Parse(config.FromInputs(host.Getenv), config.Action); err != nil {
		return setting, app.Refuse("%w", err)
	}
	host.Secrets.Add(setting.Options.GitHubToken, setting.Options.AppPrivateKey, runner.RuntimeToken)
	return setting, nil
}

func perform(ctx context.Context, s app.Setting) (int, error) {
	mode := s.Options.Mode
	if mode == "" && s.Runner.EventName == "issue_comment" {
		mode = "bot"
	}
	use := app.Run
	switch mode {
	case "list":
		return work.ExitOK, list(ctx, s)
	case "check":
		findings := app.Check(ctx, s)
		s.Console.Print(findings.String())
		return findings.Code(), s.Runner.AppendSummary("## Salvage check\n\n" + render.Block(findings.String()))
	case "bot":
		use = bot.Answer
	case "rescue":
		use = app.Rescue
	case "report":
		use = app.Report
	}
	outcome, err := use(ctx, s)
	if err != nil || outcome.Result == nil {
		return outcome.Code, err
	}
	more := ""
	if mode == "report" {
		digest := render.Digest(outcome.Reports, outcome.Site)
		s.Console.Print(digest)
		more = "\n\n" + render.Block(digest)
	}
	return outcome.Code, tell(s, outcome, more)
}

// tell writes the outputs, which are those of the worst task, and the summary.
func tell(s app.Setting, outcome app.Outcome, more string) error {
	worst := outcome.Worst().Result()
	return errors.Join(
		s.Runner.SetOutputs(map[string]string{
			"result": outcome.Path, "outcome": string(cmp.Or(worst.Outcome, work.Skipped)), "ending": string(worst.Ending), "verdict": string(worst.Verdict),
			"sha": worst.SHA, "branch": worst.Branch, "pull_request": worst.PullRequest, "bundle": worst.Bundle,
		}),
		s.Runner.AppendSummary(s.Secrets.String(render.Summary(outcome.Reports, outcome.Site, outcome.Halted)+more)))
}

func list(ctx context.Context, s app.Setting) error {
	listing, err := app.List(ctx, s)
	if err != nil {
		return err
	}
	s.Console.Print(listing.String())
	matrix, _ := json.Marshal(listing.Matrix) // it holds only strings
	return errors.Join(
		s.Runner.SetOutputs(map[string]string{"count": strconv.Itoa(listing.Count), "matrix": string(matrix)}),
		s.Runner.AppendSummary("## Salvage tasks\n\n"+render.Block(s.Secrets.String(listing.String()))))
}
