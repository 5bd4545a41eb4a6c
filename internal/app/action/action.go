// Package action is Salvage as a step of a workflow: inputs and the event in, outputs and the job summary out.
package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/github/runner"
	"salvage/internal/machine/host"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Step is one step of a workflow's job.
type Step struct {
	host.Process
	Runner runner.Context
	Inputs config.Values
	// Options are those of the inputs alone, without the configuration file.
	Options config.Options
}

// Read reads the runner's variables and the inputs. Even if it fails, the step can say so.
func Read(p host.Process) (s Step, err error) {
	s.Process, s.Inputs = p, config.FromInputs(p.Getenv)
	s.Runner, err = runner.Read(p.Getenv)
	s.Dir = cmp.Or(s.Runner.Workspace, p.Dir)
	if err == nil {
		s.Options, err = config.Layer(s.Inputs, config.Action, config.File{})
	}
	s.Secrets.Add(s.Options.GitHubToken, s.Options.AppPrivateKey, s.Runner.RuntimeToken)
	return s, fault.Refusal(err)
}

// Mode is the command to carry out.
func (s Step) Mode() string {
	if s.Runner.EventName == "issue_comment" {
		return cmp.Or(s.Options.Mode, "bot")
	}
	return cmp.Or(s.Options.Mode, "run")
}

// Fail shows an error that ended the step, and gives its exit code.
func (s Step) Fail(err error) int {
	_ = s.summarize("**Salvage could not run.**\n\n" + render.Block(fault.Explain(err))) // the log has it too
	return s.Process.Fail(err)
}

// Result writes the outputs, which are those of the worst task, and the summary.
func (s Step) Result(r command.Result, verified string) error {
	summary, worst := render.Summary(r.Reports, r.Links, r.Halted), plan.Worst(r.Reports).Result()
	if verified != "" {
		s.Console.Print(verified)
		summary = render.VerifiedForSummary(verified)
	}
	if r.Overview != nil {
		summary = render.DigestForSummary(*r.Overview, r.Links) + "\n" + summary
	}
	return errors.Join(s.summarize(summary), s.Runner.SetOutputs(map[string]string{
		"result": r.Path, "outcome": string(cmp.Or(worst.Outcome, work.Skipped)),
		"ending": string(worst.Ending), "verdict": string(worst.Verdict),
		"sha": worst.SHA, "branch": worst.Branch, "pull_request": worst.PullRequest, "bundle": worst.Bundle,
	}))
}

// Listing writes the outputs for a job matrix.
func (s Step) Listing(l command.Listing) error {
	s.Console.Print(l.String())
	matrix, _ := json.Marshal(l.Matrix) // it holds only strings
	return errors.Join(
		s.Runner.SetOutputs(map[string]string{"count": strconv.Itoa(l.Count), "matrix": string(matrix)}),
		s.summarize("## Salvage tasks\n\n"+render.Block(l.String())))
}

// Findings shows the result of a check.
func (s Step) Findings(f command.Findings) error {
	s.Console.Print(f.String())
	return s.summarize("## Salvage check\n\n" + render.Block(f.String()))
}

func (s Step) summarize(markdown string) error {
	return s.Runner.AppendSummary(s.Secrets.String(markdown))
}
