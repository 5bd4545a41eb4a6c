package agent

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/preset"
	"salvage/internal/agent/provider"
	"salvage/internal/machine/proc"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

// exitOutage is EX_TEMPFAIL, by which a `command` says that its provider is down.
const exitOutage = 75

// ending is why a run ends. Its zero value says that it goes on.
type ending struct {
	guard.Decision
	// report is the error that the agent gave, or that Salvage stopped it for.
	report provider.Report
	// capped is true for the agent's own turn or cost cap, and killed if a signal ended it that was not Salvage's.
	capped, killed bool
}

func ended(as work.Ending, detail string) ending {
	return ending{Decision: guard.Decision{Ending: as, Detail: detail}}
}

func providerError(detail string, report provider.Report) ending {
	return ending{Decision: guard.Decision{Ending: work.ProviderError, Detail: detail}, report: report}
}

var cancelled = ended(work.Cancelled, "it was cancelled from outside")

// settle returns the ending of a run whose stream is closed, before anybody is blamed for it. Stopped is why Salvage
// stopped it, if it did, and comes first: an agent that is interrupted may exit 0, or print a result.
func settle(s *stream, exit proc.Exit, stopped ending) ending {
	if stopped.Stop() {
		return stopped
	}
	end := ownEnding(s, exit)
	if statusOf := s.activity.preset.StatusOf; statusOf != nil {
		end.report.Status = cmp.Or(statusOf(exit.Code), end.report.Status)
	}
	if exit.Code == exitOutage && end.report.Text == "" {
		end.report = provider.Report{Text: exit.String() + ", an outage", Kind: work.Outage}
	}
	end.killed = killed(exit)
	return end
}

// ownEnding reads the ending of an agent that exited by itself. A preset's exit code proves little: each of them can
// exit 0 without having finished.
func ownEnding(s *stream, exit proc.Exit) ending {
	switch a := s.activity; {
	case s.isPlain() && exit.Code == 0:
		return ended(work.Finished, "")
	case exit.Lost, s.parser == nil:
		return ended(work.Failed, exit.String())
	case a.final.Ending == work.Finished && exit.Code != 0:
		return ended(work.Failed, exit.String()+", after it reported success")
	case a.final.Stop():
		return a.final
	case a.badKey.Stop():
		return a.badKey
	case exit.Code == 0 || a.recognised && killed(exit):
		return ended(work.Truncated, "its stream ended with no result ("+exit.String()+")")
	}
	why := s.activity.brief(likelyReason(s.stderr.Tail()))
	return ended(work.Failed, strings.TrimSuffix(exit.String()+": "+why, ": "))
}

// killed also knows the codes with which a shell or a launcher reports SIGINT, SIGKILL and SIGTERM.
func killed(exit proc.Exit) bool {
	return exit.Signal != 0 || exit.Code == 130 || exit.Code == 137 || exit.Code == 143
}

// account tells how a run went, once its stream is closed and its proxy too.
func (w *watcher) account(end ending) work.AgentRun {
	s, a, now := w.stream, w.stream.activity, time.Now()
	said := s.closingMessage(end, w.job.Prompt)
	run := work.AgentRun{
		Ending: end.Ending, Detail: end.Detail, Capped: end.capped, Conversation: a.conversation,
		FinalMessage: said.rest, Declared: said.kind, Question: logs.Cut(said.question, questionLength),
		NoToolCall: a.recognised && !a.called && !a.lostEvent,
	}
	if mayHaveGivenUp(end, said.kind != "" || w.declaredInFile()) {
		w.blame(&run, end, now)
	}
	// An agent that retries for ever is stopped like any that stalls, but its task is not to blame.
	stillRetrying := end.Ending == work.Stalled && !a.retries.since.IsZero()
	if found := provider.Blame(provider.Evidence{Own: a.retries.last}, now); stillRetrying && found.Passes() {
		run.Fault = &work.ProviderFault{Kind: found.Kind}
	}
	run.Detail = strings.TrimRight(run.Detail, ". ")
	if run.Ending == work.Failed && run.Fault == nil {
		if closed := w.job.Shell.Explain(strings.Join(s.lastWords(end), "\n")); closed != "" {
			run.Detail += "; " + closed
		}
	}

	own := a.usage
	if run.Fault != nil && run.Fault.Passes() && a.recognised {
		// Some agents retry without a word, and report no usage when no request was served.
		a.retries.begin(a.worked)
		if !a.answered {
			own = own.Plus(work.Usage{Tokens: new(int64), CostUSD: new(float64)})
		}
	}
	// The agent and the wire tell of the same waits, so the greater counts.
	run.Usage, run.Waited = w.usage(own), max(a.retries.total(now), w.wire.Waited)
	run.CostPartial = valueOf(own.CostUSD) > 0 && own.Tokens != nil && w.wire.Tokens > *own.Tokens
	run.Worked = a.answered || s.isPlain() && !w.wire.Output.IsZero()
	return run
}

// mayHaveGivenUp reports whether an ending may be the agent's answer to a call that failed. Many agents exit 0 then.
// One that has declared itself done or blocked needed no further call.
func mayHaveGivenUp(end ending, declared bool) bool {
	switch end.Ending {
	case work.Failed, work.Truncated, work.ProviderError:
		return !end.capped
	case work.Finished:
		return !declared
	}
	return false
}

func (w *watcher) declaredInFile() bool {
	return slices.ContainsFunc([]string{"SALVAGE_DONE_FILE", "SALVAGE_BLOCKED_FILE"}, func(variable string) bool {
		_, err := os.Lstat(w.job.Shell.Getenv(variable))
		return err == nil
	})
}

// blame changes a run's ending to what the provider's part in it makes it, if the provider had any.
func (w *watcher) blame(run *work.AgentRun, end ending, now time.Time) {
	if w.wire.OverBudget {
		over := guard.Decide(w.job.Limits, guard.Facts{Spent: w.facts.Spent})
		run.Ending, run.Detail = over.Ending, over.Detail
		return
	}
	a, evidence := w.stream.activity, w.evidence()
	evidence.Own = end.report
	if run.Declared == "" { // a question may well quote an error
		evidence.Words = w.stream.lastWords(end)
	}
	found := provider.Blame(evidence, now)
	switch why := a.brief(cmp.Or(found.Text, end.Detail)); {
	case found.Kind == "":
		return
	case found.Kind == work.ConversationFault:
		run.Ending, run.Detail = work.Failed, "the provider turned its conversation down: "+why
	case end.Ending != work.ProviderError: // Salvage has said why it stopped the agent
		run.Ending, run.Detail = work.ProviderError, "the provider failed: "+why
	}
	run.Fault, run.Declared, run.Question = &found.ProviderFault, "", ""
	if end.Ending == work.Finished && !a.called {
		a.answered = false // what it took for an answer was the provider's notice
	}
	if found.Kind == work.FatalFault && w.job.proxy != nil && w.wire.Calls == 0 {
		run.Detail += "; " + proxyIgnored
	}
}

// evidence is what is known of the provider apart from the agent's own account.
func (w *watcher) evidence() provider.Evidence {
	e := provider.Evidence{Served: w.job.Resume != "" || w.stream.activity.answered || !w.wire.Output.IsZero()}
	if w.wire.Failure != nil {
		e.Wire = w.wire.Failure.Report
	}
	return e
}

// lastWords returns the texts that may end in a provider's message. The stream must be closed.
func (s *stream) lastWords(end ending) (texts []string) {
	a, failed := s.activity, end.Ending != work.Finished
	if end.killed {
		return nil
	}
	// A preset reports its errors as such. So once it has called a tool, its messages are the model's.
	if a.saidLast && (!a.called || a.preset == preset.ACP) {
		texts = append(texts, logs.Plain(a.secrets, a.said))
	}
	// Beside events, other output may tell of trouble that the agent got over. Its own report says what it did not.
	unexplained := failed && end.report.Text == "" || !failed && !a.answered
	if s.isPlain() || unexplained {
		texts = append(texts, s.text.Tail())
	}
	if s.stderr != nil && unexplained {
		texts = append(texts, s.stderr.Tail())
	}
	return texts
}

// closingMessage reads the agent's last words, which declare nothing if a tool call followed them.
func (s *stream) closingMessage(end ending, prompt string) declaration {
	a := s.activity
	if s.isPlain() {
		return readDeclaration(s.stdout.Tail(), prompt)
	}
	said := declaration{rest: logs.Plain(a.secrets, a.said)}
	switch {
	case said.rest == "" && end.Ending != work.Finished:
		return declaration{rest: s.stderr.Tail()}
	case a.saidLast:
		said = readDeclaration(said.rest, prompt)
	}
	said.rest = logs.Cut(said.rest, a.longestSaid)
	return said
}
