package hub

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// permissionOn is the permission that governs a conversation, which depends on whose it is.
func permissionOn(t *topic, level string) string {
	if t.pull != nil {
		return "pull-requests: " + level
	}
	return "issues: " + level
}

func (h *Hub) onTopic(level string, handle func(*request, *topic) reply) func(*request) reply {
	return func(r *request) reply {
		t := h.topic(r.number("n"))
		if t == nil {
			return notFound()
		}
		if !h.may(r.Request, permissionOn(t, level)) {
			return forbidden(r.login)
		}
		if detail := r.in.tooLong(); detail != nil {
			return invalid(detail)
		}
		return handle(r, t)
	}
}

func (h *Hub) onComment(handle func(*request, *Comment) reply) func(*request) reply {
	return func(r *request) reply {
		c := h.comment(int64(r.number("id")))
		if c == nil || !c.inConversation() {
			return notFound()
		}
		if !h.may(r.Request, permissionOn(h.topic(c.Number), "write")) {
			return forbidden(r.login)
		}
		return handle(r, c)
	}
}

// selected filters and sorts as both lists of topics do: open ones, newest first, unless the query says otherwise.
func (h *Hub) selected(r *request, keep func(*topic) bool) []*topic {
	query := r.URL.Query()
	state := cmp.Or(query.Get("state"), "open")
	var topics []*topic
	for _, t := range h.topics {
		if (state == "all" || state == t.state()) && keep(t) {
			topics = append(topics, t)
		}
	}
	if query.Get("sort") == "updated" {
		slices.SortStableFunc(topics, func(a, b *topic) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	}
	if query.Get("direction") != "asc" {
		slices.Reverse(topics)
	}
	return topics
}

// changedSince applies the parameter `since`, where there is one.
func changedSince(r *request, updated time.Time) bool {
	since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("since"))
	return !updated.Before(since)
}

func (h *Hub) listIssues(r *request) reply {
	labels := strings.FieldsFunc(r.URL.Query().Get("labels"), func(c rune) bool { return c == ',' })
	all := h.selected(r, func(t *topic) bool {
		lacks := func(label string) bool { return !t.hasLabel(label) }
		return changedSince(r, t.UpdatedAt) && !slices.ContainsFunc(labels, lacks)
	})
	if h.rules.cursors {
		return h.pagedByCursor(r, all)
	}
	return paged(h, r, all, h.issueJSON)
}

func (h *Hub) createIssue(r *request) reply {
	if strings.TrimSpace(text(r.in.Title)) == "" {
		return invalid(object{"field": "title", "code": "missing_field"})
	}
	if detail := r.in.tooLong(); detail != nil {
		return invalid(detail)
	}
	issue := Issue{Title: *r.in.Title, Body: text(r.in.Body), Author: r.login, Labels: r.in.Labels}
	return created(h.issueJSON(h.open(issue, nil)))
}

func (h *Hub) getIssue(_ *request, t *topic) reply { return ok(h.issueJSON(t)) }

func (h *Hub) editIssue(r *request, t *topic) reply {
	h.apply(r, t)
	return ok(h.issueJSON(t))
}

// apply makes the changes that issues and pull requests have in common. A merged pull request stays closed.
func (h *Hub) apply(r *request, t *topic) {
	h.edit(t, r.login, r.in.Title, r.in.Body)
	if r.in.State != "" && (t.pull == nil || !t.pull.Merged) {
		t.Closed, t.UpdatedAt = r.in.State == "closed", h.now()
	}
}

func (h *Hub) addLabels(r *request, t *topic) reply {
	for _, label := range r.in.Labels {
		if !t.hasLabel(label) {
			h.label(t, r.login, label)
		}
	}
	return ok(h.labelsJSON(t))
}

func (h *Hub) commentsOn(t *topic, keep func(*Comment) bool) []*Comment {
	return slices.DeleteFunc(slices.Clone(h.comments), func(c *Comment) bool { return c.Number != t.Number || !keep(c) })
}

func (h *Hub) listComments(r *request, t *topic) reply {
	wanted := func(c *Comment) bool { return c.inConversation() && changedSince(r, c.UpdatedAt) }
	return paged(h, r, h.commentsOn(t, wanted), h.commentJSON)
}

// listAllComments goes by id, and heeds `direction` only together with `sort`.
func (h *Hub) listAllComments(r *request) reply {
	comments := slices.DeleteFunc(slices.Clone(h.comments), func(c *Comment) bool {
		return !c.inConversation() || !changedSince(r, c.UpdatedAt)
	})
	query := r.URL.Query()
	switch query.Get("sort") {
	case "created":
		slices.SortStableFunc(comments, func(a, b *Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	case "updated":
		slices.SortStableFunc(comments, func(a, b *Comment) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	}
	if query.Has("sort") && query.Get("direction") == "desc" {
		slices.Reverse(comments)
	}
	return paged(h, r, comments, h.commentJSON)
}

func (h *Hub) createComment(r *request, t *topic) reply {
	if strings.TrimSpace(text(r.in.Body)) == "" {
		return invalid(object{"field": "data", "code": "unprocessable", "message": "Body cannot be blank"})
	}
	t.UpdatedAt = h.now()
	return created(h.commentJSON(h.say(Comment{Number: t.Number, Body: *r.in.Body, Author: r.login})))
}

func (h *Hub) editComment(r *request, c *Comment) reply {
	if detail := r.in.tooLong(); detail != nil {
		return invalid(detail)
	}
	c.Body, c.UpdatedAt = text(r.in.Body), h.now()
	c.Edits++
	return ok(h.commentJSON(c))
}

func (h *Hub) react(r *request, c *Comment) reply {
	if !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}, r.in.Content) {
		return invalid(object{"field": "content", "code": "invalid"})
	}
	reaction := object{
		"id": c.ID, "node_id": "REA_1", "user": h.userJSON(r.login),
		"content": r.in.Content, "created_at": stamp(h.now()),
	}
	if slices.Contains(c.Reactions, r.in.Content) {
		return ok(reaction)
	}
	c.Reactions = append(c.Reactions, r.in.Content)
	return created(reaction)
}

func (h *Hub) createStatus(r *request) reply {
	sha := r.PathValue("sha")
	if full, err := h.git("rev-parse", "--verify", "--end-of-options", sha+"^{commit}"); err != nil || full != sha {
		return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+sha)
	}
	switch detail := r.in.tooLong(); {
	case detail != nil:
		return invalid(detail)
	case strings.ContainsFunc(r.in.Description, func(c rune) bool { return c > 0xFFFF }):
		return invalid(object{"field": "description", "message": "description doesn't accept 4-byte Unicode"})
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, r.in.State):
		return invalid(object{"field": "state", "message": "state is not included in the list"})
	}
	s := Status{
		SHA: sha, Context: cmp.Or(r.in.Context, "default"), State: r.in.State, Description: r.in.Description,
		TargetURL: r.in.TargetURL, Creator: r.login,
	}
	h.statuses = append(h.statuses, s)
	return created(h.statusJSON(s))
}

func (h *Hub) listStatuses(r *request) reply {
	statuses := slices.DeleteFunc(slices.Clone(h.statuses), func(s Status) bool { return s.SHA != r.PathValue("sha") })
	slices.Reverse(statuses)
	return paged(h, r, statuses, h.statusJSON)
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
