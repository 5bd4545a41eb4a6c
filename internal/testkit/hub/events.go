package hub

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Event is what starts a workflow run.
type Event struct {
	Name  string
	Actor string
	// Ref and SHA are what actions/checkout checks out for the event.
	Ref, SHA string
	Payload  []byte
}

// ScheduleEvent is a nightly run on the default branch.
func (h *Hub) ScheduleEvent() Event {
	defer h.lock()()
	return h.event("schedule", Writer, object{"schedule": "0 3 * * *", "workflow": ".github/workflows/salvage.yml"})
}

// IssuesEvent is the latest labelling of an issue, or its opening if it has no label.
func (h *Hub) IssuesEvent(number int) Event {
	h.t.Helper()
	defer h.lock()()
	t := h.existing(number)
	sender, payload := t.Author, object{"action": "opened", "issue": h.issueJSON(t)}
	for _, c := range t.history {
		if c.kind == labeled {
			sender, payload["action"], payload["label"] = c.actor, "labeled", h.labelJSON(c.label)
		}
	}
	return h.event("issues", sender, payload)
}

// CommentEvent is a comment being "created", "edited" or "deleted", which is for the default branch. For a review it
// is its submission, which is for a test merge.
func (h *Hub) CommentEvent(action string, commentID int64) Event {
	h.t.Helper()
	defer h.lock()()
	c := h.comment(commentID)
	if c == nil {
		h.must(fmt.Errorf("no comment has the id %d", commentID))
		return Event{}
	}
	if t := h.topic(c.Number); c.Review != "" {
		review := h.reviewJSON(c).with(object{"state": strings.ToLower(c.Review)})
		payload := object{"action": "submitted", "review": review, "pull_request": h.listedPullJSON(t)}
		return h.onTestMerge(h.event("pull_request_review", c.Author, payload), t)
	}
	payload := object{"action": action, "issue": h.issueJSON(h.topic(c.Number)), "comment": h.commentJSON(c)}
	return h.event("issue_comment", c.Author, payload)
}

// PullEvent is a pull request being "opened" or pushed to ("synchronize"). It is for a test merge, not the head.
func (h *Hub) PullEvent(action string, number int) Event {
	h.t.Helper()
	defer h.lock()()
	t := h.existingPull(number)
	payload := object{"action": action, "number": number, "pull_request": h.pullJSON(t)}
	return h.onTestMerge(h.event("pull_request", t.Author, payload), t)
}

func (h *Hub) onTestMerge(e Event, t *topic) Event {
	h.t.Helper()
	sha, err := h.mergeCommit(t, "Test merge\n", h.tip(t.pull.Base), t.pull.HeadSHA)
	h.must(err)
	e.Ref, e.SHA = fmt.Sprintf("refs/pull/%d/merge", t.Number), sha
	_, err = h.git("update-ref", e.Ref, e.SHA)
	h.must(err)
	h.sync()
	return e
}

func (h *Hub) event(name, sender string, payload object) Event {
	payload["repository"] = h.repositoryJSON(Owner)
	if name != "schedule" {
		payload["sender"] = h.userJSON(sender)
	}
	data, err := json.Marshal(payload)
	h.must(err)
	return Event{Name: name, Actor: sender, Ref: "refs/heads/" + DefaultBranch, SHA: h.tip(DefaultBranch), Payload: data}
}
