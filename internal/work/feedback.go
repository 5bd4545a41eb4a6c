package work

import (
	"cmp"
	"slices"
	"time"
)

// Source is a kind of feedback. GitHub numbers each kind separately.
type Source string

// The sources.
const (
	FromComment Source = "comment" // in a conversation
	FromReview  Source = "review"  // a review's body
	FromLine    Source = "line"    // a review's comment on a line
	FromCheck   Source = "check"   // a check run or a commit status that has failed
	FromTask    Source = "task"    // the task's text has changed
)

// Comment is a comment in a conversation, the body of a review, or a review's comment on a line.
type Comment struct {
	Source Source
	ID     int64
	URL    string
	// Issue is the issue or pull request that it is on.
	Issue   int
	Body    string
	Author  string
	Created time.Time
	// Bot is set if the author is an App or a bot.
	Bot bool
	// ForCommand marks the notes of a `/salvage` command.
	ForCommand bool
	// Approves and RequestsChanges give a review's verdict.
	Approves, RequestsChanges bool
	// A comment on a line has a place, and the hunk of the diff that ends there. Outdated says that the line has changed
	// since. Thread is the id of its thread's first comment.
	Path     string
	Line     int
	Hunk     string
	Outdated bool
	Thread   int64
}

// Compare orders comments from the oldest. GitHub names whole seconds, so ids settle a tie.
func (c Comment) Compare(d Comment) int {
	return cmp.Or(c.Created.Compare(d.Created), cmp.Compare(c.ID, d.ID))
}

// CheckState is how far a check has come.
type CheckState string

// The states of a check.
const (
	CheckPassed    CheckState = "passed"
	CheckFailed    CheckState = "failed"
	CheckRunning   CheckState = "running"
	CheckCancelled CheckState = "cancelled"
	CheckHeld      CheckState = "held" // until a person approves it
)

// Check is a check run or a commit status.
type Check struct {
	Name  string
	State CheckState
	URL   string
	// Run is the check run's id, or 0 for a status. IsJob says that it may be a job of GitHub Actions, which has a log.
	Run   int64
	IsJob bool
	// Output is what it says of itself, and Log the end of its job's log. Neither is to be trusted.
	Output, Log string
	// FailsOnBase says that the pull request's base fails it too, or may.
	FailsOnBase bool
}

// Feedback is all that has been said of a task and its open draft, whether or not an agent has had it.
type Feedback struct {
	// Comments are those of writers and of the bots that the options name, oldest first.
	Comments []Comment
	// Checks are those on the draft's head, other than Salvage's own.
	Checks []Check
	// CommentsUnread says that some conversation could not be read. Unread is why the checks or the reviews could not.
	CommentsUnread bool
	Unread         string
}

// Objections are what speaks against merging a pull request, beyond Salvage's own gates.
type Objections struct {
	// Checks have failed or not ended, and Reviewers are the writers whose request for changes stands.
	Checks    []Check
	Reviewers []string
	// Unread is why there may be more.
	Unread string
}

// Objections is the one rule for both merges and the digest.
func (f Feedback) Objections() Objections {
	o := Objections{Unread: f.Unread}
	o.Checks = slices.DeleteFunc(slices.Clone(f.Checks), func(c Check) bool {
		return c.State == CheckPassed || c.State == CheckHeld
	})
	for _, c := range f.Comments {
		if c.RequestsChanges && !c.Bot && !slices.Contains(o.Reviewers, c.Author) {
			o.Reviewers = append(o.Reviewers, c.Author)
		}
	}
	return o
}

// Any reports whether there is an objection.
func (o Objections) Any() bool { return len(o.Checks)+len(o.Reviewers) > 0 || o.Unread != "" }

// Point is one piece of feedback that an agent is to answer. Its JSON names are a stored format.
type Point struct {
	Source Source `json:"source"`
	// ID is that of a comment or a review. Name is its author's, or a check's.
	ID   int64  `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Excerpt is the start of a comment, by which people know it. Reply is the agent's answer.
	Excerpt string `json:"excerpt,omitempty"`
	Reply   string `json:"reply,omitempty"`

	// The rest is only for the prompt. Thread is what was said before in a comment's thread.
	Comment Comment   `json:"-"`
	Thread  []Comment `json:"-"`
	Check   Check     `json:"-"`
}

// MaxPoints bounds a round. Further points wait for the next.
const MaxPoints = 50

// Round is what a run on an open draft was given to answer. Its JSON names are a stored format.
type Round struct {
	// Head is the draft's head when the run began.
	Head   string  `json:"head,omitempty" mask:"-"`
	Points []Point `json:"points,omitempty"`
	// Unprompted says that no person had spoken since the round before. Such rounds count toward max_runs.
	Unprompted bool `json:"unprompted,omitempty"`
}

// HasReplies reports whether the agent has replied to any single point.
func (r Round) HasReplies() bool {
	return slices.ContainsFunc(r.Points, func(p Point) bool { return p.Reply != "" })
}

// Owed is what GitHub did not take of a round's answers. The next sweep posts it.
type Owed struct {
	Replies bool `json:"replies,omitempty"`
	Comment bool `json:"comment,omitempty"`
}
