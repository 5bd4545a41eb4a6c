package agent

import (
	"context"
	"os"
	"strconv"
	"time"

	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
)

// What a `command` is told, to pass on to the agent's own flags.
const (
	budgetVariable       = "SALVAGE_BUDGET_USD"
	conversationVariable = "SALVAGE_CONVERSATION"
	modelVariable        = "SALVAGE_MODEL"
)

// prepare returns the shell that the agent runs in, once its settings are written.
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

// launch returns what starts the agent, and where.
func (a *Agent) launch(job Job) (proc.Shell, proc.Command) {
	if !a.launchesItself() {
		if job.Resume != "" && a.preset != preset.ACP {
			job.Shell = job.Shell.With(conversationVariable, job.Resume)
		}
		if a.config.Model != "" {
			job.Shell = job.Shell.With(modelVariable, a.config.Model)
		}
		return job.Shell, proc.Bash(job.command)
	}
	user := job.Shell.User
	args := a.preset.Args(preset.Launch{
		Extra: job.args, Resume: job.Resume, BudgetUSD: budgetLeft(job),
		AsRoot: user == nil && os.Geteuid() == 0 || user != nil && user.UID == 0,
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	return job.Shell, proc.Command{Args: append([]string{a.program}, args...)}
}
