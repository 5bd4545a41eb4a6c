package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/work"
)

// Standing says in a sentence or two why a task is in its state.
func Standing(t overview.Task) string {
	why := cmp.Or(Say("standings", t.State, entry{Task: t}), Skip(t.Task, t.Skip))
	return strings.TrimSpace(OneLine(why) + " " + feedbackOn(t))
}

// Doubted says why a draft is not to be trusted.
func (e entry) Doubted() string {
	var sentences []string
	for _, doubt := range e.Draft.Doubts {
		sentences = append(sentences, Say("doubts", doubt, nil))
	}
	return strings.Join(sentences, " ")
}

// LastRun says what came of a task's last run, which gave no draft.
func (e entry) LastRun() string {
	if e.Skip.Reason == plan.RunsUsed {
		return e.Last.Reason + " It has used max_runs."
	}
	return cmp.Or(RunnersLost(e.LostInARow), e.Last.Reason)
}

// factsOf gives a task's size, proof, warnings and cost in one line.
func factsOf(t overview.Task) string {
	var facts []string
	if d := t.Draft; d != nil {
		facts = append(facts, cmp.Or(d.URL, t.Branch()))
		if d.Changes != nil {
			facts = append(facts, ChangeTotals(d.Changes))
		}
		facts = append(facts, d.ProofLabels()...)
		for _, kind := range doubts(d.Warnings) {
			facts = append(facts, "warning "+string(kind))
		}
	}
	if t.Kept.Ref != "" && t.State != overview.Running {
		facts = append(facts, "kept at "+t.Kept.Ref)
	}
	if t.Cost.Runs > 0 {
		facts = append(facts, Cost(t.Cost))
	}
	return OneLine(strings.Join(facts, " · "))
}

// Statuses is what `salvage status` prints: the tasks that most need a person first, then what to type next.
func Statuses(o overview.Overview, links work.RunLinks, all bool) string {
	if len(o.Tasks) == 0 {
		return "There are no tasks yet. `salvage init` writes a sample, and `salvage run` runs it.\n"
	}
	var out strings.Builder
	const indent, widest = len(overview.LeadLook + "  "), 32
	width, finished, cost := 0, map[overview.State][]string{}, work.Cost{}
	for _, t := range o.Tasks {
		width = max(width, min(widest, len([]rune(t.Name))))
	}
	byLead := slices.SortedStableFunc(slices.Values(o.Tasks), func(a, b overview.Task) int {
		return slices.Index(overview.Leads, a.Lead()) - slices.Index(overview.Leads, b.Lead())
	})
	for _, t := range byLead {
		if t.State.Finished() && !all {
			finished[t.State] = append(finished[t.State], t.Name)
			continue
		}
		word := string(t.Lead())
		if needsNobody := t.Lead() == overview.LeadWaiting || t.State.Finished(); needsNobody {
			word = string(t.State)
		}
		fmt.Fprintf(&out, "%-*s%-*s  %s\n", indent, word, width, OneLine(t.Name), Standing(t))
		margin := strings.Repeat(" ", indent+width+2)
		for line := range strings.Lines(wrap(clip(strings.TrimSpace(clean(t.Question)), 1000))) {
			fmt.Fprintf(&out, "%s| %s\n", margin, strings.TrimSuffix(line, "\n"))
		}
		if facts := factsOf(t); facts != "" {
			fmt.Fprintf(&out, "%s%s\n", margin, facts)
		}
		cost = cost.Plus(t.Cost)
	}
	for _, t := range o.Tasks {
		if names := finished[t.State]; names != nil && names[0] == t.Name {
			fmt.Fprintf(&out, "%-*s%s\n", indent, t.State, PathList(names))
		}
	}
	if o.Untried != "" {
		fmt.Fprintf(&out, "\nThe drafts could not be tried against each other: %s\n", OneLine(o.Untried))
	}
	if cost.Runs > 0 {
		fmt.Fprintf(&out, "\nWhat awaits you took %s: %s.\n", count(cost.Runs, "run"), Cost(cost))
	}
	return out.String() + nextCommands(o, links)
}

func nextCommands(o overview.Overview, links work.RunLinks) (text string) {
	for _, t := range o.In(overview.Asks) {
		text += "  " + CommandLine("continue", t.Name, "'YOUR ANSWER' "+links.ContinueFlags) + "\n"
	}
	if ready := o.Under(overview.LeadReady); len(ready) > 0 {
		rest := ""
		for _, t := range ready[1:] {
			rest += taskWord(t.Name) + " "
		}
		text += "  " + CommandLine("merge", ready[0].Name, rest+links.MergeFlags) + "\n"
	}
	for _, t := range o.In(overview.Conflicting, overview.Incomplete) {
		text += "  " + CommandLine("continue", t.Name, links.ContinueFlags) + "\n"
	}
	for _, t := range o.In(overview.Ready, overview.Doubtful) {
		if t.Lead() == overview.LeadLook {
			text += "  " + CommandLine("show", t.Name, links.ShowFlags) + "\n"
		}
	}
	if text == "" {
		return ""
	}
	return "\nNext:\n" + text
}
