package work

import (
	"strings"
	"time"
)

// Pull is a pull request.
type Pull struct {
	Number int
	NodeID string
	URL    string
	Title  string
	Body   string
	Author string
	Open   bool
	Draft  bool
	Merged bool
	// Fork is true when the head lies in another repository, or in one that is gone.
	Fork bool
	// Stacked says that a person has linked it into one of GitHub's own stacks. Lists do not say.
	Stacked    bool
	HeadBranch string
	HeadSHA    string
	BaseBranch string
	// Commits identifies a draft that has no number, which is only a branch. It lists the heads that the branch has had.
	Commits []string
	// ClosedAt is zero while it is open.
	ClosedAt time.Time
}

// Issue is an issue, or the conversation of a pull request.
type Issue struct {
	Number int
	URL    string
	Title  string
	Body   string
	Author string
	Open   bool
	IsPull bool
	Labels []string
}

// Repository is what GitHub says of the repository.
type Repository struct {
	DefaultBranch string
	// MethodsOff are the merge methods that its settings turn off. GitHub does not tell every token.
	MethodsOff []MergeMethod
}

// StatusContext names the commit status that carries a verdict.
const StatusContext = "salvage/verify"

// The states of a commit status.
const (
	StatusSuccess = "success"
	StatusFailure = "failure"
	StatusError   = "error"
	StatusPending = "pending"
)

// Status is a commit's newest status under StatusContext. Its State is empty if there is none.
type Status struct {
	State       string
	Description string
	URL         string
}

// Author is who a commit says made it.
type Author struct{ Name, Email string }

func (a Author) String() string { return a.Name + " <" + a.Email + ">" }

// Signoff is the trailer with which the author certifies a commit.
func (a Author) Signoff() string { return "Signed-off-by: " + a.String() }

// JobBot is the name of the bot whose token a job gets.
const JobBot = "github-actions[bot]"

// Rule is an active rule of a ruleset, on one branch.
type Rule struct {
	// Type is GitHub's name for it, such as "creation".
	Type    string
	Ruleset int64
	// Source is the repository or the organization that has the ruleset.
	Source string
	// NotOnCreate says that a branch may be made without meeting the rule.
	NotOnCreate bool
	// A rule about names wants Pattern to match by Operator or, with Negate, not to.
	Operator, Pattern string
	Negate            bool
	// Checks are those that the rule requires, and Methods the only ones that it allows, if it names any.
	Checks  []string
	Methods []MergeMethod
}

// Bypass is whether a token's pushes are exempt from a ruleset.
type Bypass int

// The answers.
const (
	BypassUnknown Bypass = iota
	BypassRefused
	// BypassForPulls binds pushes, and not merges.
	BypassForPulls
	BypassAllowed
)

// MergeMethod is a way for GitHub to merge a pull request.
type MergeMethod string

// The methods.
const (
	Squash      MergeMethod = "squash"
	MergeCommit MergeMethod = "merge"
	Rebase      MergeMethod = "rebase"
)

// Event is what started a workflow's run. A run from the command line has the zero Event.
type Event struct {
	Name string
	// Workflow is the workflow's name, and Job the id of its job.
	Workflow, Job string
	// Issue is the issue or pull request that the event is about.
	Issue Issue
	// Comment is the id of the comment or the review on Issue, if that is what happened.
	Comment int64
	// Labeller is who labelled Issue, if that is what happened.
	Labeller string
	// SHA is the event's commit. Branch is the branch that work belongs on, and OnBranch says that SHA is of that.
	SHA, Branch string
	OnBranch    bool
	// Fork says that the event is about a fork's code.
	Fork bool
}

// The events that can hold a command.
const (
	CommentEvent = "issue_comment"
	ReviewEvent  = "pull_request_review"
)

// AboutPull reports whether the event is one of a pull request's own. Its SHA is then no commit of Branch.
func (e Event) AboutPull() bool { return strings.HasPrefix(e.Name, "pull_request") }
