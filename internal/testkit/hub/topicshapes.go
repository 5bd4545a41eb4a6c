package hub

import (
	"cmp"
	"fmt"
	"strings"
)

func (t *topic) state() string {
	if t.Closed {
		return "closed"
	}
	return "open"
}

func (t *topic) headOwner() string {
	if t.pull.Fork {
		return t.Author
	}
	return Owner
}

// address is the API's for an issue or a pull request; kind is "issues" or "pulls".
func (h *Hub) address(kind string, number int) string {
	return fmt.Sprintf("%s/repos/%s/%s/%d", h.APIURL, Repo, kind, number)
}

func (h *Hub) page(t *topic) string {
	if t.pull != nil {
		return fmt.Sprintf("%s/pull/%d", h.RepoURL, t.Number)
	}
	return fmt.Sprintf("%s/issues/%d", h.RepoURL, t.Number)
}

func (h *Hub) topicJSON(t *topic, kind string) object {
	o := object{
		"id": 9000 + t.Number, "node_id": t.nodeID(), "number": t.Number,
		"url": h.address(kind, t.Number), "html_url": h.page(t),
		"title": t.Title, "body": orNull(t.Body), "user": h.userJSON(t.Author), "author_association": h.association(t.Author),
		"state": t.state(), "locked": false, "labels": h.labelsJSON(t), "assignee": nil, "milestone": nil,
		"created_at": stamp(t.CreatedAt), "updated_at": stamp(t.UpdatedAt), "closed_at": nil,
	}
	if t.Closed {
		o["closed_at"] = stamp(t.UpdatedAt)
	}
	return o
}

// issueJSON tells of a pull request only that it is one, and not where its head is.
func (h *Hub) issueJSON(t *topic) object {
	o := h.topicJSON(t, "issues").links(h.address("issues", t.Number), "comments events labels").with(object{
		"comments": len(h.commentsOn(t, (*Comment).inConversation)), "repository_url": h.APIURL + "/repos/" + Repo,
	})
	if t.pull != nil {
		o["draft"] = t.pull.Draft
		o["pull_request"] = object{"url": h.address("pulls", t.Number), "html_url": h.page(t)}.links(h.page(t), "diff patch")
	}
	return o
}

// listedPullJSON is the shorter form, which lacks `merged`.
func (h *Hub) listedPullJSON(t *topic) object {
	p, address := t.pull, h.address("pulls", t.Number)
	end := func(owner, branch, sha string) object {
		return object{
			"label": owner + ":" + branch, "ref": branch, "sha": sha,
			"user": h.userJSON(owner), "repo": h.repositoryJSON(owner),
		}
	}
	links := object{}
	for name := range strings.FieldsSeq("comments commits statuses html issue review_comments review_comment self") {
		links[name] = object{"href": address}
	}
	const linked = "comments commits diff patch issue review_comment review_comments statuses"
	o := h.topicJSON(t, "pulls").links(address, linked).with(object{
		"head": end(t.headOwner(), p.Head, cmp.Or(p.HeadSHA, h.tip(p.Base))), "base": end(Owner, p.Base, h.tip(p.Base)),
		"draft": p.Draft, "merge_commit_sha": orNull(p.MergeSHA), "merged_at": nil, "auto_merge": nil, "_links": links,
	})
	if p.Merged {
		o["merged_at"] = stamp(t.UpdatedAt)
	}
	return o
}

// pullJSON leaves `mergeable` null, as GitHub does while it works that out.
func (h *Hub) pullJSON(t *topic) object {
	pull := h.listedPullJSON(t)
	if t.pull.Stacked {
		pull["stack"] = object{"number": 1, "position": 1, "size": 2}
	}
	return pull.with(object{
		"merged": t.pull.Merged, "merged_by": nil, "mergeable": nil,
		"mergeable_state": "unknown", "maintainer_can_modify": false,
		"additions": 0, "deletions": 0, "changed_files": 0, "commits": 1, "comments": 0, "review_comments": 0,
	})
}

func (h *Hub) remarkJSON(c *Comment, anchor string) object {
	return object{
		"id": c.ID, "node_id": fmt.Sprintf("C_%d", c.ID), "body": c.Body, "user": h.userJSON(c.Author),
		"author_association": h.association(c.Author),
		"html_url":           fmt.Sprintf("%s#%s%d", h.page(h.topic(c.Number)), anchor, c.ID),
	}
}

func (h *Hub) commentJSON(c *Comment) object {
	return h.remarkJSON(c, "issuecomment-").with(object{
		"url":        fmt.Sprintf("%s/repos/%s/issues/comments/%d", h.APIURL, Repo, c.ID),
		"issue_url":  h.address("issues", c.Number),
		"created_at": stamp(c.CreatedAt), "updated_at": stamp(c.UpdatedAt),
	})
}

func (h *Hub) reviewRemarkJSON(c *Comment, anchor string) object {
	address := h.address("pulls", c.Number)
	link := object{"href": address}
	return h.remarkJSON(c, anchor).with(object{
		"commit_id": h.topic(c.Number).pull.HeadSHA, "pull_request_url": address,
		"_links": object{"self": link, "html": link, "pull_request": link},
	})
}

func (h *Hub) reviewJSON(c *Comment) object {
	return h.reviewRemarkJSON(c, "pullrequestreview-").with(object{"state": c.Review, "submitted_at": stamp(c.CreatedAt)})
}

func (h *Hub) lineCommentJSON(c *Comment) object {
	o := h.reviewRemarkJSON(c, "discussion_r").with(object{
		"url": fmt.Sprintf("%s/repos/%s/pulls/comments/%d", h.APIURL, Repo, c.ID), "pull_request_review_id": nil,
		"path": c.Path, "original_line": c.Line, "diff_hunk": "@@ -1 +1 @@",
		"original_commit_id": h.topic(c.Number).pull.HeadSHA,
		"created_at":         stamp(c.CreatedAt), "updated_at": stamp(c.UpdatedAt),
	})
	if !c.Outdated {
		o["line"] = c.Line
	}
	if c.InReview != 0 {
		o["pull_request_review_id"] = c.InReview
	}
	if c.InReplyTo != 0 {
		o["in_reply_to_id"] = c.InReplyTo
	}
	return o
}
