package agent

import (
	"cmp"
	"strings"

	"salvage/internal/agent/preset"
	"salvage/internal/guard"
	"salvage/internal/logs"
	"salvage/internal/proc"
	"salvage/internal/work"
)

var cancelled = guard.Decision{Ending: work.Cancelled, Detail: "it was cancelled from outside"}

// conclude gives the account of a run whose stream is closed. Stopped is why Salvage stopped it, if it did, and comes
// first: an agent that is interrupted may exit 0, or print a result.
func conclude(p *preset.Preset, s *stream, exit proc.Exit, stopped guard.Decision) work.AgentRun {
	a := s.activity
	if !stopped.Stop() {
		stopped = ownEnding(p, s, exit)
	}
	said := logs.Cut(logs.Plain(a.secrets, a.said), saidLength)
	switch {
	case s.parser == nil || s.unrecognised():
		said = s.stdout.Tail()
	case said == "" && stopped.Ending != work.Finished:
		said = s.stderr.Tail()
	}
	detail := strings.TrimRight(stopped.Detail, ". ")
	return work.AgentRun{Ending: stopped.Ending, Detail: detail, FinalMessage: said, Usage: a.usage}
}

// ownEnding reads the ending of an agent that exited by itself. A preset's exit code proves little: each of them can
// exit 0 without having finished.
func ownEnding(p *preset.Preset, s *stream, exit proc.Exit) guard.Decision {
	a := s.activity
	plain := s.parser == nil || s.unrecognised()
	switch {
	case exit.Lost:
		return guard.Decision{Ending: work.Failed, Detail: exit.String()}
	case plain && exit.Code == 0:
		return guard.Decision{Ending: work.Finished}
	case s.parser == nil:
		return guard.Decision{Ending: work.Failed, Detail: exit.String()}
	case a.final.Ending == work.Finished && exit.Code != 0:
		return guard.Decision{Ending: work.Failed, Detail: exit.String() + ", after it reported success"}
	case a.final.Stop():
		return a.final
	case a.badKey != "":
		return guard.Decision{Ending: work.ProviderError, Detail: a.badKey}
	case exit.Code == 0 || a.recognised && killed(exit):
		return guard.Decision{Ending: work.Truncated, Detail: "its stream ended with no result (" + exit.String() + ")"}
	}
	detail := exit.String()
	if why := a.brief(lastLine(s.stderr.Tail())); why != "" {
		detail += ": " + why
	}
	return guard.Decision{Ending: cmp.Or(p.ExitCodes[exit.Code], work.Failed), Detail: detail}
}

// killed also knows the codes with which a shell or a launcher reports SIGINT, SIGKILL and SIGTERM.
func killed(exit proc.Exit) bool {
	return exit.Signal != 0 || exit.Code == 130 || exit.Code == 137 || exit.Code == 143
}
