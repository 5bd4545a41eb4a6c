package work

import "time"

// DraftPast is what a draft holds from before the run that a report is of.
type DraftPast struct {
	// Runs are the earlier ones, oldest first.
	Runs []RunBrief

	// Title is the one that the last of them gave the draft.
	Title string
	// Changes are those of all its commits against its target, this run's included. They are nil if this run made the
	// only commit, or if git could not tell.
	Changes []Change
}

// RunBrief is one run of a task, in short.
type RunBrief struct {
	Run     string `mask:"-"`
	URL     string `mask:"-"`
	Outcome Outcome
	Reason  string
	// Commit is the one that it put on the draft, if any, and Rest the ref of later work which that commit lacks.
	Commit, Rest string `mask:"-"`
	Proof        string
	Took         time.Duration
	Cost         Cost
}
