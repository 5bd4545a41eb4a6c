package hub

import (
	"slices"
)

// mergeSettings are what decides how a pull request is merged, beside the rulesets.
type mergeSettings struct {
	off   []string
	quiet bool
	queue []int
}

// TurnOffMethods turns merge methods off. If quiet, the repository's settings do not say so, as for some tokens.
func (h *Hub) TurnOffMethods(quiet bool, methods ...string) {
	defer h.lock()()
	h.merging.off, h.merging.quiet = methods, quiet
}

// Stack links a pull request into one of GitHub's own stacks.
func (h *Hub) Stack(number int) {
	defer h.lock()()
	h.topic(number).pull.Stacked = true
}

// Queue lists the pull requests in the merge queue.
func (h *Hub) Queue() []int {
	defer h.lock()()
	return slices.Clone(h.merging.queue)
}

func (h *Hub) methodsJSON() object {
	if h.merging.quiet {
		return object{}
	}
	on := func(method string) bool { return !slices.Contains(h.merging.off, method) }
	return object{
		"allow_squash_merge": on("squash"), "allow_merge_commit": on("merge"), "allow_rebase_merge": on("rebase"),
	}
}

func (h *Hub) hasRule(branch, kind string) bool {
	return slices.ContainsFunc(h.rules.sets, func(set Ruleset) bool {
		_, has := set.Rules[kind]
		return has && set.covers(branch)
	})
}

// whyNoMerge gives GitHub's words for a method that may not be used, or "". The hub does not rebase.
func (h *Hub) whyNoMerge(t *topic, method string) string {
	switch {
	case h.hasRule(t.pull.Base, "merge_queue"):
		return "Changes must be made through the merge queue"
	case slices.Contains(h.merging.off, method) || method == "rebase":
		words := map[string]string{"squash": "Squash merges", "merge": "Merge commits", "rebase": "Rebase merges"}
		return words[method] + " are not allowed on this repository."
	}
	return ""
}

func (h *Hub) enqueue(r *request) reply {
	const field = "enqueuePullRequest"
	i := slices.IndexFunc(h.topics, func(t *topic) bool { return t.pull != nil && t.nodeID() == r.in.Variables.ID })
	if i < 0 || h.topics[i].pull.Draft || h.topics[i].pull.HeadSHA != r.in.Variables.Head ||
		!h.hasRule(h.topics[i].pull.Base, "merge_queue") {
		return failedField(field, "UNPROCESSABLE", "Pull request cannot be added to the merge queue")
	}
	if slices.Contains(h.merging.queue, h.topics[i].Number) {
		return failedField(field, "UNPROCESSABLE", "Pull request is already in the queue")
	}
	h.merging.queue = append(h.merging.queue, h.topics[i].Number)
	return ok(object{"data": object{field: object{"mergeQueueEntry": object{"position": len(h.merging.queue)}}}})
}
