package work

import "strings"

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
