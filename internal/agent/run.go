package agent

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"salvage/internal/agent/preset"
	"salvage/internal/guard"
	"salvage/internal/logs"
	"salvage/internal/proc"
	"salvage/internal/redact"
	"salvage/internal/work"
)

// Job is one run of an agent.
type Job struct {
	Shell proc.Shell
	// Prompt must stand by itself even with Resume, since a conversation may turn out to be gone.
	Prompt string
	// PromptFile is where the agent can also read the prompt.
	PromptFile string
	Limits     work.Limits
	// StepBegan, if set, is when Limits.Timeout counts from, so that it covers a step's resumes and waits together.
	StepBegan time.Time
	// MayWait is what is left of max_wait. Zero allows no waiting.
	MayWait time.Duration
	// Spent is what the task's earlier runs used. It counts toward the budgets.
	Spent work.Usage
	// StopBy is the deadline less the reserve. Zero means none.
	StopBy time.Time
	// Resume is the Conversation of an earlier run by this Agent, with the same HOME and directory.
	Resume string
	// RawLog is where the stream is stored, masked and capped. A preset's stderr goes beside it, with ".stderr" added.
	RawLog  string
	Console *logs.Console
	Secrets *redact.Secrets
	// Files scans the worktree: when a file last changed, and a fingerprint of its content. It is called only before
	// a stall, on suspicion of a loop, and for the line about a quiet agent.
	Files func() (changed time.Time, content string)
	// Boundary is called when a tool starts or ends. It must not block.
	Boundary func()
}

// budgetVariable tells a `command` what is left of max_cost_usd, so that it can pass that to the agent's own flag.
const budgetVariable = "SALVAGE_BUDGET_USD"

// Run runs the agent until it ends or must be stopped. No process that it started is alive when Run returns.
// Cancelling ctx is an ending like any other; the error is only for a failure of Salvage's own.
func (a *Agent) Run(ctx context.Context, job Job) (work.AgentRun, error) {
	if job.Files == nil {
		job.Files = func() (time.Time, string) { return time.Time{}, "" }
	}
	if job.Boundary == nil {
		job.Boundary = func() {}
	}
	if !a.launchesItself() || !conversationID.MatchString(job.Resume) {
		job.Resume = ""
	}
	defer job.Console.Group("Agent: " + a.preset.Name)()
	job.Shell = a.prepare(ctx, job)

	run, answered, err := a.runOnce(ctx, job)
	if err == nil && job.Resume != "" && !answered && (run.Ending == work.Failed || run.Ending == work.Truncated) {
		job.Console.Say("%s could not resume its conversation (%s); starting a new one", a.preset.Name, run.Detail)
		job.Resume = ""
		run, _, err = a.runOnce(ctx, job)
	}
	return run, err
}

func (a *Agent) prepare(ctx context.Context, job Job) proc.Shell {
	sh, script := job.Shell, ""
	if a.preset.Prepare != nil {
		sh, script = a.preset.Prepare(sh)
	}
	if script != "" {
		relay := job.Console.Relay()
		defer relay.Close()
		if _, err := runHelper(ctx, sh, proc.Bash(script), time.Minute, relay); err != nil && ctx.Err() == nil {
			job.Console.Warn("could not write the settings of %s: %v", a.preset.Name, err)
		}
	}
	if job.Limits.MaxCostUSD > 0 && !a.launchesItself() {
		sh = sh.With(budgetVariable, budgetLeft(job))
		if a.preset.Cost == preset.CostAtEnd {
			job.Console.Warn("%s reports its cost only when it ends, so max_cost_usd stops this run only if "+
				"command passes $%s to the agent's own budget flag", a.preset.Name, budgetVariable)
		}
	}
	return sh
}

func budgetLeft(job Job) string {
	if job.Limits.MaxCostUSD <= 0 {
		return ""
	}
	const least = 0.0001
	return strconv.FormatFloat(max(least, job.Limits.MaxCostUSD-valueOf(job.Spent.CostUSD)), 'f', 4, 64)
}

// runOnce starts the agent once. It also reports whether the model ever answered.
func (a *Agent) runOnce(ctx context.Context, job Job) (run work.AgentRun, answered bool, err error) {
	if ctx.Err() != nil {
		return work.AgentRun{Ending: cancelled.Ending, Detail: cancelled.Detail}, false, nil
	}
	now := time.Now()
	if d := guard.Decide(job.Limits, guard.Facts{Now: now, Started: now, StopBy: job.StopBy, Spent: job.Spent}); d.Stop() {
		return work.AgentRun{Ending: d.Ending, Detail: d.Detail}, false, nil
	}
	a.mu.Lock()
	program, earlier := a.program, a.conversations[job.Resume]
	a.mu.Unlock()

	s := newStream(a.preset, a.config.Ignore, job, earlier)
	c := proc.Bash(a.config.Command)
	if a.launchesItself() {
		user := job.Shell.User
		c = proc.Command{Args: append([]string{program}, a.preset.Args(preset.Launch{
			Extra: a.config.Args, Resume: job.Resume, BudgetUSD: budgetLeft(job),
			AsRoot: user == nil && os.Geteuid() == 0 || user != nil && user.UID == 0,
		})...)}
	}
	// Lingering shows the agent's own exit at once, before the guard could take slow leftovers for a stall.
	c.Stdin, c.Stdout, c.Linger = job.Prompt, s.stdout, true
	if s.stderr != nil {
		c.Stderr = s.stderr
	}
	p, err := job.Shell.Start(ctx, c)
	if err != nil {
		_ = s.close()
		return work.AgentRun{}, false, fmt.Errorf("start the agent: %w", err)
	}

	w := newWatcher(a.preset, job, p, s, earlier)
	stopped, stall := w.watch(ctx)
	for _, survivor := range p.Stop() {
		job.Console.Warn("could not end a process that the agent left behind: %s", s.activity.brief(survivor))
	}
	if err := s.close(); err != nil {
		job.Console.Warn("%v", err)
	}
	w.wrapUp()

	run = conclude(a.preset, s, p.Wait(), stopped)
	run.Stall = stall
	if a.launchesItself() && s.activity.conversation != "" {
		run.Conversation = s.activity.conversation
		a.mu.Lock()
		defer a.mu.Unlock()
		earlier.Tokens += valueOf(run.Usage.Tokens)
		earlier.CostUSD += valueOf(run.Usage.CostUSD)
		a.conversations[run.Conversation] = counted{earlier.Totals, max(earlier.logged, w.logged)}
	}
	return run, s.activity.answered, nil
}
