package policy

import (
	"cmp"
	"slices"
	"time"

	"salvage/internal/work"
)

// The waits after an outage double from the first to the longest.
const (
	firstWait   = 5 * time.Second
	longestWait = 5 * time.Minute
)

// resume gives the next action towards starting the agent again in the step that has just ended, if that is due. The
// tree must be safe to fall back to, and no limit that the user set is ever resumed past.
func (s State) resume(last Run) (Action, bool) {
	left := last.Work()
	untouched := left.ID != 0 && left.ID == s.OnDisk && !left.tried()
	if !untouched || s.Task.Policy.Resumes == 0 || !s.Safe() || s.limitReached() != "" || !s.usageKnown(last) {
		return Action{}, false
	}
	if last.Ending == work.ProviderError && last.WaitEnded.IsZero() {
		a := s.act(Wait, left, ProviderDown)
		a.Until = s.retryAt(last)
		return a, !a.Until.IsZero() && a.Until.Sub(last.Ended) <= s.MayWait() && s.inTime(last, a.Until)
	}
	why := s.whyResume(last)
	if why == "" || last.Capped || !s.inTime(last, s.Now) {
		return Action{}, false
	}
	a, ok := s.runFrom(left, last.Step, why)
	a.Resume, a.Conversation = last.Resume+1, last.Conversation
	if last.Ending == work.Looping { // the conversation is what led it round
		a.Conversation = ""
	}
	return a, ok
}

func (s State) whyResume(last Run) Reason {
	resumes := s.Runs.coding(s.Attempt).where(Run.spendsResume)
	inVain := len(resumes) > 0 && s.Runs.Candidate(resumes.Last().From).Tree == last.Work().Tree &&
		len(last.sideWork()) == 0
	asked := slices.ContainsFunc(resumes, func(r Run) bool { return r.Why == Undeclared })
	switch {
	case last.Ending == work.ProviderError:
		return WaitOver
	case last.Step != work.StepCode || last.Done || len(resumes) >= s.Task.Policy.Resumes:
	case last.resumable() && s.Task.Policy.OnTimeout == work.Salvage && !inVain:
		return Interrupted
	case last.Ending == work.Finished && s.MustDeclare && !last.PromptUnread && !asked:
		return Undeclared
	}
	return ""
}

// resumable reports whether the run was cut short by something that may not happen again.
func (r Run) resumable() bool {
	return slices.Contains([]work.Ending{work.Stalled, work.Looping, work.Failed, work.Truncated}, r.Ending)
}

// spendsResume tells a run that counts toward `resumes` from one that follows a wait.
func (r Run) spendsResume() bool { return r.Why == Interrupted || r.Why == Undeclared }

// inTime reports whether a step may still go on at a time.
func (s State) inTime(step Run, at time.Time) bool {
	timeout := s.Task.Limits.Timeout
	return (s.Deadline.IsZero() || at.Before(s.AgentsBy())) && (timeout == 0 || at.Before(step.StepBegan.Add(timeout)))
}

// usageKnown reports whether each budget can still be kept after a run. One that was never served used nothing.
func (s State) usageKnown(r Run) bool {
	l, unserved := s.Task.Limits, r.Ending == work.ProviderError && !r.Worked
	return unserved || (l.MaxTokens == 0 || r.Usage.Tokens != nil) && (l.MaxCostUSD == 0 || r.Usage.CostUSD != nil)
}

// retryAt is when the provider that failed a run is worth trying again, or zero if that is not known.
func (s State) retryAt(last Run) time.Time {
	fault := last.Fault
	if fault == nil || fault.Kind == work.FatalFault || fault.Kind == work.UsageLimit && fault.Resets.IsZero() {
		return time.Time{}
	}
	first := cmp.Or(s.FirstWait, firstWait)
	wait := first
	for _, run := range slices.Backward(s.Runs) {
		if !s.failedRetry(run) {
			break
		}
		wait = min(2*wait, longestWait)
	}
	// A reset time is believed once. After that the waits grow, whatever the provider says.
	if retry := last.Ended.Add(wait); !fault.Resets.After(last.Ended) || wait > first && fault.Resets.Before(retry) {
		return retry
	}
	return fault.Resets
}

// failedRetry reports whether a run after a wait got nothing from the provider.
func (s State) failedRetry(r Run) bool {
	idle := !r.Worked && r.Work().Tree == s.Runs.Candidate(r.From).Tree
	return r.Why == WaitOver && r.Ending == work.ProviderError && idle
}

// Waited is the time that counts toward max_wait: Salvage's own waits, retries that failed, and the CLI's waiting.
func (s State) Waited() time.Duration {
	var total time.Duration
	for _, run := range s.Runs {
		if s.failedRetry(run) {
			total += run.Ended.Sub(run.Began)
		} else {
			total += run.Waited
		}
		total += run.Pause()
	}
	return total
}

// Pause is how long Salvage waited after the run.
func (r Run) Pause() time.Duration { return max(0, r.WaitEnded.Sub(r.Ended)) }

// MayWait is what is left of max_wait. Without resumes nothing is waited for.
func (s State) MayWait() time.Duration {
	if s.Task.Policy.Resumes == 0 {
		return 0
	}
	return max(0, s.MaxWait-s.Waited())
}

// ProviderFailed reports whether the provider failed the agent's last run.
func (s State) ProviderFailed() bool { return s.Runs.Last().Ending == work.ProviderError }

// interruptedTrees counts the different trees that this attempt's resumes began with, or that the next would.
func (s State) interruptedTrees() int {
	trees := map[string]bool{}
	for _, run := range s.Runs.coding(s.Attempt) {
		if from := s.Runs.Candidate(run.From); run.Resume > 0 && !from.Empty() {
			trees[from.Tree] = true
		}
	}
	left := s.Runs.coding(s.Attempt).Last().Work()
	if s.Task.Policy.Resumes > 0 && !left.Empty() && !left.tried() {
		trees[left.Tree] = true
	}
	return len(trees)
}

// StepOrigin is the candidate that the step of an action to run the agent began with, before any resume.
func (s State) StepOrigin(a Action) Candidate {
	if a.Resume == 0 {
		return s.Runs.Candidate(a.Candidate)
	}
	return s.Runs.Candidate(s.Runs.where(func(r Run) bool { return r.Resume == 0 }).Last().From)
}
