package proxy

import (
	"maps"
	"slices"
	"sync"
	"time"

	"salvage/internal/agent/price"
	"salvage/internal/agent/provider"
	"salvage/internal/machine/proc"
)

// Seen is what the wire has told of a run: of the agent, its sub-agents and whatever else had the run's key.
type Seen struct {
	// Calls counts the model calls that were sent on, and Streaming the replies that have begun and not ended.
	Calls, Streaming int
	// Output is when a model last said or thought anything.
	Output time.Time

	// Tokens is the sum of what the replies reported, those that were cut included. Uncounted are the whole replies
	// that reported nothing.
	Tokens    int64
	Uncounted int
	// Sample has the tokens of the replies that have ended.
	Sample price.Sample
	// OverBudget is true once a call was refused for MaxTokens.
	OverBudget bool

	// Failure is the last one, unless the provider has served since.
	Failure *Failure
	// Waited is the time that went into outages and limits.
	Waited time.Duration
	// Refused describes the first few kinds of request that were not let out.
	Refused []string
}

// Failure is a call that the provider failed.
type Failure struct {
	provider.Report
	At time.Time
}

// Usage is nil where a sum of zero would be a guess: the agent may have found another way to a model, or the provider
// may report nothing.
func (s Seen) Usage() *int64 {
	if s.Tokens == 0 && (s.Calls == 0 || !s.Output.IsZero()) {
		return nil
	}
	return &s.Tokens
}

// ledger gathers what all of a run's calls show. It is safe for concurrent use.
type ledger struct {
	budget int64

	mu  sync.Mutex
	all Seen
	// The agent is taken to wait from its last failure, until it is served or can no longer be backing off.
	waitFrom, waitUntil time.Time
}

func (l *ledger) change(f func(*Seen)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(&l.all)
}

func (l *ledger) seen(now time.Time) (seen Seen) {
	l.change(func(s *Seen) {
		seen = *s
		seen.Sample = maps.Clone(s.Sample)
		seen.Waited += l.waiting(now)
	})
	return seen
}

// admit counts a call, or reports that the budget allows no more.
func (l *ledger) admit() (admitted bool) {
	l.change(func(s *Seen) {
		admitted = l.budget <= 0 || s.Tokens < l.budget
		if admitted {
			s.Calls++
		} else {
			s.OverBudget = true
		}
	})
	return admitted
}

func (l *ledger) refuse(what string) {
	const most = 5
	l.change(func(s *Seen) {
		if len(s.Refused) < most && !slices.Contains(s.Refused, what) {
			s.Refused = append(s.Refused, what)
		}
	})
}

// accept records that a reply has begun, and end that it is over.
func (l *ledger) accept() { l.change(func(s *Seen) { s.Streaming, s.Failure = s.Streaming+1, nil }) }

func (l *ledger) end(model string, used price.Tokens, uncounted bool) {
	l.change(func(s *Seen) {
		if s.Sample == nil {
			s.Sample = price.Sample{}
		}
		s.Sample.Add(model, used)
		s.Streaming--
		if uncounted {
			s.Uncounted++
		}
	})
}

func (l *ledger) spend(tokens int64) { l.change(func(s *Seen) { s.Tokens += tokens }) }

func (l *ledger) output(now time.Time) {
	l.change(func(s *Seen) {
		s.Output, s.Failure = now, nil
		l.endWait(now)
	})
}

// fail records a failure. Calls that fail side by side wait for the same time, which is counted once.
func (l *ledger) fail(report provider.Report, now time.Time) {
	// longestBackoff is more than any agent's ordinary pause between two retries.
	const longestBackoff = time.Minute
	f := provider.Blame(provider.Evidence{Wire: report}, now)
	l.change(func(s *Seen) {
		l.endWait(now)
		if f.Passes() {
			// A time such as "in 2 hours" counts from now, and not from when the report is read.
			report.Resets = f.Resets
			l.waitFrom, l.waitUntil = now, now.Add(max(0, f.Resets.Sub(now))).Add(longestBackoff)
		}
		s.Failure = &Failure{report, now}
	})
}

func (l *ledger) endWait(now time.Time) {
	l.all.Waited += l.waiting(now)
	l.waitFrom, l.waitUntil = time.Time{}, time.Time{}
}

func (l *ledger) waiting(now time.Time) time.Duration {
	return max(0, min(proc.Pauses().Between(l.waitFrom, now), l.waitUntil.Sub(l.waitFrom)))
}
