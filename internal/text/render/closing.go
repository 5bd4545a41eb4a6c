package render

import (
	"fmt"
	"strings"
	"time"

	"salvage/internal/work"
)

// Closing ends a run on the command line: its outcomes, how to go on, what was overrun, and its total time and cost.
// ByHand says that Ctrl-C stopped it.
func Closing(reports []work.Report, links work.RunLinks, took time.Duration, byHand bool) string {
	var out strings.Builder
	out.WriteString(outcomes(reports))
	if byHand {
		out.WriteString("Stopped by Ctrl-C, which spends no max_runs.\n")
	}
	var cost work.Cost
	ran := 0
	for _, r := range reports {
		if r.Outcome == work.Skipped {
			continue
		}
		cost, ran = cost.Plus(r.Cost()), ran+1
		for _, over := range overruns(r.Usage, r.Task.Limits) {
			fmt.Fprintf(&out, "%s overran its budget: %s.\n", OneLine(r.Task.Name), over)
		}
		if r.Question != "" {
			fmt.Fprintf(&out, "To answer:    %s\n", CommandLine("continue", r.Task.Name, "'YOUR ANSWER' "+links.ContinueFlags))
		} else if r.Outcome == work.Incomplete && !r.Broken() {
			fmt.Fprintf(&out, "To continue:  %s\n", CommandLine("continue", r.Task.Name, links.ContinueFlags))
		}
	}
	if byHand && ran < len(reports) {
		out.WriteString("To continue with all that is due, run the same command again.\n")
	}
	fmt.Fprintf(&out, "Total: %s in %s, %s.\n", count(ran, "task"), elapsed(took), spending(cost))
	return out.String()
}

// overruns names the budgets that a usage went past. Usage is known only after the fact, so a stop comes late.
func overruns(u work.Usage, l work.Limits) (over []string) {
	if l.MaxCostUSD > 0 && u.CostUSD != nil && *u.CostUSD > l.MaxCostUSD {
		over = append(over, fmt.Sprintf("%s, where max_cost_usd is %g", usage(work.Usage{CostUSD: u.CostUSD}), l.MaxCostUSD))
	}
	if l.MaxTokens > 0 && u.Tokens != nil && *u.Tokens > l.MaxTokens {
		over = append(over, fmt.Sprintf("%s tokens, where max_tokens is %s", thousands(*u.Tokens), thousands(l.MaxTokens)))
	}
	return over
}

// Unseen tells a person that a run works on a commit, and not on the files of their checkout.
func Unseen(files []string) string {
	return fmt.Sprintf("The agent starts from a commit, and does not see what is uncommitted in your checkout: %s. "+
		"Commit what it needs.", PathList(files))
}

// AddsToDraft says, before an agent is paid, that it does not start from the base.
func AddsToDraft(task work.Task, t work.Target) string {
	text := fmt.Sprintf("This run adds to the draft that an earlier one left on %s, at %.7s.", task.Branch(), t.BranchHead)
	if t.Draft == 0 && task.File == "" {
		text += " For other work, give it another --name."
	}
	return text
}
