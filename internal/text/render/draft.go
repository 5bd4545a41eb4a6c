package render

import (
	"slices"
	"strings"
	"time"

	"salvage/internal/work"
)

// Description is the whole of a draft's description: what people wrote into the old one, around Salvage's new part.
// Mask must be all that is done to the text on its way to GitHub.
func Description(r work.Report, s work.RunLinks, old string, mask func(string) string) string {
	notes, v := notesIn(old), draftView(r, s)
	describe := func(template string) string {
		return fit(bodyLimit, func(b budget) string { return notes.around(seal(mask(markdown.execute(template, b, v)))) })
	}
	if text := describe("draft"); len(text) <= bodyLimit {
		return text
	}
	return describe("crowded-draft")
}

func draftView(r work.Report, s work.RunLinks) view {

	if r.Past.Changes != nil {
		r.Work.Changes = r.Past.Changes
		r.Timeline = slices.DeleteFunc(slices.Clone(r.Timeline), func(line string) bool { return line == addedOneCommit })
	}
	v := newView(r, s)
	v.InDraft = true
	return v
}

// NeedsAttention reports whether a draft must open with its verdict, since it may not be all that was asked for.
func (v view) NeedsAttention() bool {
	return !v.TaskDone() || v.Evidence.BaseTests != nil && v.Evidence.BaseTests.Verdict != work.Green
}

// Doubts lists the warnings that a reviewer should read first, and Asides those that only describe the base.
func (v view) Doubts() []work.Warning {
	return slices.DeleteFunc(slices.Clone(v.Warnings), isAboutBase)
}

func (v view) Asides() []work.Warning {
	return slices.DeleteFunc(slices.Clone(v.Warnings), func(w work.Warning) bool { return !isAboutBase(w) })
}

// DraftTitle is the title of the work, with no mark.
func (v view) DraftTitle() string {
	return strings.ReplaceAll(workTitle(v.Task, v.Description), gap, "")
}

// Runs lists every run of a draft, if it had more than this one.
func (v view) Runs() []work.RunBrief {
	if len(v.Past.Runs) == 0 {
		return nil
	}
	return append(slices.Clone(v.Past.Runs), work.RunBrief{
		Run: v.Links.Run, URL: v.Links.RunURL, Outcome: v.Outcome, Reason: v.Reason, Commit: v.Commit(),
		Proof: v.Evidence.Proof.Label(), Took: v.Spent(), Cost: v.Cost(),
	})
}

// InAll gives the number of a draft's runs, their time if it is known, and their cost.
func (v view) InAll() string {
	var total work.Cost
	var took time.Duration
	timed := true
	for _, run := range v.Runs() {
		total, took, timed = total.Plus(run.Cost), took+run.Took, timed && run.Took > 0
	}
	parts := []string{count(len(v.Runs()), "run")}
	if timed {
		parts = append(parts, elapsed(took))
	}
	return strings.Join(append(parts, Cost(total)), " · ")
}
