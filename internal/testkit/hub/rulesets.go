package hub

import (
	"maps"
	"slices"
	"strings"
)

// Ruleset is a repository's ruleset for branches. Pushes obey its rules `creation`, `update` and
// `required_signatures`; the others are only listed.
type Ruleset struct {
	// Branches is a branch's name, or the start of names followed by "**".
	Branches string
	// Rules maps types to their parameters, which may be nil.
	Rules map[string]map[string]any
	// Bypass lists the logins that it does not bind.
	Bypass []string
}

func (r Ruleset) covers(branch string) bool {
	start, pattern := strings.CutSuffix(r.Branches, "**")
	return branch == r.Branches || pattern && strings.HasPrefix(branch, start)
}

// AddRuleset adds an active ruleset. Their ids count from 1.
func (h *Hub) AddRuleset(r Ruleset) {
	defer h.lock()()
	h.rules.sets = append(h.rules.sets, r)
}

func (h *Hub) listBranchRules(r *request) reply {
	var all []object
	for i, set := range h.rules.sets {
		if !set.covers(r.PathValue("branch")) {
			continue
		}
		for _, kind := range slices.Sorted(maps.Keys(set.Rules)) {
			rule := object{"type": kind, "ruleset_source_type": "Repository", "ruleset_source": Repo, "ruleset_id": i + 1}
			if set.Rules[kind] != nil {
				rule["parameters"] = set.Rules[kind]
			}
			all = append(all, rule)
		}
	}
	return paged(h, r, all, func(rule object) object { return rule })
}

func (h *Hub) getRuleset(r *request) reply {
	id, bypass := r.number("id"), "never"
	if id < 1 || id > len(h.rules.sets) {
		return notFound()
	}
	if slices.Contains(h.rules.sets[id-1].Bypass, r.login) {
		bypass = "always"
	}
	return ok(object{
		"id": id, "name": "Branches", "target": "branch", "source_type": "Repository", "source": Repo,
		"enforcement": "active", "current_user_can_bypass": bypass,
	})
}

// violation gives GitHub's words for the first rule that a push to some refs breaks, or "".
func (h *Hub) violation(p push, login string) string {
	for _, ref := range p.refs {
		branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
		for _, set := range h.rules.sets {
			has := func(kind string) bool { _, found := set.Rules[kind]; return found }
			switch {
			case !isBranch || !set.covers(branch) || slices.Contains(set.Bypass, login):
			case has("creation") && h.tip(branch) == "":
				return "Cannot create ref due to creations being restricted."
			case has("update") && h.tip(branch) != "":
				return "Cannot update this protected ref."
			case has("required_signatures") && slices.ContainsFunc(p.tips, func(tip string) bool { return !h.Signed(tip) }):
				return "Commits must have verified signatures."
			}
		}
	}
	return ""
}
