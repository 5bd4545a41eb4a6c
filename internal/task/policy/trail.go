package policy

import (
	"slices"

	"salvage/internal/work"
)

// Entry is one thing that was tried: a run of the agent or, if Run has no step, the gates on earlier work.
type Entry struct {
	Run       Run
	Candidate Candidate
	// Verdict is empty for a run whose tree was not for the gates. Same says that the run changed nothing.
	Verdict work.Verdict
	Same    bool
	// Resumed is why the agent was started again after the run, if it was.
	Resumed Reason
}

// trail lists the runs and rewinds in order.
func (s State) trail() []Entry {
	var trail []Entry
	for i, run := range s.Runs {
		entry := Entry{Run: run, Candidate: run.Work(), Same: run.Work().Tree == s.Runs.Candidate(run.From).Tree}
		if wasResumed := i+1 < len(s.Runs) && s.Runs[i+1].Resume > 0; wasResumed {
			entry.Resumed = s.Runs[i+1].Why
		} else if entry.Candidate.ID != 0 && !run.prepares() {
			entry.Verdict = entry.Candidate.verdict()
		}
		trail = append(trail, entry)
		if coding := s.Runs.coding(run.Attempt); run.Label == coding.Last().Label {
			trail = append(trail, earlierWorkTried(coding)...)
		}
		for _, judge := range s.Judges.where(func(r Run) bool { return r.After == i+1 }) {
			trail = append(trail, Entry{Run: judge})
		}
	}
	return trail
}

// earlierWorkTried lists what the gates ran on after an attempt's last tree: the trees at its interruptions, and then
// its checkpoints and side work.
func earlierWorkTried(coding Runs) []Entry {
	wasResumedFrom := func(c Candidate) bool {
		return slices.ContainsFunc(coding, func(r Run) bool { return r.Resume > 0 && r.From == c.ID })
	}
	var trees, others []Entry
	for _, c := range coding.Candidates() {
		if c.Evidence == nil || len(c.Evidence.Gates) == 0 {
			continue
		}
		entry := Entry{Candidate: c, Verdict: c.verdict()}
		if c.Origin != Final {
			others = append(others, entry)
		} else if wasResumedFrom(c) {
			trees = append(trees, entry)
		}
	}
	return append(trees, others...)
}
