package agent

import (
	"cmp"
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
	// report is what the agent said of a provider's error.
	report provider.Report
	capped bool
}

func ended(as work.Ending, detail string) ending {
	return ending{Decision: guard.Decision{Ending: as, Detail: detail}}
}

func providerError(detail string, report provider.Report) ending {
	return ending{Decision: guard.Decision{Ending: work.ProviderError, Detail: detail}, report: report}
}

var cancelled = ended(work.Cancelled, "it was cancelled from outside")

// settle gives the ending of a run whose stream is closed. Stopped is why Salvage stopped it, if it did, and comes
// first: an agent that is interrupted may exit 0, or print a result.
func settle(p *preset.Preset, s *stream, exit proc.Exit, stopped ending) ending {
	end, a := stopped, s.activity
	if !end.Stop() {
		end = ownEnding(p, s, exit)
		if p.StatusOf != nil {
			end.report.Status = cmp.Or(p.StatusOf(exit.Code), end.report.Status)
		}
	}
	if end.Ending == work.Finished && !a.called && provider.OnlyALimit(a.said) {
		a.answered = false
		return providerError("the provider failed: "+a.brief(a.said), provider.Report{Text: a.said, Kind: work.UsageLimit})
	}
	return end
}

// ownEnding reads the ending of an agent that exited by itself. A preset's exit code proves little: each of them can
// exit 0 without having finished.
func ownEnding(p *preset.Preset, s *stream, exit proc.Exit) ending {
	a, last := s.activity, s.lastLine()
	switch {
	case exit.Lost:
		return ended(work.Failed, exit.String())
	case s.isPlain() && exit.Code == 0:
		return ended(work.Finished, "")
	case a.final.Ending == work.ProviderError || a.final.capped:
		return a.final
	case exit.Code != 0 && !killed(exit) && provider.NamesLimit(last):
		return providerError("the provider failed: "+a.brief(last), provider.Report{Text: last, Kind: work.UsageLimit})
	case exit.Code == exitOutage:
		return providerError(exit.String()+", an outage", provider.Report{Kind: work.Outage})
	case s.parser == nil:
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
	detail := exit.String()
	if why := a.brief(likelyReason(s.stderr.Tail())); why != "" {
		detail += ": " + why
	}
	if p.StatusOf != nil && p.StatusOf(exit.Code) != 0 {
		return providerError(detail, provider.Report{FromProvider: true})
	}
	return ended(work.Failed, detail)
}

// killed also knows the codes with which a shell or a launcher reports SIGINT, SIGKILL and SIGTERM.
func killed(exit proc.Exit) bool {
	return exit.Signal != 0 || exit.Code == 130 || exit.Code == 137 || exit.Code == 143
}

// account tells how a run went, once its stream is closed.
func account(p *preset.Preset, s *stream, end ending, prompt string) work.AgentRun {
	a, now := s.activity, time.Now()
	run := work.AgentRun{
		Ending: end.Ending, Detail: strings.TrimRight(end.Detail, ". "), Capped: end.capped,
		Conversation: a.conversation, Worked: a.answered, Usage: a.usage,
	}
	run.FinalMessage, run.Declared, run.Question = closingWords(s, end, prompt)
	if end.Ending == work.ProviderError {
		run.Fault = cmp.Or(provider.Classify(end.report, now), &work.ProviderFault{Kind: work.FatalFault})
	}
	if run.Fault != nil && run.Fault.Kind != work.FatalFault && a.recognised {
		// Some agents retry without a word, and report no usage when no request was served.
		a.retries.begin(a.worked)
		if !a.answered {
			run.Usage = run.Usage.Plus(nothingSpent(p))
		}
	}
	run.Waited = a.retries.total(now)
	return run
}

func closingWords(s *stream, end ending, prompt string) (message string, kind work.Declaration, question string) {
	a := s.activity
	said := declaration{rest: logs.Plain(a.secrets, a.said)}
	switch {
	case s.isPlain():
		said.rest = s.stdout.Tail()
	case said.rest == "" && end.Ending != work.Finished:
		return s.stderr.Tail(), "", ""
	}
	if end.Ending != work.ProviderError && (s.isPlain() || a.saidLast) {
		said = readDeclaration(said.rest, prompt)
	}
	if !s.isPlain() {
		said.rest = logs.Cut(said.rest, saidLength)
	}
	return said.rest, said.kind, logs.Cut(said.question, questionLength)
}

func nothingSpent(p *preset.Preset) work.Usage {
	if p.Cost == preset.CostNever {
		return work.Usage{Tokens: new(int64)}
	}
	return work.Usage{Tokens: new(int64), CostUSD: new(float64)}
}
