// Package history is Salvage's memory between runs: the records and the work under refs/salvage/ on the remote.
//
// For a task with the slug t, a run r leaves refs/salvage/t/r-<attempt>[-<step>] for its work, and
// refs/salvage/t/records/r for its record: a commit with no files whose message is the Record as JSON.
package history

import (
	"encoding/json"
	"fmt"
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

	Outcome work.Outcome `json:"outcome"`
	Ending  work.Ending  `json:"ending"`
	Verdict work.Verdict `json:"verdict"`
	Reason  string       `json:"reason"`
	// Question is why the agent could not go on, and LastCommentID the id of the newest comment that it was given.
	Question      string `json:"question,omitempty"`
	LastCommentID *int64 `json:"heard,omitempty"`
	// ProviderFailed marks a run that ended for the provider's sake, if Ending does not say so.
	ProviderFailed bool `json:"provider_failed,omitempty"`
	// ByHand marks a run that a person stopped with Ctrl-C.
	ByHand bool `json:"by_hand,omitempty"`
	// Proof is set for green work.
	Proof work.ProofKind `json:"proof,omitempty"`
	// SameOnBase says that the base failed as the work did, and Complete that nothing else kept it from being completed.
	SameOnBase bool `json:"same_on_base,omitempty"`
	Complete   bool `json:"whole,omitempty"`
	// Rechecked marks a run in which no agent ran: kept work was verified again on a mended base.
	Rechecked bool `json:"rechecked,omitempty"`
	// Failing holds the gates that did not pass, for the next agent's prompt.
	Failing  []work.GateRun `json:"failing,omitempty"`
	Warnings []work.Warning `json:"warnings,omitempty"`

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
	// Updated marks a run that merged the draft's target into it, or tried to. With Rechecked, that took no agent.
	Updated bool `json:"updated,omitempty"`
	// Conflicts lists the files of the work that may still have the conflict markers of that merge.
	Conflicts []string `json:"conflicts,omitempty"`
	// Rest is the ref of the later work that a rewound draft lacks.
	Rest   string `json:"rest,omitempty"`
	Branch string `json:"branch,omitempty"`
	Pull   int    `json:"pull,omitempty"`
	// OwnIssue is the issue that Salvage opened for the task, in this run or an earlier one.
	OwnIssue int `json:"own_issue,omitempty"`
	// Discarded marks the record that a person's discard command leaves. No agent ran for it.
	Discarded bool `json:"discarded,omitempty"`
	// Untrusted marks work that may hold a fork's code, which no later run may run either.
	Untrusted bool `json:"untrusted,omitempty"`
	// Parcel identifies the handoff that the run's work came in. Delivered says that nothing is left to do about that.
	Parcel    string `json:"parcel,omitempty"`
	Delivered bool   `json:"delivered,omitempty"`

	// Usage is what the run's agents spent on the task. UsagePartial says that it lacks the price of some of them.
	Usage        work.Usage `json:"usage,omitzero"`
	UsagePartial bool       `json:"usage_partial,omitempty"`
	// Seconds is how long the task took, and RunURL the page of the workflow's run, if it has one.
	Seconds float64 `json:"seconds,omitempty"`
	RunURL  string  `json:"run_url,omitempty"`
}

// NewRecord gives the record of a report. Its texts must be masked already.
func NewRecord(r work.Report, run string, now time.Time) Record {
	record := Record{
		Format: Format, Run: run, Time: now.UTC(), Task: r.Task.Name, Title: r.Task.Title, Hash: r.Task.Hash,
		File: r.Task.File, Issue: r.Task.Issue, Outcome: r.Outcome, Ending: r.Ending, Verdict: r.Verdict, Reason: r.Reason,
		Warnings: r.Warnings, Base: r.Base, BaseBranch: r.BaseBranch, Commit: r.Work.Commit, Ref: r.Ref,
		Branch: r.Delivery.Branch, Pull: r.Delivery.Pull, OwnIssue: r.Delivery.Issue,
		Failing: r.Evidence.Failing(), Untrusted: r.Untrusted, Merged: r.Work.Merged,
		Question: r.Question, LastCommentID: r.LastCommentID, ProviderFailed: r.ProviderFailed, Rechecked: r.Rechecked,
		Proof: r.Evidence.Proof.Kind, SameOnBase: r.Evidence.SameOnBase, Complete: r.Evidence.SameOnBase && r.Complete,
		Parent: r.Parent, Updated: r.Updated, Conflicts: r.Conflicts,
	}
	record.Usage, record.UsagePartial = r.Usage, r.UsagePartial && r.Usage.CostUSD != nil
	record.Seconds = r.Spent().Round(100 * time.Millisecond).Seconds()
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

func (r Record) shas() string { return r.Base + r.Commit + r.Merged + r.Parent.Head + r.Parent.Joined }

// Undeclared reports whether the agent finished without saying that the task is done.
func (r Record) Undeclared() bool { return work.WarnUndeclared.In(r.Warnings) }

// Cost is what the run spent. A record of the first release does not know.
func (r Record) Cost() work.Cost {
	if r.Discarded || r.Rechecked {
		return work.Cost{}
	}
	return work.CostOf(r.Usage, r.UsagePartial)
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
	return r, nil
}
