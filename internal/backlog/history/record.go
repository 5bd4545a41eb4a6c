// Package history is Salvage's memory between runs: the records and the work under refs/salvage/ on the remote.
//
// For a task with the slug t, a run r leaves refs/salvage/t/r-<attempt>[-<step>] for its work, and
// refs/salvage/t/records/r for its record: a commit with no files whose message is the Record as JSON.
package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"salvage/internal/work"
)

// Format is the version of the records that this release writes.
const Format = 1

// Record is what one run made of one task. Its JSON names are a stored format: add to them, never rename.
type Record struct {
	Format int       `json:"format"`
	Run    string    `json:"run"`
	Time   time.Time `json:"time"`

	Task  string `json:"task"`
	Title string `json:"title,omitempty"`
	Hash  string `json:"hash"`
	// File or Issue says where the task's text is. Prompt holds it only if it is in neither.
	File   string `json:"file,omitempty"`
	Issue  int    `json:"issue,omitempty"`
	Prompt string `json:"prompt,omitempty"`

	// PullBranch marks a run of `/salvage fix`, and is the branch of the pull request Issue.
	PullBranch string `json:"pull_branch,omitempty"`

	work.Facts
	// ListsPoints says that Round has every review that the agent was given. Earlier releases gave it all that was there
	// and listed none, so their runs count as having had what was said before HeardBefore.
	ListsPoints bool      `json:"lists_points,omitempty"`
	HeardBefore time.Time `json:"heard_before,omitzero"`
	// Owed is what could not be posted of the round's answers.
	Owed work.Owed `json:"owed,omitzero"`
	// ByHand marks a run that a person stopped with Ctrl-C.
	ByHand bool `json:"by_hand,omitempty"`
	// Proof is set for green work. ProofUnbuilt says that without the change, its tests merely do not build.
	Proof        work.ProofKind `json:"proof,omitempty"`
	ProofUnbuilt bool           `json:"proof_unbuilt,omitempty"`
	// SameOnBase says that the base failed as the work did.
	SameOnBase bool `json:"same_on_base,omitempty"`
	// Failing holds the gates that did not pass, for the next agent's prompt.
	Failing []work.GateRun `json:"failing,omitempty"`

	Base       string `json:"base"`
	BaseBranch string `json:"base_branch,omitempty"`
	Commit     string `json:"commit,omitempty"`
	// Merged is Commit's second parent, if the agent merged the base branch.
	Merged string `json:"merged,omitempty"`
	Ref    string `json:"ref,omitempty"`
	// SideWork lists the refs of what the agent left in other worktrees, branches and stashes.
	SideWork []string `json:"side_work,omitempty"`
	// Parent is the draft that the work stands on, if any.
	Parent work.ParentDraft `json:"lower,omitzero"`
	// Upstream is the commit after which the task's own changes begin, as in `git rebase --onto NEW UPSTREAM`.
	Upstream string `json:"upstream,omitempty"`
	// Rest is the ref of the later work that a rewound draft lacks.
	Rest   string `json:"rest,omitempty"`
	Branch string `json:"branch,omitempty"`
	Pull   int    `json:"pull,omitempty"`
	// OwnIssue is the issue that Salvage opened for the task, in this run or an earlier one.
	OwnIssue int `json:"own_issue,omitempty"`
	// Discarded marks the record that a person's discard command leaves. No agent ran for it.
	Discarded bool `json:"discarded,omitempty"`
	// Parcel identifies the handoff that the run's work came in. Delivered says that nothing is left to do about that.
	Parcel    string `json:"parcel,omitempty"`
	Delivered bool   `json:"delivered,omitempty"`
	// DiscardedParcels are those of the records that a discard has deleted, so that none is delivered again.
	DiscardedParcels []string `json:"discarded_parcels,omitempty"`

	// Drafts sums up this record and all before it, once their refs are pruned or discarded.
	Drafts []Draft `json:"drafts,omitempty"`

	// Seconds is how long the task took, and RunURL the page of the workflow's run, if it has one.
	Seconds float64 `json:"seconds,omitempty"`
	RunURL  string  `json:"run_url,omitempty"`
}

// Draft is what is remembered of one of a task's drafts. Its JSON names are a stored format.
type Draft struct {
	Opened time.Time `json:"opened"`
	// Closed is zero while it is open, or if nothing says when it was merged or closed.
	Closed time.Time `json:"closed,omitzero"`
	Merged bool      `json:"merged,omitempty"`
	// CostUSD adds up its runs and those that led up to it. It is nil if the cost of any is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// NewRecord returns the record of a report. Its texts must be masked already.
func NewRecord(r work.Report, run string, now time.Time) Record {
	record := Record{
		Format: Format, Run: run, Time: now.UTC(), Facts: r.Facts, ListsPoints: true, Owed: r.Delivery.Owed,
		PullBranch: r.Task.PullBranch,
		Task:       r.Task.Name, Title: r.Task.Title, Hash: r.Task.Hash, File: r.Task.File, Issue: r.Task.Issue,
		Failing: r.Evidence.Failing(), Proof: r.Evidence.Proof.Kind, SameOnBase: r.Evidence.SameOnBase,
		ProofUnbuilt: r.Evidence.Proof.Unbuilt,
		Base:         r.Base, BaseBranch: r.BaseBranch, Upstream: r.Upstream, Parent: r.Parent,
		Commit: r.Work.Commit, Merged: r.Work.Merged, Ref: r.Ref,
		Branch: r.Delivery.Branch, Pull: r.Delivery.Pull, OwnIssue: r.Delivery.Issue,
		Seconds: r.Spent().Round(100 * time.Millisecond).Seconds(),
	}
	// A cost that is not known at all is not partly known.
	record.UsagePartial = r.UsagePartial && r.Usage.CostUSD != nil
	if r.Task.File == "" {
		record.Prompt = r.Task.Prompt
	}
	for _, side := range r.SideWork {
		if side.Ref != "" {
			record.SideWork = append(record.SideWork, side.Ref)
		}
	}
	if r.Work.Merged != "" && r.Parent.Task != "" && r.BaseBranch == r.Parent.Branch() {
		record.Parent.Head = r.Work.Merged
	}
	if r.Rewound != nil {
		record.Rest = r.Rewound.Ref
	}
	return record
}

// Report returns what the record knows of its run, as the report of a task. Of the gates it has only those that failed.
func (r Record) Report(task work.Task) work.Report {
	report := work.Report{
		Task: task, Facts: r.Facts,
		Base: r.Base, BaseBranch: r.BaseBranch, Upstream: r.Upstream, Parent: r.Parent,
		Work: work.Snapshot{Commit: r.Commit, Merged: r.Merged}, Ref: r.Ref,
		Delivery: work.Delivery{Branch: r.Branch, Pull: r.Pull, Issue: r.OwnIssue},
	}
	report.Agent.Ending = r.Ending
	report.Evidence = work.Evidence{Commit: r.Commit, Verdict: r.Verdict, Gates: r.Failing}
	report.Evidence.Proof = r.Proved()
	if r.Ref != "" {
		report.Preserved = []string{r.Ref}
	}
	if r.Rest != "" {
		report.Rewound = &work.Rewind{Ref: r.Rest}
	}
	return report
}

// Had reports whether the run's agent was given a comment. Conversations go by their newest id, which needs no clock
// and tells of a comment that was written while the agent worked. That would not do for a review, which gets its ids
// while it is written and shows only once it is submitted.
func (r Record) Had(c work.Comment) bool {
	if _, listed := r.PointOf(c); listed {
		return true
	}
	if c.Source == work.FromComment && r.LastCommentID != nil {
		return c.ID <= *r.LastCommentID
	}
	return c.Created.Before(r.HeardBefore)
}

// PointOf returns the point that a comment was in the run's round, if it was one.
func (r Record) PointOf(c work.Comment) (work.Point, bool) {
	for _, p := range r.Round.Points {
		if p.Source == c.Source && p.ID == c.ID {
			return p, true
		}
	}
	return work.Point{}, false
}

// HadCheck reports whether the run's agent was told that a check has failed on a head.
func (r Record) HadCheck(head, name string) bool {
	isCheck := func(p work.Point) bool { return p.Source == work.FromCheck && p.Name == name }
	return r.Round.Head == head && slices.ContainsFunc(r.Round.Points, isCheck)
}

// shas joins the fields that become arguments of git.
func (r Record) shas() string {
	return r.Base + r.Commit + r.Merged + r.Upstream + r.Parent.Head + r.Parent.Joined
}

// Cost is what the run spent. A record of the first release does not know.
func (r Record) Cost() work.Cost {
	if r.Discarded {
		return work.Cost{}
	}
	return r.Facts.Cost()
}

// RecordRef is the ref of a run's record of a task.
func RecordRef(task, run string) string { return work.Task{Name: task}.Refs() + "records/" + run }

// WorkRef is the ref of one piece of a run's work on a task.
func WorkRef(task, run, label string) string { return work.Task{Name: task}.Refs() + run + "-" + label }

// Message spells the record as a commit message.
func (r Record) Message() string {
	text, _ := json.MarshalIndent(r, "", " ") // it holds nothing that JSON cannot spell
	return "Salvage record\n\n" + string(text) + "\n"
}

// ParseRecord reads a record from a commit message.
func ParseRecord(message string) (Record, error) {
	var r Record
	_, text, _ := strings.Cut(message, "\n\n")
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, err
	}
	if r.Format > Format {
		return r, fmt.Errorf("it has format %d, and this release reads up to %d: upgrade Salvage", r.Format, Format)
	}
	r.upgrade()
	return r, nil
}

// Proved returns as much of the proof as a record keeps.
func (r Record) Proved() work.Proof { return work.Proof{Kind: r.Proof, Unbuilt: r.ProofUnbuilt} }
