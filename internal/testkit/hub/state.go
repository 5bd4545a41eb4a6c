package hub

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Issue is an issue, as a test adds it or reads it back. The hub fills in Number and the times.
type Issue struct {
	Number              int
	Title, Body, Author string
	Labels              []string
	Closed              bool
	CreatedAt           time.Time
	UpdatedAt           time.Time
}

// Pull is a pull request. Base defaults to the default branch, and HeadSHA follows Head.
type Pull struct {
	Number              int
	Title, Body, Author string
	Labels              []string
	Closed              bool
	CreatedAt           time.Time
	UpdatedAt           time.Time

	Head, HeadSHA, Base string
	Draft, Merged, Fork bool
	Stacked             bool
	MergeSHA            string
	// Reviewers holds logins, and teams as "acme/team".
	Reviewers []string
}

// Comment is a comment in a conversation, the body of a review, or a review's comment on a line.
type Comment struct {
	ID int64
	// Number is the issue or pull request.
	Number       int
	Body, Author string
	// Review is the state of a review, such as "CHANGES_REQUESTED". Path and Line place a comment on a line.
	Review string
	Path   string
	Line   int
	// Such a comment may be part of a review, may follow the first of its thread, and may be on a line that has changed.
	InReview, InReplyTo int64
	Outdated            bool

	Reactions []string
	Edits     int
	CreatedAt time.Time
	UpdatedAt time.Time
}

func (c *Comment) inConversation() bool { return c.Review == "" && c.Path == "" }

// Status is a commit status.
type Status struct {
	SHA, Context, State, Description, TargetURL, Creator string
}

// topic is an issue or a pull request, which share their numbers, text and labels.
type topic struct {
	Issue
	// pull holds the fields that only a pull request has. Its others are not kept up to date.
	pull    *Pull
	history []change
}

// change is a labelling, a change of title or an edit of the body.
type change struct {
	kind, actor, label string
	at                 time.Time
}

const (
	labeled = "LabeledEvent"
	renamed = "RenamedTitleEvent"
	edited  = "UserContentEdit"
)

func (t *topic) headRef() string { return fmt.Sprintf("refs/pull/%d/head", t.Number) }

func (t *topic) nodeID() string {
	if t.pull != nil {
		return fmt.Sprintf("PR_%d", t.Number)
	}
	return fmt.Sprintf("I_%d", t.Number)
}

func (t *topic) hasLabel(label string) bool {
	return slices.ContainsFunc(t.Labels, func(name string) bool { return strings.EqualFold(name, label) })
}

func (t *topic) asIssue() Issue {
	issue := t.Issue
	issue.Labels = slices.Clone(t.Labels)
	return issue
}

func (t *topic) asPull() Pull {
	p := *t.pull
	p.Number, p.Title, p.Body, p.Author, p.Closed = t.Number, t.Title, t.Body, t.Author, t.Closed
	p.CreatedAt, p.UpdatedAt = t.CreatedAt, t.UpdatedAt
	p.Labels, p.Reviewers = slices.Clone(t.Labels), slices.Clone(p.Reviewers)
	return p
}

// topic is nil if the number is nobody's.
func (h *Hub) topic(number int) *topic {
	if number < 1 || number > len(h.topics) {
		return nil
	}
	return h.topics[number-1]
}

func (h *Hub) comment(id int64) *Comment {
	if i := slices.IndexFunc(h.comments, func(c *Comment) bool { return c.ID == id }); i >= 0 {
		return h.comments[i]
	}
	return nil
}

func (h *Hub) open(issue Issue, pull *Pull) *topic {
	t := &topic{Issue: issue, pull: pull}
	t.Number, t.Labels = len(h.topics)+1, nil
	for _, label := range issue.Labels {
		h.label(t, t.Author, label)
	}
	if t.CreatedAt.IsZero() {
		t.CreatedAt = h.now()
	}
	t.UpdatedAt = cmp.Or(issue.UpdatedAt, t.CreatedAt)
	h.topics = append(h.topics, t)
	return t
}

// note dates each change a second after the one before, so that their order shows in GitHub's whole seconds.
func (h *Hub) note(t *topic, c change) {
	c.at, t.UpdatedAt = h.now(), h.now()
	if n := len(t.history); n > 0 && c.at.Before(t.history[n-1].at.Add(time.Second)) {
		c.at = t.history[n-1].at.Add(time.Second)
	}
	t.history = append(t.history, c)
}

func (h *Hub) label(t *topic, actor, label string) {
	if !t.hasLabel(label) {
		t.Labels = append(t.Labels, label)
	}
	h.note(t, change{kind: labeled, actor: actor, label: label})
}

// edit changes the title and the body, where they are given and differ.
func (h *Hub) edit(t *topic, actor string, title, body *string) {
	if title != nil && *title != t.Title {
		t.Title = *title
		h.note(t, change{kind: renamed, actor: actor})
	}
	if body != nil && *body != t.Body {
		t.Body = *body
		h.note(t, change{kind: edited, actor: actor})
	}
}

func (h *Hub) say(c Comment) *Comment {
	c.ID, c.CreatedAt = h.nextID(), cmp.Or(c.CreatedAt, h.now())
	c.UpdatedAt = cmp.Or(c.UpdatedAt, c.CreatedAt)
	h.comments = append(h.comments, &c)
	return &c
}
