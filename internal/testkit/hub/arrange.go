package hub

import (
	"cmp"
	"fmt"
	"slices"
)

// AddIssue opens an issue and gives its number. Its labels count as applied by its author.
func (h *Hub) AddIssue(issue Issue) int {
	defer h.lock()()
	issue.Title, issue.Author = cmp.Or(issue.Title, "An issue"), cmp.Or(issue.Author, Writer)
	return h.open(issue, nil).Number
}

// AddPull opens a pull request and gives its number. Files, if any, are first committed to its head, which for a
// fork is only refs/pull/N/head. Without files the head need not exist, so that adding thousands is cheap.
func (h *Hub) AddPull(p Pull, files Files) int {
	h.t.Helper()
	defer h.lock()()
	p.Base = cmp.Or(p.Base, DefaultBranch)
	t := h.open(Issue{
		Title: cmp.Or(p.Title, "A pull request"), Body: p.Body, Author: cmp.Or(p.Author, Writer), Labels: p.Labels,
		CreatedAt: p.CreatedAt, UpdatedAt: p.UpdatedAt,
	}, &p)
	switch {
	case files != nil && p.Fork:
		h.commit(t.headRef(), h.tip(p.Base), files)
	case files != nil:
		h.commit("refs/heads/"+p.Head, cmp.Or(h.tip(p.Head), h.tip(p.Base)), files)
	case h.tip(p.Head) != "":
		h.sync()
	}
	t.Closed = p.Closed || p.Merged
	return t.Number
}

// AddComment adds a comment, a review or a comment on a line, and gives its id.
func (h *Hub) AddComment(c Comment) int64 {
	h.t.Helper()
	defer h.lock()()
	h.existing(c.Number)
	c.Author = cmp.Or(c.Author, Writer)
	return h.say(c).ID
}

// DeleteComment removes a comment.
func (h *Hub) DeleteComment(id int64) {
	defer h.lock()()
	h.comments = slices.DeleteFunc(h.comments, func(c *Comment) bool { return c.ID == id })
}

// AddStatus sets a status on a commit.
func (h *Hub) AddStatus(s Status) {
	defer h.lock()()
	s.Creator = cmp.Or(s.Creator, Bot)
	h.statuses = append(h.statuses, s)
}

// Label applies a label as a login. If the label is there, it is as if it had been taken off and applied again.
func (h *Hub) Label(number int, by, label string) {
	h.t.Helper()
	defer h.lock()()
	h.label(h.existing(number), by, label)
}

// EditBody replaces the body of an issue or a pull request as a login.
func (h *Hub) EditBody(number int, by, body string) {
	h.t.Helper()
	defer h.lock()()
	h.edit(h.existing(number), by, nil, &body)
}

// EditTitle replaces the title of an issue or a pull request as a login.
func (h *Hub) EditTitle(number int, by, title string) {
	h.t.Helper()
	defer h.lock()()
	h.edit(h.existing(number), by, &title, nil)
}

// Close closes an issue or a pull request.
func (h *Hub) Close(number int) {
	h.t.Helper()
	defer h.lock()()
	t := h.existing(number)
	t.Closed, t.UpdatedAt = true, h.now()
}

// Merge marks a pull request ready and squashes it, as Writer would on its page. It gives the new commit.
func (h *Hub) Merge(number int) string {
	h.t.Helper()
	defer h.lock()()
	t := h.existingPull(number)
	t.pull.Draft = false
	h.must(h.land(t, t.Title, t.Body))
	return t.pull.MergeSHA
}

// existing gives a blank topic for a wrong number, so that the test goes on to report it.
func (h *Hub) existing(number int) *topic {
	h.t.Helper()
	if t := h.topic(number); t != nil {
		return t
	}
	h.must(fmt.Errorf("nothing has the number %d", number))
	return &topic{pull: &Pull{}}
}

func (h *Hub) existingPull(number int) *topic {
	h.t.Helper()
	if t := h.existing(number); t.pull != nil {
		return t
	}
	h.must(fmt.Errorf("number %d is not a pull request", number))
	return &topic{pull: &Pull{}}
}

// Issue reads an issue.
func (h *Hub) Issue(number int) Issue {
	h.t.Helper()
	defer h.lock()()
	return h.existing(number).asIssue()
}

// Pull reads a pull request.
func (h *Hub) Pull(number int) Pull {
	h.t.Helper()
	defer h.lock()()
	return h.existingPull(number).asPull()
}

// Issues gives all issues, open or not, oldest first.
func (h *Hub) Issues() []Issue {
	defer h.lock()()
	var issues []Issue
	for _, t := range h.topics {
		if t.pull == nil {
			issues = append(issues, t.asIssue())
		}
	}
	return issues
}

// Pulls gives all pull requests, open or not, oldest first.
func (h *Hub) Pulls() []Pull {
	defer h.lock()()
	var pulls []Pull
	for _, t := range h.topics {
		if t.pull != nil {
			pulls = append(pulls, t.asPull())
		}
	}
	return pulls
}

// Comments gives the conversation of an issue or a pull request, oldest first. The number 0 gives all conversations.
func (h *Hub) Comments(number int) []Comment {
	defer h.lock()()
	var comments []Comment
	for _, c := range h.comments {
		if c.inConversation() && (number == 0 || c.Number == number) {
			comments = append(comments, *c)
		}
	}
	return comments
}

// Replies gives the later comments of the thread that a comment on a line has begun, oldest first.
func (h *Hub) Replies(commentID int64) (replies []Comment) {
	defer h.lock()()
	for _, c := range h.comments {
		if c.InReplyTo == commentID {
			replies = append(replies, *c)
		}
	}
	return replies
}

// SetReview changes the state of a review, as submitting or dismissing it does.
func (h *Hub) SetReview(id int64, state string) {
	defer h.lock()()
	h.comment(id).Review = state
}

// Reactions gives the reactions to a comment, oldest first.
func (h *Hub) Reactions(commentID int64) []string {
	defer h.lock()()
	if c := h.comment(commentID); c != nil {
		return slices.Clone(c.Reactions)
	}
	return nil
}

// Statuses gives the statuses of a commit, oldest first. The sha "" gives those of all commits.
func (h *Hub) Statuses(sha string) []Status {
	defer h.lock()()
	return slices.DeleteFunc(slices.Clone(h.statuses), func(s Status) bool { return sha != "" && s.SHA != sha })
}
