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

// resume returns the next action towards starting the agent again in the step that has just ended, and false if that is
// not due. The tree must be safe to fall back to, and no limit that the user set is ever resumed past.
func (s State) resume(last Run) (Action, bool) {
	left := last.Work()
	untouched := left.ID != 0 && left.ID == s.OnDisk && !left.tried()
	if !untouched || s.limitReached() != "" || !s.usageKnown(last) || !s.Safe() {
		return Action{}, false
	}
	if last.awaitsProvider() {
		return s.waitForProvider(last)
	}
	why := s.whyResume(last)
	if why == "" || last.Capped || !s.inTime(last, s.Now) {
		return Action{}, false
	}
	a, ok := s.runFrom(left, last.Step, why)
	a.Resume = last.Resume + 1
	a.Conversation = last.Conversation
	// In a loop, the conversation is what led it round.
	if why == NewConversation || why == NextAgent || last.Ending == work.Looping {
		a.Conversation = ""
	}
	return a, ok
}

// waitForProvider returns the wait after a provider's failure, and false if nobody knows how long it would be or it
// does not fit the limits.
func (s State) waitForProvider(last Run) (Action, bool) {
	a := s.act(Wait, last.Work(), ProviderDown)
	a.Until = s.retryAt(last)
	fitsMaxWait := s.MayWait() > 0 && a.Until.Sub(last.Ended) <= s.MayWait()
	return a, !a.Until.IsZero() && fitsMaxWait && s.inTime(last, a.Until)
}

// whyResume returns the reason to start the agent again after a run, or "".
func (s State) whyResume(last Run) Reason {
	resumes := s.Runs.coding(s.Attempt).where(Run.spendsResume)
	lastResumeChangedNothing := len(resumes) > 0 && len(last.sideWork()) == 0 &&
		s.Runs.Candidate(resumes.Last().From).Tree == last.Work().Tree
	askedToDeclare := slices.ContainsFunc(resumes, func(r Run) bool { return r.Why == Undeclared })
	switch {
	case last.HandsOverTo != "":
		return NextAgent
	case last.Ending == work.ProviderError:
		return WaitOver
	case last.Done:
		return ""
	case s.conversationFailed(last) && !last.Renewed:
		return NewConversation
	case last.Step != work.StepCode || len(resumes) >= s.Task.Policy.Resumes:
		return ""
	case last.resumable() && s.Task.Policy.OnTimeout == work.Salvage && !lastResumeChangedNothing:
		return Interrupted
	case last.Ending == work.Finished && s.MustDeclare && !last.PromptUnread && !askedToDeclare:
		return Undeclared
	}
	return ""
}

// conversationFailed reports whether a run's conversation is what kept it from going on: the provider turned it down,
// or it was continued and got nowhere, as when it is lost or hangs. Without resumes, only one that a repair took over
// is replaced.
func (s State) conversationFailed(run Run) bool {
	changedNothing := len(run.sideWork()) == 0 && run.Work().Tree == s.Runs.Candidate(run.From).Tree
	if run.Rejected() {
		return run.Continued || s.Task.Policy.Resumes > 0
	}
	return run.Continued && run.resumable() && changedNothing
}

// awaitsProvider reports whether nothing but a wait can follow the run.
func (r Run) awaitsProvider() bool {
	return r.Ending == work.ProviderError && r.WaitEnded.IsZero() && r.HandsOverTo == ""
}

// resumable reports whether the run was cut short by something that may not happen again.
func (r Run) resumable() bool {
	return slices.Contains([]work.Ending{work.Stalled, work.Looping, work.Failed, work.Truncated}, r.Ending)
}

// spendsResume tells a run that counts toward `resumes` from one that follows a wait or a failed conversation.
func (r Run) spendsResume() bool { return r.Why == Interrupted || r.Why == Undeclared }

// inTime reports whether a step may still go on at a time.
func (s State) inTime(step Run, at time.Time) bool {
	timeout := s.Task.Limits.Timeout
	beforeDeadline := s.Deadline.IsZero() || at.Before(s.AgentsBy())
	beforeTimeout := timeout == 0 || at.Before(s.Pauses.After(step.StepBegan, timeout))
	return beforeDeadline && beforeTimeout
}

// usageKnown reports whether each budget can still be kept after a run. One that was never served used nothing.
func (s State) usageKnown(r Run) bool {
	neverServed := !r.Worked && (r.Fault != nil || r.Continued && r.Ending == work.Failed)
	tokensKnown := s.Task.Limits.MaxTokens == 0 || r.Usage.Tokens != nil
	costKnown := s.Task.Limits.MaxCostUSD == 0 || r.Usage.CostUSD != nil
	return neverServed || tokensKnown && costKnown
}

// retryAt is when the provider that failed a run is worth trying again, or zero if that is not known.
func (s State) retryAt(last Run) time.Time {
	fault := last.Fault
	if fault == nil || !fault.Passes() || fault.Kind == work.UsageLimit && fault.Resets.IsZero() {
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
	for _, run := range s.AllRuns() {
		if s.failedRetry(run) {
			total += s.Pauses.Between(run.Began, run.Ended)
		} else {
			total += run.Waited
		}
		total += max(0, s.Pauses.Between(run.Ended, cmp.Or(run.WaitEnded, run.Ended)))
	}
	return total
}

// WaitAfter is how long Salvage waited after the run.
func (r Run) WaitAfter() time.Duration { return max(0, r.WaitEnded.Sub(r.Ended)) }

// MayWait is what is left of max_wait. Without resumes nothing is waited for.
func (s State) MayWait() time.Duration {
	if s.Task.Policy.Resumes == 0 {
		return 0
	}
	return max(0, s.MaxWait-s.Waited())
}

// ProviderFailed reports whether the provider failed the agent's last run.
func (s State) ProviderFailed() bool { return s.Runs.Last().Ending == work.ProviderError }

// NoAgentLeft reports whether that leaves the task no other agent.
func (s State) NoAgentLeft() bool { return s.ProviderFailed() && s.Runs.Last().HandsOverTo == "" }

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
