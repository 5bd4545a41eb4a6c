package work

import (
	"maps"
	"slices"
	"time"
)

// Target is where one task's work goes, as seen before its agent started.
type Target struct {
	// Run names this run's refs.
	Run        string `json:"run" mask:"-"`
	BaseBranch string `json:"base_branch" mask:"-"`
	// BranchHead is the commit that the task's branch had, or empty. The branch is only moved from there.
	BranchHead string `json:"branch_head,omitempty" mask:"-"`
	// Upstream is set if the work goes on top of that commit. It is the one after which the branch's own changes begin.
	Upstream string `json:"upstream,omitempty" mask:"-"`
	// Parent is the draft that the work stands on, if BaseBranch is another task's.
	Parent ParentDraft `json:"parent,omitzero"`
	// Draft is the task's open pull request, or 0.
	Draft       int  `json:"draft,omitempty"`
	IssueIsPull bool `json:"issue_is_pull,omitempty"`
	// OwnIssue is the issue that an earlier run opened, and IssueOpen says that one may be open, known or not.
	OwnIssue  int  `json:"own_issue,omitempty"`
	IssueOpen bool `json:"issue_open,omitempty"`
	// PublishBlocker says why the work cannot go on the task's branch even if it is green.
	PublishBlocker string `json:"publish_blocker,omitempty"`
	// DraftStart is where the changes of the branch begin, as git has it, if the work goes on top of that branch.
	DraftStart string `json:"draft_start,omitempty" mask:"-"`
	// Preface begins the timeline.
	Preface string `json:"preface,omitempty"`
	// LastCommentID is the id of the newest comment that the agent is given. It is nil if the comments were not read.
	LastCommentID *int64 `json:"last_comment_id,omitempty"`
	// Round is the feedback on the open draft that the agent is to answer.
	Round Round `json:"round,omitzero"`
	// Parcel identifies what another job handed over, if that is what is delivered.
	Parcel string `json:"parcel,omitempty" mask:"-"`
	// EarlierRefs gives the commit of each ref that an earlier try at delivering that parcel has pushed.
	EarlierRefs map[string]string `json:"earlier_refs,omitempty"`
}

// Delivery is where the work went.
type Delivery struct {
	// Branch is set once the verified commit is on it.
	Branch      string `json:"branch,omitempty" mask:"-"`
	Pull        int    `json:"pull,omitempty"`
	PullURL     string `json:"pull_url,omitempty" mask:"-"`
	CompareURL  string `json:"compare_url,omitempty" mask:"-"`
	Bundle      string `json:"bundle,omitempty" mask:"-"`
	BundleRef   string `json:"bundle_ref,omitempty" mask:"-"`
	Artifact    string `json:"artifact,omitempty" mask:"-"`
	ArtifactURL string `json:"artifact_url,omitempty" mask:"-"`
	// Bundled gives the commit of each ref in the bundle. BundleRef is the one that was added last.
	Bundled map[string]string `json:"bundled,omitempty"`
	// BundleHasLFS says that BundleRef comes with LFS objects, in a bundle that another job wrote.
	BundleHasLFS bool `json:"bundle_has_lfs,omitempty"`
	// HandedOff says that nothing is on GitHub yet: another job is to put the work where this says.
	HandedOff bool `json:"handed_off,omitempty"`
	// CIWaits says that the draft's workflows do not run until a person lets them.
	CIWaits bool `json:"ci_waits,omitempty"`
	// Owed is what could not be posted of a round's answers.
	Owed Owed `json:"owed,omitzero"`
	// Issue is the issue that Salvage opened for the task, and CommentURL where the verdict can be read.
	Issue      int       `json:"issue,omitempty"`
	CommentURL string    `json:"comment_url,omitempty" mask:"-"`
	Problems   []Problem `json:"problems,omitempty"`
}

// With gives the delivery with one more problem, unless it has that one already.
func (d Delivery) With(problem Problem) Delivery {
	if !slices.Contains(d.Problems, problem) {
		d.Problems = append(slices.Clone(d.Problems), problem)
	}
	return d
}

// Without gives the delivery with no problem of a kind.
func (d Delivery) Without(kind ProblemKind) Delivery {
	d.Problems = slices.DeleteFunc(slices.Clone(d.Problems), func(p Problem) bool { return p.Kind == kind })
	return d
}

// LFSSuffix turns a bundle's ref into that of the LFS objects of its commit.
const LFSSuffix = "-lfs"

// InBundle reports whether the bundle holds a commit.
func (d Delivery) InBundle(commit string) bool {
	return slices.Contains(slices.Collect(maps.Values(d.Bundled)), commit)
}

// ProblemKind says what went wrong, for decisions and scripts.
type ProblemKind string

// The kinds of problem.
const (
	ProblemSalvage     ProblemKind = "salvage"     // Salvage itself failed
	ProblemUnpreserved ProblemKind = "unpreserved" // work did not reach its ref
	ProblemUnpublished ProblemKind = "unpublished" // green work did not reach its branch
	ProblemGitHub      ProblemKind = "github"      // a request failed
	ProblemBundle      ProblemKind = "bundle"      // the bundle was not written or not uploaded
	ProblemLeftOut     ProblemKind = "left-out"    // files are missing from the commit or the bundle
	ProblemUnsigned    ProblemKind = "unsigned"    // GitHub did not sign the commit
	ProblemHandoff     ProblemKind = "handoff"     // work could not be published as it was handed over
	ProblemRecord      ProblemKind = "record"      // the record was not stored
)

// Problem is something that went wrong, and what mends it. Both texts are plain sentences.
type Problem struct {
	Kind   ProblemKind `json:"kind,omitempty"`
	What   string      `json:"what"`
	Remedy string      `json:"remedy,omitempty"`
	// Fatal marks a failure of Salvage or of publishing, which makes the exit code 3.
	Fatal bool `json:"fatal,omitempty"`
}

// MayPass reports whether delivering the same work again could mend the problem.
func (p Problem) MayPass() bool {
	return slices.Contains([]ProblemKind{ProblemUnpreserved, ProblemUnpublished, ProblemGitHub}, p.Kind)
}

// ParentDraft is the draft of another task that work stands on. The zero value stands for the base branch.
// Its JSON names are a stored format.
type ParentDraft struct {
	Task string `json:"task" mask:"-"`
	// Pull is the draft, or 0 where branches are drafts.
	Pull int `json:"pull,omitempty"`
	// Head is the commit of the draft that the work holds.
	Head string `json:"head" mask:"-"`
	// Joined is Head with the base branch merged in, if the work began there since it needs something that Head lacks.
	Joined string `json:"joined,omitempty" mask:"-"`
	// Root is the branch that the lowest draft of the chain targets.
	Root string `json:"root,omitempty" mask:"-"`
}

// Branch is the parent draft's branch.
func (p ParentDraft) Branch() string { return Task{Name: p.Task}.Branch() }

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

// InCheckout describes work that was rescued from a person's own checkout, where it still lies.
type InCheckout struct {
	// Committed says that HEAD holds all of it, and Carried that its commit is on another base than it began on.
	Committed, Carried bool
	// Since is set if nothing differs from HEAD. It is where work that was all committed may have begun.
	Since string `mask:"-"`
}
