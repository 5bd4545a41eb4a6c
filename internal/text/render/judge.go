package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// LongestDiff is how much of a diff goes into a judge's prompt. The judge is told how to get the rest.
const LongestDiff = 200_000

// JudgeData is what the judge is told.
type JudgeData struct {
	PromptData
	// Requirements are those that it is asked about. LastPart is set if the plan's later parts are not due yet.
	Requirements []string
	LastPart     int
	Evidence     work.Evidence
	// Diff and Changes are from the commit From to the work.
	From, Diff string
	DiffCut    bool
	Changes    []work.Change
	// Earlier is set for the second look. Draft is what earlier runs have said of their work.
	Earlier work.Opinion
	Draft   work.Description
	// Template and Subjects show the repository's conventions.
	Template string
	Subjects []string
	// Unreadable says why it is asked again, if it is.
	Unreadable string
}

// JudgePrompt is the text on the judge's stdin.
func JudgePrompt(d JudgeData) string {
	return d.Task.Prompt + "\n\n" + markdown.execute("judge.md.tmpl", promptBudget, struct {
		JudgeData
		Told   told
		Passed some[string]
	}{d, d.told(), first(passedTests(d), 300)})
}

// passedTests names the tests that passed. Those that the diff names come first, since the list may be cut.
func passedTests(d JudgeData) []string {
	var named, others []string
	for _, gate := range d.Evidence.Gates {
		for _, name := range slices.Sorted(maps.Keys(gate.Cases)) {
			const mostSearched = 5000
			ownName := name[strings.LastIndexAny(name, ">./:")+1:]
			switch {
			case gate.Cases[name] != work.TestPassed:
			case len(others) < mostSearched && strings.Contains(d.Diff, strings.TrimSpace(ownName)):
				named = append(named, name)
			default:
				others = append(others, name)
			}
		}
	}
	return append(named, others...)
}

// JudgeSaid is the live log's line after a judge has ended.
func JudgeSaid(o *work.Opinion, unreadable string) string {
	if o == nil {
		return sentence("the judge gave no opinion: " + unreadable)
	}
	return sentence("the judge found " + found(o.Judgement))
}

// found sums a judgement up: "2 of 3 requirements met, and 1 blocking fault".
func found(j work.Judgement) string {
	all := len(j.Requirements)
	text := fmt.Sprintf("%d of %s met", all-len(j.Unmet()), count(all, "requirement"))
	if n := len(j.Blocking()); n > 0 {
		text += ", and " + count(n, "blocking fault")
	}
	return text
}

// noteUnjudged puts into words why a report's work has no judgement, and warns of it.
func noteUnjudged(r *work.Report, why policy.Stop) {
	switch {
	case why.Detail != "":
		r.Judgement.Missing = "the judge gave no opinion: " + why.Detail
	case why.Reason != "":
		r.Judgement.Missing = "no judge could run: " + reason(why.Reason)
	}
	if r.Unjudged() {
		r.Warnings = append(r.Warnings, work.Warning{Kind: work.WarnUnjudged, Detail: r.Judgement.Missing})
	}
}

// OpenPoints tells an agent what the judge found open in the draft that it adds to, or returns "".
func OpenPoints(j work.Judgement) string {
	if j.OpenPoints() == 0 {
		return ""
	}
	return "A second reader found these points open in the work so far:\n\n" +
		strings.TrimSpace(markdown.execute("points-for-agent", promptBudget, j))
}

// The next three spell things for a list in a code block, one a line.

func warningLines(all []work.Warning) (lines []string) {
	for _, w := range all {
		lines = append(lines, string(w.Kind)+": "+w.Detail)
	}
	return lines
}

func requirementLines(all []work.Requirement) (lines []string) {
	for _, r := range all {
		lines = append(lines, strings.TrimSuffix(r.Text+" ("+r.Note+")", " ()"))
	}
	return lines
}

func findingLines(all []work.Finding) (lines []string) {
	for _, f := range all {
		lines = append(lines, strings.TrimPrefix(place(f)+": "+f.Text, ": "))
	}
	return lines
}

// place is where a finding is, or "".
func place(f work.Finding) string {
	if f.Path == "" || f.Line == 0 {
		return f.Path
	}
	return fmt.Sprint(f.Path, ":", f.Line)
}
