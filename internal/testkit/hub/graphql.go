package hub

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var aliasedTopic = regexp.MustCompile(`(\w+): issueOrPullRequest\(number: (\d+)\)`)

// graphql knows Salvage's few documents by their shape, and does not parse them. The end-to-end tests check them
// against GitHub's schema. As on GitHub, a failure is a 200 with errors.
func (h *Hub) graphql(r *request) reply {
	switch query := r.in.Query; {
	case strings.Contains(query, "markPullRequestReadyForReview("):
		return h.setStage(r, "markPullRequestReadyForReview", false)
	case strings.Contains(query, "convertPullRequestToDraft("):
		return h.setStage(r, "convertPullRequestToDraft", true)
	case strings.Contains(query, "enqueuePullRequest("):
		return h.enqueue(r)
	case strings.Contains(query, "viewer {"):
		return ok(object{"data": object{"viewer": object{"login": r.login, "databaseId": idOf(r.login)}}})
	case aliasedPull.MatchString(query):
		return h.countFeedback(r)
	case aliasedTopic.MatchString(query):
		return h.histories(r)
	}
	return ok(object{"errors": []object{{"message": "The hub does not know this query."}}})
}

func failedField(field, kind, message string) reply {
	failure := object{"type": kind, "path": []string{field}, "message": message}
	return ok(object{"data": object{field: nil}, "errors": []object{failure}})
}

func (h *Hub) setStage(r *request, mutation string, draft bool) reply {
	id := r.in.Variables.ID
	i := slices.IndexFunc(h.topics, func(t *topic) bool { return t.pull != nil && t.nodeID() == id })
	switch {
	case i < 0:
		return failedField(mutation, "NOT_FOUND", fmt.Sprintf("Could not resolve to a node with the global id of '%s'", id))
	case !h.may(r.Request, "pull-requests: write") || !h.may(r.Request, "contents: write"):
		return failedField(mutation, "FORBIDDEN", "Resource not accessible by integration")
	case h.topics[i].Closed:
		return failedField(mutation, "UNPROCESSABLE", "The pull request is closed.")
	case draft && h.rules.noDrafts:
		return failedField(mutation, "UNPROCESSABLE", "Draft pull requests are not supported in this repository.")
	}
	h.topics[i].pull.Draft = draft
	return ok(object{"data": object{mutation: object{"pullRequest": object{"isDraft": draft}}}})
}

func (h *Hub) histories(r *request) reply {
	if name := r.in.Variables.Owner + "/" + r.in.Variables.Name; name != Repo {
		message := fmt.Sprintf("Could not resolve to a Repository with the name '%s'.", name)
		return failedField("repository", "NOT_FOUND", message)
	}
	if !h.may(r.Request, "issues: read") {
		return failedField("repository", "FORBIDDEN", "Resource not accessible by integration")
	}
	found := object{}
	answer := object{"data": object{"repository": found}}
	var missing []object
	for _, match := range aliasedTopic.FindAllStringSubmatch(r.in.Query, -1) {
		number, _ := strconv.Atoi(match[2])
		if t := h.topic(number); t != nil {
			found[match[1]] = historyJSON(t)
			continue
		}
		found[match[1]] = nil
		missing = append(missing, object{
			"type": "NOT_FOUND", "path": []string{"repository", match[1]},
			"message": fmt.Sprintf("Could not resolve to an issue or pull request with the number of %d.", number),
		})
		answer["errors"] = missing
	}
	return ok(answer)
}

// historyJSON has the newest 100 events, oldest first, and the newest 100 edits, newest first.
func historyJSON(t *topic) object {
	events, edits := []object{}, []object{}
	var lastEdited any
	for _, c := range t.history {
		switch c.kind {
		case edited:
			edits, lastEdited = append(edits, object{"editedAt": stamp(c.at), "editor": actorJSON(c.actor)}), stamp(c.at)
		case labeled:
			events = append(events, object{
				"__typename": c.kind, "createdAt": stamp(c.at), "actor": actorJSON(c.actor),
				"label": object{"name": c.label},
			})
		default:
			events = append(events, object{"__typename": c.kind, "createdAt": stamp(c.at), "actor": actorJSON(c.actor)})
		}
	}
	slices.Reverse(edits)
	return object{
		"title": t.Title, "body": t.Body, "lastEditedAt": lastEdited,
		"userContentEdits": object{"totalCount": len(edits), "nodes": edits[:min(len(edits), 100)]},
		"timelineItems":    object{"nodes": events[max(0, len(events)-100):]},
	}
}

// actorJSON drops a bot's suffix, as GraphQL does and REST does not.
func actorJSON(login string) object {
	if name, bot := strings.CutSuffix(login, "[bot]"); bot {
		return object{"__typename": "Bot", "login": name}
	}
	return object{"__typename": "User", "login": login}
}
