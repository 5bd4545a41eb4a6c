// Package check is `salvage check`: it looks for all that would stop a run or waste it. It runs the run's own
// preflight, and setup and the gates on the base. It starts no agent, and changes nothing on GitHub.
package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/command/preflight"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/git/vault"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/policy"
	"salvage/internal/task/verify"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Command is what a check needs.
type Command struct {
	Options   config.Options
	Links     work.RunLinks
	Backlog   backlog.Backlog
	Preflight *preflight.Preflight
	Workspace *workspace.Workspace
	Verifier  *verify.Verifier
}

// Run returns all that it has found.
func (c Command) Run(ctx context.Context) Findings {
	var f Findings
	f.origins("", c.Options, c.Options.Origins)
	f = append(f, limits(c.Options)...)
	base, err := c.Backlog.Tracker.Base(ctx, "")
	hasBase := f.result("git", err, "work starts from %.7s of %s", base.Commit, base.Branch)
	tasks, due := c.readTasks(ctx, &f)
	c.checkAgent(&f, tasks)
	c.checkProxy(&f)
	confinable := c.checkSandbox(&f)
	if hasBase {
		c.checkFiles(ctx, &f, tasks, base.Commit)
		c.checkDelivery(ctx, &f, due, base)
	}
	if hasBase && confinable {
		c.checkGates(ctx, &f, tasks, base)
	}
	return f
}

// Unopened returns the findings of a repository that cannot be opened.
func Unopened(o config.Options, err error) Findings {
	if _, ok := errors.AsType[settings.Error](err); ok {
		return Findings{{Fault, "options", fault.Explain(err)}}
	}
	return append(limits(o), Finding{Fault, "git", fault.Explain(err)})
}

func limits(o config.Options) (f Findings) {
	for _, problem := range o.Contradictions() {
		f.note(Advice, "limits", "%s %s", problem.What, problem.Remedy)
	}
	if len(f) == 0 {
		f.note(Fine, "limits", "none contradicts another")
	}
	return f
}

// readTasks returns the tasks to check, and those that are due. In place of none, it returns one that has only the
// options.
func (c Command) readTasks(ctx context.Context, f *Findings) (tasks, due []work.Task) {
	standIn := []work.Task{c.Options.PromptTask("")}
	switch err := backlog.CheckOptions(c.Options, c.Backlog.Tasks.Event, c.Links); {
	case errors.Is(err, backlog.ErrNoTask): // a bot's workflow has none
		f.note(Advice, "tasks", "%v", err)
		return standIn, standIn
	case err != nil:
		f.note(Fault, "tasks", "%v", err)
		return standIn, standIn
	}
	agenda, err := c.Backlog.Read(ctx, false)
	for _, r := range agenda.Requests {
		if r.Task.Status != "done" { // nothing about a finished task needs mending
			tasks = append(tasks, r.Task)
		}
		if r.Skip.Reason == plan.Due {
			due = append(due, r.Task)
		}
	}
	if !f.result("tasks", err, "%d read, %d due", len(agenda.Requests), len(due)) || len(tasks) == 0 {
		return standIn, standIn
	}
	for _, task := range tasks {
		if task.File != "" {
			f.origins("for "+task.Name+", ", c.Options, config.TaskOrigins(c.Backlog.Vault.Source().Root, task.File))
		}
	}
	if len(due) == 0 {
		return tasks, standIn
	}
	return tasks, due
}

func (c Command) checkAgent(f *Findings, tasks []work.Task) {
	environ := c.Workspace.Environ
	for _, task := range tasks {
		agents, err := c.Preflight.Agents(task)
		if err != nil {
			f.fail("agent", err)
			continue
		}
		for _, a := range agents {
			switch {
			case a.Installed(environ):
				f.note(Fine, "agent", "%s is ready", a)
			case proc.Shell{Env: environ}.Has("npm"):
				f.note(Fine, "agent", "%s has its key, and will be installed from npm", a)
			default:
				f.note(Advice, "agent", "%s has its key, but neither it nor npm is on the PATH; install one of them", a)
			}
		}
	}
}

// checkDelivery runs the preflight of each task. It also tries the requests that a run makes only once there is work.
func (c Command) checkDelivery(ctx context.Context, f *Findings, tasks []work.Task, base plan.Base) {
	for _, task := range tasks {
		status, err := c.Backlog.Tracker.Status(ctx, task.Name)
		if err != nil {
			f.fail("branch", err)
			continue
		}
		for _, finding := range c.Preflight.Inspect(ctx, task, plan.NewRoute(status, "", base, false)) {
			for _, warning := range finding.Warnings {
				f.note(Advice, finding.Subject, "%s", warning)
			}
			f.fail(finding.Subject, finding.Refusal)
		}
	}
	fine, failures := c.Preflight.Account.Probe(ctx, base.Branch)
	for _, err := range failures {
		f.fail("token", err)
	}
	f.fineIfNothingAbout("token", fine)
	f.fineIfNothingAbout("branch", "no ref or ruleset is in the way")
}

// checkGates runs each set of gates on the base, once, and asks the policy whether a run would go on from there.
func (c Command) checkGates(ctx context.Context, f *Findings, tasks []work.Task, base plan.Base) {
	permit, err := c.Workspace.Admit(ctx, workspace.Origin{})
	if err != nil {
		f.fail("gates", err)
		return
	}
	checked := map[string]work.Evidence{}
	for _, task := range tasks {
		key := verify.BaseKey(task, base.Commit)
		if _, seen := checked[key]; !seen {
			checked[key], err = c.Verifier.Verify(ctx, verify.Request{
				Task: task, Base: base.Commit, Commit: base.Commit, Permit: permit,
				Target: vault.Branch{Name: base.Branch, Tip: base.Commit},
			})
			f.fail("gates", err)
		}
		c.judgeBase(f, task, checked[key])
	}
}

func (c Command) judgeBase(f *Findings, task work.Task, base work.Evidence) {
	refusal := policy.Refusal(task, &base)
	switch {
	case refusal == policy.SetupFailed:
		f.note(Fault, "setup", "%s", render.Refusal(refusal, base))
	case refusal != "":
		f.note(Fault, "gates", "%s would be refused, because %s", task.Name, render.Refusal(refusal, base))
	case base.Verdict == work.NotVerifiable:
		f.note(Advice, "gates", "%s has none, so its work can never be green; set %s", task.Name, c.Options.Spell("verify"))
	}
	// With no base check, a run finds that out only after its agent.
	if base.Verdict == work.Void && refusal != policy.BaseVoid {
		f.note(Fault, "gates", "%s", render.Refusal(policy.BaseVoid, base))
	}
	for _, gate := range base.Gates {
		command := "`" + strings.Join(strings.Fields(gate.Command), " ") + "`"
		switch complaint := cannotPass(gate); {
		case gate.Status == work.GatePassed:
			f.note(Fine, "gates", "%s passes on the base, in %.1fs", command, gate.Seconds)
		case complaint != "" && task.Policy.BaseCheck != work.BaseOff:
			f.note(Fault, "gates", "%s cannot pass as it is written (%s); mend it in %s or, if the agent is to create what "+
				"it lacks, set base_check to off", command, complaint, c.Options.Spell("verify"))
		case gate.Status == work.GateTimedOut:
			f.note(Fault, "gates", "%s timed out on the base; raise %s", command, c.Options.Spell("verify_timeout"))
		default:
			fails := fmt.Sprintf("%s fails on the base (exit code %d)", command, gate.ExitCode)
			f.note(Advice, "gates", "%s, so a task is green only if its work mends that", fails)
		}
		if gate.Closed != "" && refusal == "" {
			f.note(Advice, "gates", "%s fails, and %s", command, gate.Closed)
		}
	}
}
