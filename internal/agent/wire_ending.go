package agent

import (
	"os"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/provider"
	"salvage/internal/work"
)

// closeWire ends the proxy, once the agent's processes are gone, and takes its last reading.
func (w *watcher) closeWire(end ending) {
	if w.job.proxy != nil {
		w.job.proxy.Close()
		w.readStream()
		w.mentionWire(end.Ending != work.Cancelled)
	}
}

// correct gives the ending that the wire shows, where the agent's own says less. Many agents exit 0 when their provider
// has failed them, or give no reason, or no time at which a limit resets.
func (w *watcher) correct(end ending) ending {
	on, failure := &w.wire, w.wire.providersFault()
	switch {
	case failure == nil && !on.OverBudget, !w.gaveUp(end):
	case on.OverBudget:
		return ending{Decision: guard.Decide(w.job.Limits, guard.Facts{Spent: w.facts.Spent})}
	case end.Ending != work.ProviderError:
		return w.providerFailed(failure)
	case !failure.Resets.IsZero() || !hasReset(end.report):
		end.report = failure.Report
	}
	return end
}

// gaveUp reports whether an ending may be the agent's answer to a call that failed.
func (w *watcher) gaveUp(end ending) bool {
	switch end.Ending {
	case work.Failed, work.Truncated, work.ProviderError:
		return !end.capped
	case work.Finished:
		return !w.declared(end)
	}
	return false
}

func hasReset(report provider.Report) bool {
	f := provider.Classify(report, time.Now())
	return f != nil && !f.Resets.IsZero()
}

// declared reports whether the agent has said that it is done or blocked, after which no call matters.
func (w *watcher) declared(end ending) bool {
	for _, variable := range []string{"SALVAGE_DONE_FILE", "SALVAGE_BLOCKED_FILE"} {
		if _, err := os.Lstat(w.job.Shell.Getenv(variable)); err == nil {
			return true
		}
	}
	_, kind, _ := closingWords(w.stream, end, w.job.Prompt)
	return kind != ""
}

// addWire completes a run's account. The agent and the wire tell of the same waits, so the greater counts. The wire has
// no prices.
func (w *watcher) addWire(run *work.AgentRun) {
	on, own := &w.wire, run.Usage
	run.Usage, run.Waited = on.usage(w.preset, own), max(run.Waited, on.Waited)
	run.CostPartial = own.CostUSD != nil && own.Tokens != nil && on.Tokens > *own.Tokens
	run.Worked = run.Worked || w.stream.isPlain() && !on.Output.IsZero()
}
