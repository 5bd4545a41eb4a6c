package hub

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (h *Hub) onPull(handle func(*request, *topic) reply) func(*request) reply {
	return func(r *request) reply {
		t := h.topic(r.number("n"))
		if t == nil || t.pull == nil {
			return notFound()
		}
		return handle(r, t)
	}
}

func (h *Hub) listPulls(r *request) reply {
	head, base := r.URL.Query().Get("head"), r.URL.Query().Get("base")
	return paged(h, r, h.selected(r, func(t *topic) bool {
		// GitHub ignores a head that does not name its owner.
		return t.pull != nil && (!strings.Contains(head, ":") || head == t.headOwner()+":"+t.pull.Head) &&
			(base == "" || base == t.pull.Base)
	}), h.listedPullJSON)
}

func (h *Hub) createPull(r *request) reply {
	head, base := strings.TrimPrefix(r.in.Head, Owner+":"), r.in.Base
	exists := slices.ContainsFunc(h.topics, func(t *topic) bool {
		return t.pull != nil && !t.Closed && !t.pull.Fork && t.pull.Head == head && t.pull.Base == base
	})
	switch detail := r.in.tooLong(); {
	case h.rules.noPulls && r.login == Bot:
		return refuse(http.StatusForbidden, "GitHub Actions is not permitted to create or approve pull requests.")
	case detail != nil:
		return invalid(detail)
	case strings.TrimSpace(text(r.in.Title)) == "":
		return invalid(object{"field": "title", "code": "missing_field"})
	case h.tip(head) == "":
		return invalid(object{"field": "head", "code": "invalid"})
	case h.tip(base) == "":
		return invalid(object{"field": "base", "code": "invalid"})
	case exists:
		return invalid(object{"message": fmt.Sprintf("A pull request already exists for %s:%s.", Owner, head)})
	case h.rules.noDrafts && r.in.Draft:
		return invalid(object{"message": "Draft pull requests are not supported in this repository."})
	}
	switch common, _ := h.git("merge-base", h.tip(base), h.tip(head)); common {
	case "":
		return invalid(object{"message": fmt.Sprintf("The %s branch has no history in common with %s", head, base)})
	case h.tip(head):
		return invalid(object{"message": fmt.Sprintf("No commits between %s and %s", base, head)})
	}
	pull := &Pull{Head: head, Base: base, Draft: r.in.Draft}
	t := h.open(Issue{Title: *r.in.Title, Body: text(r.in.Body), Author: r.login}, pull)
	h.sync()
	return created(h.pullJSON(t))
}

func (h *Hub) getPull(_ *request, t *topic) reply { return ok(h.pullJSON(t)) }

// editPull ignores `draft`, as GitHub does.
func (h *Hub) editPull(r *request, t *topic) reply {
	if detail := r.in.tooLong(); detail != nil {
		return invalid(detail)
	}
	switch base := r.in.Base; {
	case r.in.State == "open" && t.Closed && h.tip(t.pull.Base) == "":
		return invalid(object{"message": "state cannot be changed. The " + t.pull.Base + " branch has been deleted."})
	case base == "":
	case t.Closed:
		return invalid(object{"message": "Cannot change the base branch of a closed pull request."})
	case h.tip(base) == "":
		return invalid(object{"message": fmt.Sprintf("Proposed base branch '%s' was not found", base)})
	default:
		t.pull.Base, t.UpdatedAt = base, h.now()
	}
	h.apply(r, t)
	return ok(h.pullJSON(t))
}

func (h *Hub) requestReviewers(r *request, t *topic) reply {
	wanted := slices.Clone(r.in.Reviewers)
	for _, login := range wanted {
		if strings.EqualFold(login, t.Author) {
			return refuse(http.StatusUnprocessableEntity, "Review cannot be requested from pull request author.")
		}
		if h.access.roles[strings.ToLower(login)] == "" {
			return refuse(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators. "+
				"One or more of the users or teams you specified is not a collaborator of the "+Repo+" repository.")
		}
	}
	for _, team := range r.in.TeamReviewers {
		wanted = append(wanted, Owner+"/"+team)
	}
	for _, reviewer := range wanted {
		if !slices.Contains(t.pull.Reviewers, reviewer) {
			t.pull.Reviewers = append(t.pull.Reviewers, reviewer)
		}
	}
	return created(h.listedPullJSON(t))
}

func (h *Hub) listLineComments(r *request, t *topic) reply {
	return paged(h, r, h.commentsOn(t, func(c *Comment) bool { return c.Path != "" }), h.lineCommentJSON)
}

// replyInThread takes a reply only to the first comment of a thread, as GitHub does.
func (h *Hub) replyInThread(r *request, t *topic) reply {
	first := h.comment(int64(r.number("id")))
	if first == nil || first.Number != t.Number || first.Path == "" || first.InReplyTo != 0 {
		return notFound()
	}
	reply := Comment{Number: t.Number, Body: text(r.in.Body), Author: r.login, Path: first.Path, Line: first.Line}
	reply.InReplyTo = first.ID
	return created(h.lineCommentJSON(h.say(reply)))
}

func (h *Hub) listReviews(r *request, t *topic) reply {
	return paged(h, r, h.commentsOn(t, func(c *Comment) bool { return c.Review != "" }), h.reviewJSON)
}

// merge guards the head only if it is given a sha, as GitHub does.
func (h *Hub) merge(r *request, t *topic) reply {
	const notMergeable = "Pull Request is not mergeable"
	switch {
	case t.pull.Stacked:
		const async = "Merging stacked PRs via this endpoint is not supported. Use the asynchronous merge endpoint instead."
		return refuse(http.StatusForbidden, async)
	case t.Closed:
		return refuse(http.StatusMethodNotAllowed, notMergeable)
	case t.pull.Draft:
		return refuse(http.StatusMethodNotAllowed, "Pull Request is still a draft")
	case r.in.SHA != "" && r.in.SHA != t.pull.HeadSHA:
		return refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case h.rules.noMerges != "":
		return refuse(http.StatusMethodNotAllowed, h.rules.noMerges)
	case h.whyNoMerge(t, r.in.MergeMethod) != "":
		return refuse(http.StatusMethodNotAllowed, h.whyNoMerge(t, r.in.MergeMethod))
	}
	title := cmp.Or(r.in.CommitTitle, fmt.Sprintf("%s (#%d)", t.Title, t.Number))
	var merged []string
	if r.in.MergeMethod == "merge" {
		merged = []string{t.pull.HeadSHA}
	}
	if h.land(t, title, *cmp.Or(r.in.CommitMessage, &t.Body), merged...) != nil {
		return refuse(http.StatusMethodNotAllowed, notMergeable)
	}
	return ok(object{"merged": true, "sha": t.pull.MergeSHA, "message": "Pull Request successfully merged"})
}

// mergeCommit commits the merge of a pull request into its base as it is now. It fails on a conflict.
func (h *Hub) mergeCommit(t *topic, message string, parents ...string) (string, error) {
	tree, err := h.git("merge-tree", "--write-tree", h.tip(t.pull.Base), t.pull.HeadSHA)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	sha, err := h.run(h.Dir, nil, []byte(message), args...)
	return strings.TrimSpace(sha), err
}

var (
	closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:` + Repo + `)?#(\d+)`)
	markdownCode   = regexp.MustCompile("(?s)````+.*?````+|```.*?```|`[^`\n]*`")
)

// land squashes a pull request, unless it is given a second parent.
func (h *Hub) land(t *topic, title, message string, merged ...string) error {
	message = strings.TrimSpace(title+"\n\n"+message) + "\n"
	sha, err := h.mergeCommit(t, message, append([]string{h.tip(t.pull.Base)}, merged...)...)
	if err != nil {
		return err
	}
	if _, err := h.git("update-ref", "refs/heads/"+t.pull.Base, sha); err != nil {
		return err
	}
	t.Closed, t.UpdatedAt, t.pull.Merged, t.pull.MergeSHA = true, h.now(), true, sha
	h.sync()
	if t.pull.Base != DefaultBranch {
		return nil
	}
	// Code marks keep a keyword inert in a body, and not in a commit message.
	prose := markdownCode.ReplaceAllString(t.Body, "-") + "\n-\n" + message
	for _, match := range closingKeyword.FindAllStringSubmatch(prose, -1) {
		number, _ := strconv.Atoi(match[1])
		if closed := h.topic(number); closed != nil {
			closed.Closed, closed.UpdatedAt = true, h.now()
		}
	}
	return nil
}
