package agent

import (
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/provider"
	"salvage/internal/machine/proc"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// longestBackoff is more than any agent's ordinary pause between two retries.
const longestBackoff = time.Minute

// retries is the account of an agent's own failed retries and waiting.
type retries struct {
	// since is when the present trouble began, if there is any, and before the length of those that are over.
	since  time.Time
	before time.Duration
	// last is the last notice, and notice that one as it is shown.
	last   provider.Report
	notice string
	// until is when the agent has said that it will try again, and cause why, if that is more than a backoff.
	until time.Time
	cause provider.Report
}

func (r *retries) begin(at time.Time) {
	if r.since.IsZero() {
		r.since = at
	}
}

// end records that the model has answered.
func (r *retries) end() {
	if !r.since.IsZero() {
		r.before, r.since, r.until = r.total(time.Now()), time.Time{}, time.Time{}
	}
}

func (r *retries) total(now time.Time) time.Duration {
	if r.since.IsZero() {
		return r.before
	}
	return r.before + proc.Pauses().Between(r.since, now)
}

func (a *activity) Retry(report provider.Report, pause time.Duration) {
	now, r := time.Now(), &a.retries
	r.begin(now)
	r.last, r.notice = report, a.brief(report.Text)
	a.Warn(report.Text)
	switch {
	case report.BadKey():
		// Agents retry that for minutes, to no purpose.
		if !a.badKey.Stop() {
			a.badKey = providerError("the provider refused the key: "+r.notice, provider.Report{Kind: work.FatalFault})
		}
	case report.Kind == work.UsageLimit || pause > longestBackoff:
		r.until, r.cause = guard.Latest(report.Resets, now.Add(pause)), report
		if report.Resets.IsZero() {
			r.cause.Resets, r.cause.FromProvider = r.until, true
		}
	default:
		return
	}
	a.hurry()
}

// judgeWait puts off the stall clock for an agent that says it is waiting, or stops one that would wait too long.
func (w *watcher) judgeWait() ending {
	r, f, l := w.retries, &w.facts, w.job.Limits
	if r.until.IsZero() {
		f.WaitsUntil = time.Time{}
	}
	// A pause that is over before it could be taken for a stall needs no leave.
	harmless := r.cause.Kind != work.UsageLimit && (!l.Streams || r.until.Before(guard.StallAt(l, *f)))
	if harmless || !r.until.After(guard.Latest(f.Now, f.WaitsUntil)) || w.final.Stop() {
		return ending{}
	}
	until := r.until.UTC().Format("Jan 2 15:04:05 UTC")
	if ceiling, _ := guard.Ceiling(l, *f); !ceiling.IsZero() && !r.until.Before(ceiling) {
		return providerError("it would wait for its provider until "+until+", when no time is left: "+r.notice, r.cause)
	}
	if r.total(r.until) > w.job.MayWait || w.job.HasStandIn && r.cause.Kind == work.UsageLimit {
		return providerError("it would wait for its provider until "+until+", longer than it may: "+r.notice, r.cause)
	}
	// An agent may repeat its notice while it waits.
	if !f.WaitsUntil.After(f.Now) || r.until.Sub(f.WaitsUntil) > longestBackoff {
		w.job.Console.Say("%s is waiting for its provider until %s (%s from now)",
			w.preset.Name, until, spell.Roughly(r.until.Sub(f.Now).Round(time.Second)))
	}
	f.WaitsUntil = r.until
	return ending{}
}
