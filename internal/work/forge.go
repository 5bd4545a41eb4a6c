package work

import "time"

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
