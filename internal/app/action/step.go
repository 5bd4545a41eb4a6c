package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"salvage/internal/app/wiring"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/check"
	"salvage/internal/command/status"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/github/runner"
	"salvage/internal/machine/host"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// step is one step of a workflow's job.
type step struct {
	wiring.Invocation
	runner runner.Context
}

// readStep reads the runner's variables and the inputs. Even if it fails, the step can say so.
func readStep(p host.Process) (s step, err error) {
	inputs := config.FromInputs(p.Getenv)
	s.runner, err = runner.Read(p.Getenv)
	if err == nil {
		s.Options, err = config.Layer(inputs, config.Action, config.File{})
	}
	p.Dir = cmp.Or(s.runner.Workspace, p.Dir)
	p.Secrets.Add(s.Options.GitHubToken, s.Options.AppPrivateKey, s.runner.RuntimeToken)
	s.Process, s.Host, s.Command = p, host.Actions(p, s.runner), cmp.Or(s.Options.Mode, "run")
	// A workflow may run a prompt of its own on each review.
	event := s.runner.EventName
	if s.Options.Mode == "" && (event == work.CommentEvent || event == work.ReviewEvent && s.Options.Prompt == "") {
		s.Command = wiring.Bot
	}
	given := settings.Run{
		Command: s.Command, Given: inputs, Way: config.Action, Options: s.Options, Event: s.Host.Job().Event,
		Console: p.Console,
	}
	s.Pending = &wiring.PendingFile{Run: given, Read: given.FromDefaultBranch, DefaultBranch: s.runner.Event.DefaultBranch}
	return s, fault.Refusal(err)
}

// fail shows an error that ended the step, and returns its exit code.
func (s step) fail(err error) int {
	_ = s.summarize("**Salvage could not run.**\n\n" + render.Block(fault.Explain(err))) // the log has it too
	return s.Fail(err)
}

// showResult writes the outputs, which are those of the worst task, and the summary.
func (s step) showResult(r command.Result) error {
	summary, worst := render.Summary(r.Reports, r.Links, r.Halted), plan.Worst(r.Reports).Result()
	if r.Verified != "" {
		s.Console.Print(r.Verified)
		summary = render.VerifiedForSummary(r.Verified)
	}
	if r.Overview != nil {
		summary = render.DigestForSummary(*r.Overview, r.Links) + "\n" + summary
	}
	return errors.Join(s.summarize(summary), s.runner.SetOutputs(map[string]string{
		"result": r.Path, "outcome": string(cmp.Or(worst.Outcome, work.Skipped)),
		"ending": string(worst.Ending), "verdict": string(worst.Verdict),
		"sha": worst.SHA, "branch": worst.Branch, "pull_request": worst.PullRequest, "bundle": worst.Bundle,
	}))
}

// showListing writes the outputs for a job matrix.
func (s step) showListing(l status.Listing) error {
	s.Console.Print(l.String())
	matrix, _ := json.Marshal(l.Matrix) // it holds only strings
	return errors.Join(
		s.runner.SetOutputs(map[string]string{"count": strconv.Itoa(l.Count), "matrix": string(matrix)}),
		s.summarize("## Salvage tasks\n\n"+render.Block(l.String())))
}

func (s step) showFindings(f check.Findings) error {
	s.Console.Print(f.String())
	return s.summarize("## Salvage check\n\n" + render.Block(f.String()))
}

func (s step) summarize(markdown string) error {
	return s.runner.AppendSummary(s.Secrets.String(markdown))
}
