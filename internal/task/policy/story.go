package policy

import (
	"cmp"
	"slices"
	"strings"

	"salvage/internal/work"
)

// storyOf returns what is said of a candidate, together with the earlier work that it adds to.
func (s State) storyOf(c Candidate) work.Story {
	story := work.Story{Description: s.DescriptionOf(c), Judgement: s.opinionOf(c).Judgement, Parts: s.partsOf(c)}
	workIsAsItWas := s.isUpdate() || s.isRecheck() || s.isOnlyMerge(c)
	// Only a judge settles what a judge has found open.
	pointsStayOpen := s.wantsJudge() && !story.Judgement.Given() && s.Earlier.Judgement.OpenPoints() > 0
	if workIsAsItWas && !s.wantsJudge() || pointsStayOpen {
		story.Judgement = s.Earlier.Judgement
	}
	return story
}

// whyUnjudged returns why green work that was to be judged is not, or the zero Stop.
func (s State) whyUnjudged(c Candidate) Stop {
	switch {
	case !s.wantsJudge() || s.verdictOf(c) != work.Green || s.opinionOf(c).Judgement.Given():
		return Stop{}
	case len(s.Judges) > 0:
		return Stop{JudgeFailed, s.Judges.Last().Unreadable}
	}
	return Stop{Reason: cmp.Or(s.whyNoJudge(), JudgeFailed)}
}

// DescriptionOf returns the title and the summary of a candidate. The judge's stand for the whole draft. Where it has
// given none, the agent's words are added to what was said before.
func (s State) DescriptionOf(c Candidate) work.Description {
	maker := s.Runs.Maker(c)
	d := s.Describe(maker, s.Subjects(maker))
	for _, run := range s.Judges {
		if run.Opinion == nil || run.From != c.ID && run.From != s.Runs.stepOrigin(maker).ID {
			continue
		}
		said := run.Opinion.Description
		d.Title = cmp.Or(said.Title, d.Title)
		if said.Summary != "" {
			d.Summary, d.ByJudge = said.Summary, true
		}
	}
	if s.Task.TitleGiven {
		d.Title = ""
	}
	return d
}

// Describe returns the description of a run's tree before any judge has read it. Subjects are those of the agent's own
// commits.
func (s State) Describe(maker Run, subjects []string) work.Description {
	d := s.Earlier.Description
	if s.isUpdate() || s.isOnlyMerge(maker.Work()) {
		return d
	}
	isAllOfDraft := s.Upstream == "" && s.Start == s.FirstBase()
	if isAllOfDraft && len(subjects) == 1 && !s.Task.TitleGiven {
		d.Title = subjects[0]
	}
	for _, run := range s.codingOfEachPart(maker) {
		// The last words of a run that was cut short describe nothing.
		said := strings.TrimSpace(s.closingMessage(run))
		if run.Ending == work.Finished && !strings.Contains(d.Summary, said) {
			d.Summary, d.ByJudge = strings.TrimSpace(d.Summary+"\n\n"+said), false
		}
	}
	return d
}

// codingOfEachPart lists the last coding run of each part, up to some run.
func (s State) codingOfEachPart(upTo Run) (runs Runs) {
	end := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Label == upTo.Label })
	for _, run := range s.Runs[:end+1].Of(work.StepCode) {
		runs = append(runs.where(func(r Run) bool { return r.Part != run.Part }), run)
	}
	return runs
}

// closingMessage returns a run's last words. A bare declaration says less than what came before the request for it, so
// that comes along.
func (s State) closingMessage(run Run) string {
	if run.Why != Undeclared {
		return run.FinalMessage
	}
	before := s.Runs.Maker(s.Runs.Candidate(run.From))
	return strings.TrimSpace(strings.Join(slices.Compact([]string{before.FinalMessage, run.FinalMessage}), "\n\n"))
}
