package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"salvage/internal/work"
)

var endings = map[work.Ending]string{
	work.Finished:      "finished",
	work.Failed:        "failed",
	work.Truncated:     "ended without a result",
	work.Stalled:       "stalled",
	work.Looping:       "was stopped in a loop",
	work.Ceiling:       "ran out of time",
	work.OverBudget:    "used up its budget",
	work.Cancelled:     "was cancelled",
	work.ProviderError: "lost its model provider",
	work.External:      "ran outside Salvage",
}

var verdicts = map[work.Verdict]string{
	work.Green:         "every gate passed",
	work.Red:           "a gate failed",
	work.CouldNotRun:   "a gate could not run",
	work.NotVerifiable: "there are no gates to verify its work",
	work.Void:          "the gates disturbed the commit, so their result is void",
	work.NoChanges:     "it left no changes",
	work.Unverified:    "its work was not verified",
}

// sentence turns a clause into a sentence.
func sentence(clause string) string {
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(clause[size:], ".") + "."
}

func ended(run work.AgentRun) string {
	if run.Detail == "" || run.Ending == work.Finished {
		return endings[run.Ending]
	}
	return fmt.Sprintf("%s (%s)", endings[run.Ending], run.Detail)
}

// whatStopped is the first half of every reason.
func (s State) whatStopped() string {
	run := s.ending()
	switch {
	case s.Cancelled:
		return "the run was cancelled"
	case run.Step != work.StepCode:
		return fmt.Sprintf("the %s step %s", run.Step, ended(run.AgentRun))
	}
	return "the agent " + ended(run.AgentRun)
}

func (s State) unchangedReason(run Run) string {
	if s.newest(func(c Candidate) bool { return c.Wanted && !c.Empty() }) != none {
		return sentence("the agent " + ended(run.AgentRun) + " and left no changes on disk; what it had put aside or tried before is preserved")
	}
	return sentence("the agent " + ended(run.AgentRun) + " and left no changes")
}

func (s State) greenReason(green int) string {
	c, on := s.coding(green), "its work"
	switch {
	case c.Origin == Shelf:
		on = "the work that it had put aside"
	case c.Origin == Checkpoint:
		on = "an earlier checkpoint of its work"
	case s.Runs[c.Run].Step == work.StepRepair:
		on = "its work after a repair"
	}
	return sentence(fmt.Sprintf("%s, and every gate passed on %s", s.whatStopped(), on))
}

func (s State) keptReason(kept int, why string) string {
	verdict := s.verdictOf(kept)
	said := verdicts[verdict]
	switch {
	case kept == none:
		said = "its work could not be captured"
	case s.Candidates[kept].Empty() && len(s.Candidates[kept].LeftOut) > 0:
		said = "all that it changed had to be left out"
	case s.Candidates[kept].Empty():
		said = verdicts[work.NoChanges]
	case s.Cancelled:
		said = strings.Replace(said, "its work", "the agent's work", 1)
	}
	switch {
	case why == "":
	case verdict == work.Unverified:
		said += ": " + why
	default:
		said += "; " + why
	}
	return sentence(s.whatStopped() + ", and " + said)
}

// story tells the runs and rewinds in order. One run that was judged as it stood needs no story.
func (s State) story() []string {
	var lines []string
	for i, run := range s.Runs {
		line := s.title(run) + " " + ended(run.AgentRun)
		prepares := run.Step == work.StepPlan || run.Step == work.StepTests
		if run.Work != none && !prepares {
			line += "; " + s.fate(run)
		}
		lines = append(lines, sentence(line))
		if prepares || run.Step == work.StepReview || i+1 < len(s.Runs) && s.Runs[i+1].Step == work.StepRepair {
			continue
		}
		for _, c := range slices.Backward(s.Candidates) {
			if c.Origin == Final || c.Evidence == nil || len(c.Evidence.Gates) == 0 || !s.coded(c, run.Attempt) {
				continue
			}
			what := "Tried the checkpoint"
			if c.Origin == Shelf {
				what = "Tried the work put aside in"
			}
			lines = append(lines, fmt.Sprintf("%s %.7s: %s.", what, c.Commit, verdicts[c.verdict()]))
		}
	}
	if len(lines) < 2 {
		return nil
	}
	return lines
}

func (s State) title(run Run) string {
	switch run.Step {
	case work.StepCode:
		return fmt.Sprintf("attempt %d", run.Attempt)
	case work.StepRepair:
		return "a repair"
	}
	return fmt.Sprintf("the %s step", run.Step)
}

func (s State) fate(run Run) string {
	c := s.Candidates[run.Work]
	switch {
	case run.Step != work.StepReview:
	case c.Tree == s.Candidates[s.Reviewed].Tree:
		return "it changed nothing"
	case c.verdict() != work.Green:
		return verdicts[c.verdict()] + ", so its changes are not published"
	}
	return verdicts[c.verdict()]
}
