package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/git/vault"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// CheckParts is what Check needs.
type CheckParts struct {
	Backlog   backlog.Backlog
	Preflight *Preflight
	Workspace *workspace.Workspace
	Verifier  *verify.Verifier
	// Probe tries the requests that publishing makes, and changes nothing.
	Probe func(ctx context.Context, baseBranch string) []error
}

// CheckFailed is the check of a repository that cannot be opened.
func CheckFailed(o config.Options, err error) Findings {
	if _, ok := errors.AsType[settings.Error](err); ok {
		return Findings{{Fault, "options", fault.Explain(err)}}
	}
	return append(checkLimits(o), Finding{Fault, "git", fault.Explain(err)})
}

func checkLimits(o config.Options) (f Findings) {
	for _, problem := range o.Contradictions() {
		f.note(map[bool]Level{true: Fault, false: Advice}[problem.Fatal], "limits", "%s %s", problem.What, problem.Remedy)
	}
	if len(f) == 0 {
		f.note(Fine, "limits", "none contradicts another")
	}
	return f
}

// Check looks for all that would stop a run or waste it. It runs setup and the gates on the base, starts no agent,
// and changes nothing on GitHub.
func Check(ctx context.Context, p CheckParts) Findings {
	o := p.Backlog.Tasks.Options
	var f Findings
	f.origins("", o, o.Origins)
	f = append(f, checkLimits(o)...)
	base, err := p.Backlog.Tracker.Base(ctx)
	hasBase := f.result("git", err, "work starts from %.7s of %s", base.Commit, base.Branch)
	tasks, due := p.checkTasks(ctx, &f)
	for _, task := range tasks {
		if task.File != "" {
			f.origins("for "+task.Name+", ", o, config.TaskOrigins(p.Preflight.Vault.Source().Root, task.File))
		}
	}
	for _, task := range tasks {
		switch a, err := p.Preflight.agentFor(task); {
		case err != nil || a.Installed(p.Workspace.Environ):
			f.result("agent", err, "%s is ready", o.Agent)
		case proc.Shell{Env: p.Workspace.Environ}.Has("npm"):
			f.note(Fine, "agent", "%s has its key, and will be installed from npm", o.Agent)
		default:
			f.note(Advice, "agent", "%s has its key, but neither it nor npm is on the PATH; install one of them", o.Agent)
		}
	}
	p.checkProxy(&f)
	if hasBase {
		p.checkToken(ctx, &f, base)
		p.checkBranches(ctx, &f, due, base)
		p.checkGates(ctx, &f, tasks, base)
	}
	return f
}

// checkTasks gives the tasks to check, and those that are due. For none, it gives one that has only the options.
func (p CheckParts) checkTasks(ctx context.Context, f *Findings) (tasks, due []work.Task) {
	o := p.Backlog.Tasks.Options
	standIn := []work.Task{o.PromptTask("")}
	if err := backlog.CheckOptions(o, p.Backlog.Tasks.Event, p.Preflight.Links); err != nil {
		f.note(Advice, "tasks", "%v", err)
		return standIn, standIn
	}
	agenda, err := p.Backlog.Read(ctx, false)
	requests := agenda.Requests
	for _, r := range requests {
		tasks = append(tasks, r.Task)
		if r.Skip.Reason == plan.Due {
			due = append(due, r.Task)
		}
	}
	switch {
	case !f.result("tasks", err, "%d read, %d due", len(tasks), len(due)) || len(tasks) == 0:
		return standIn, standIn
	case len(due) == 0:
		return tasks, standIn
	}
	return tasks, due
}

// checkBranches looks for refs and rules in the way of each task's branch.
func (p CheckParts) checkBranches(ctx context.Context, f *Findings, tasks []work.Task, base plan.Base) {
	before := len(*f)
	for _, task := range tasks {
		status, err := p.Backlog.Tracker.Status(ctx, task.Name)
		var warnings []string
		if err == nil {
			warnings, err = p.Preflight.Obstacles.Find(ctx, task, plan.NewRoute(status, "", base, false))
		}
		for _, warning := range warnings {
			f.note(Advice, "branch", "%s", warning)
		}
		if err != nil {
			f.result("branch", err, "")
		}
	}
	if len(*f) == before {
		f.note(Fine, "branch", "no ref or ruleset is in the way")
	}
}

func (p CheckParts) checkToken(ctx context.Context, f *Findings, base plan.Base) {
	if p.Preflight.Links.Local() {
		f.note(Fine, "publishing", "work goes to the local repository; to check a token, add --repo OWNER/NAME")
		return
	}
	if p.Backlog.Tasks.Options.HandsOff() {
		f.note(Fine, "publishing", "work is handed to another job, whose token is not checked here")
		return
	}
	failures := append(p.Probe(ctx, base.Branch), p.Preflight.Authorship.Check())
	failures = slices.Insert(failures, 0, p.Preflight.checkPush(ctx, base.Commit))
	for _, err := range failures {
		if err != nil {
			f.result("token", err, "")
		}
	}
	if errors.Join(failures...) == nil {
		f.note(Fine, "token", "it may push, and GitHub refused none of the requests for pull requests, issues and statuses")
	}
}

// checkGates runs each set of gates on the base, once.
func (p CheckParts) checkGates(ctx context.Context, f *Findings, tasks []work.Task, on plan.Base) {
	base := on.Commit
	permit, err := p.Workspace.Admit(ctx, workspace.Origin{})
	if err != nil {
		f.result("gates", err, "")
		return
	}
	spell, checked := p.Backlog.Tasks.Options.Spell, map[string]work.Evidence{}
	for _, task := range tasks {
		key := verify.BaseKey(task, base)
		if _, seen := checked[key]; !seen {
			checked[key], err = p.Verifier.Verify(ctx, verify.Request{
				Task: task, Base: base, Commit: base, Permit: permit, Target: vault.Branch{Name: on.Branch, Tip: base},
			})
			switch evidence := checked[key]; {
			case err != nil:
				f.result("gates", err, "")
			case evidence.Verdict == work.NotVerifiable:
				f.note(Advice, "gates", "%s has none, so its work can never be green; set %s", task.Name, spell("verify"))
			case evidence.Verdict == work.Void:
				f.note(Fault, "gates", "while they ran, %s, which voids every verdict; make them leave tracked files alone",
					evidence.Detail)
			case len(evidence.Gates) == 0:
				f.note(Fault, "setup", "%s; mend %s", evidence.Detail, spell("setup"))
			}
		}
		for _, gate := range checked[key].Gates {
			f.gate(gate, task, spell)
		}
	}
}

func (f *Findings) gate(gate work.GateRun, task work.Task, spell func(string) string) {
	command := "`" + strings.Join(strings.Fields(gate.Command), " ") + "`"
	fails := fmt.Sprintf("%s fails on the base (exit code %d)", command, gate.ExitCode)
	switch {
	case gate.Status == work.GatePassed:
		f.note(Fine, "gates", "%s passes on the base, in %.1fs", command, gate.Seconds)
	case gate.NeverStarted():
		f.note(Fault, "gates", "%s cannot start (exit code %d); install what it needs with %s or %s",
			command, gate.ExitCode, spell("setup"), spell("packages"))
	case gate.Status == work.GateTimedOut:
		f.note(Fault, "gates", "%s timed out on the base; raise %s", command, spell("verify_timeout"))
	case task.Policy.BaseCheck == work.BaseGreen:
		f.note(Fault, "gates", "%s; mend it, or set %s to report", fails, spell("base_check"))
	default:
		f.note(Advice, "gates", "%s, so a task is green only if its work mends that", fails)
	}
}
