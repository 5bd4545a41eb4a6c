// Package forge is where tasks are discussed and drafts reviewed: GitHub, or the user's own repository. The rest of
// Salvage does not ask which. In the user's own repository a branch is shown as a pull request with no number, and
// there are no issues, comments or rules.
package forge

import (
	"context"
	"time"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/github/rules"
	"salvage/internal/work"
)

// Forge is all that differs between GitHub and the user's own repository.
type Forge interface {
	Tracker
	Destination
	Account
}

// Issues are where tasks can be written.
type Issues interface {
	Issue(ctx context.Context, number int) (work.Issue, error)
	LabelledIssues(ctx context.Context, label string) ([]work.Issue, error)
	// Vouched returns, by number, why the text of some issues does not count as a writer's.
	Vouched(ctx context.Context, issues []work.Issue, label string) (doubts map[int]string, err error)
	CanWrite(ctx context.Context, login string) (bool, error)
}

// Tracker knows each task's drafts, and what people have said.
type Tracker interface {
	Issues
	// Base returns the base of the tasks that are on no pull request, and makes sure that the vault has its commit. A
	// branch that is named takes the place of the option `base`.
	Base(ctx context.Context, named string) (plan.Base, error)
	// PullOf returns the pull request that an issue is, or the zero Pull. The issue is read unless it is the known one.
	PullOf(ctx context.Context, number int, known work.Issue) (work.Pull, error)
	// Comments returns what people with write permission said in some conversations, oldest first, and never what Salvage
	// did. Those before since may be missing. Even with an error it returns what it could read.
	Comments(ctx context.Context, numbers []int, since time.Time) ([]work.Comment, error)
	// Reviews returns their reviews of a pull request that stand, with the comments on its lines, and those of the bots
	// that the options name.
	Reviews(ctx context.Context, pull int) ([]work.Comment, error)
	// Checks returns a commit's checks and statuses, other than Salvage's own. Even with an error it returns what it
	// could read.
	Checks(ctx context.Context, sha string) ([]work.Check, error)
	// Diagnose returns a failed check with its annotations and its log, as far as they can be read.
	Diagnose(ctx context.Context, c work.Check) (work.Check, error)
	// Quiet finds, for few requests, some of the pull requests whose reviews and checks are not worth reading.
	Quiet(ctx context.Context, pulls []int) map[int]bool
	// Protected reports whether a branch is the default branch, the option `base`, or one with protection.
	Protected(ctx context.Context, branch string) (bool, error)
	// Status returns that of the task with this name or slug.
	Status(ctx context.Context, task string) (plan.Status, error)
	// Statuses returns those of many tasks, by slug, for a number of requests that does not grow with them.
	Statuses(ctx context.Context, tasks []string) (map[string]plan.Status, error)
	// Recall adds to the statuses with some slugs their closed drafts, however old.
	Recall(ctx context.Context, statuses map[string]plan.Status, slugs []string) error
	// CommitStatus returns the commit status that carries a verdict.
	CommitStatus(ctx context.Context, sha string) (work.Status, error)
	// Claims returns, by issue, the open pull requests that say they close it.
	Claims(ctx context.Context) (map[int][]work.Pull, error)

	// Retarget points a task's draft at another branch, and returns the status with that draft.
	Retarget(ctx context.Context, s plan.Status, branch string) (plan.Status, error)
	// RecordTarget records that a task's draft stands on a target, where restacking it took no new commit.
	RecordTarget(ctx context.Context, s plan.Status, t work.Target) error
	// PostOwed posts those answers of earlier rounds on a task's open draft that GitHub did not take.
	PostOwed(ctx context.Context, s plan.Status) error
	// Prune deletes the stale refs of some tasks, each only if it is still where it was seen. It returns their number.
	Prune(ctx context.Context, tasks []plan.Status) (int, error)
	// Discard closes a task's draft and deletes its work. It leaves one record, so that no sweep starts the task again.
	Discard(ctx context.Context, s plan.Status) (Discarded, error)
}

// Destination is where people review work and read verdicts.
type Destination interface {
	// OpenDraft returns the open pull request of a branch, or the zero Pull.
	OpenDraft(ctx context.Context, branch string) work.Pull
	// Draft puts the branch that a report names before a person.
	Draft(ctx context.Context, r work.Report, t work.Target) work.Delivery
	// PostVerdict tells people the verdict of a run. Doing it twice posts nothing twice.
	PostVerdict(ctx context.Context, r work.Report, t work.Target) work.Delivery
	// RecordVerdict stores a verdict on a pull request's head, and shows it as the commit's status.
	RecordVerdict(ctx context.Context, pull int, e work.Evidence) error
	// CreateCommit makes a signed commit, of a tree and parents that the forge has.
	CreateCommit(ctx context.Context, message, tree string, parents []string) (string, error)
	// Digest brings the repository's one digest up to date. It returns its address, or "" if there is no such page.
	Digest(ctx context.Context, o overview.Overview, why Occasion) (string, error)
}

// Account is who Salvage acts as, and what that account may do.
type Account interface {
	rules.Source
	// Author returns the name for commits. It is the zero Author if that is left to Salvage.
	Author(ctx context.Context) (work.Author, error)
	Signing() Signing
	// TryDelivery refuses if work is sure not to get through. It changes no branch.
	TryDelivery(ctx context.Context, commit string) error
	// Probe tries the requests that publishing makes, and changes nothing. It returns either a clause that says what is
	// in order, or what is not.
	Probe(ctx context.Context, baseBranch string) (fine string, failures []error)
}

// Signing says whether Salvage's commits can be signed.
type Signing int

// The answers.
const (
	// NothingSigns is for the user's own repository.
	NothingSigns Signing = iota
	// TokenCannotSign is for a personal token, for which GitHub signs nothing.
	TokenCannotSign
	Signs
	// OtherJobSigns is for a job that hands its work over.
	OtherJobSigns
)
