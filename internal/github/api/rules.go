package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

// rule is read here because go-github refuses a whole list for one type of rule that it does not know.
type rule struct {
	Type       string
	Ruleset    int64  `json:"ruleset_id"`
	Source     string `json:"ruleset_source"`
	Parameters struct {
		NotOnCreate       bool `json:"do_not_enforce_on_create"`
		Operator, Pattern string
		Negate            bool
		Checks            []struct{ Context string } `json:"required_status_checks"`
		Methods           []work.MergeMethod         `json:"allowed_merge_methods"`
	}
}

// BranchRules lists the active rules of rulesets on a branch, which need not exist. It includes those that the token
// may bypass, and leaves out classic branch protection.
func (c *Client) BranchRules(ctx context.Context, branch string) ([]work.Rule, error) {
	op := operation{what: "read the rules of the branch " + branch, needs: "contents: read"}
	list := func(ctx context.Context, gh *github.Client, page paging) ([]rule, *response, error) {
		const path = "repos/%s/%s/rules/branches/%s?per_page=%d"
		return get[[]rule](ctx, gh, fmt.Sprintf(path, c.owner, c.name, url.PathEscape(branch), page.PerPage))
	}
	var rules []work.Rule
	for r, err := range items(ctx, c.api, op, list) {
		if refused(err, http.StatusForbidden, "to enable this feature") { // the plan has no rulesets
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		p, checks := r.Parameters, []string(nil)
		for _, check := range p.Checks {
			checks = append(checks, check.Context)
		}
		rules = append(rules, work.Rule{
			Type: r.Type, Ruleset: r.Ruleset, Source: r.Source, Checks: checks, Methods: p.Methods,
			NotOnCreate: p.NotOnCreate, Operator: p.Operator, Pattern: p.Pattern, Negate: p.Negate,
		})
	}
	return rules, nil
}

// Bypass says whether the token may push past a ruleset.
func (c *Client) Bypass(ctx context.Context, ruleset int64) (work.Bypass, error) {
	type answer struct {
		Bypass string `json:"current_user_can_bypass"`
	}
	op := operation{what: fmt.Sprintf("read ruleset %d", ruleset), needs: "contents: read"}
	got, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (answer, *response, error) {
		return get[answer](ctx, gh, fmt.Sprintf("repos/%s/%s/rulesets/%d", c.owner, c.name, ruleset))
	})
	return map[string]work.Bypass{
		"always": work.BypassAllowed, "exempt": work.BypassAllowed,
		"never": work.BypassRefused, "pull_requests_only": work.BypassForPulls,
	}[got.Bypass], err
}

// Protected reports whether a branch has protection. One that GitHub does not know has none.
func (c *Client) Protected(ctx context.Context, branch string) (bool, error) {
	type answer struct{ Protected bool }
	op := operation{what: "read whether " + branch + " is protected", needs: "contents: read"}
	got, err := call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (answer, *response, error) {
		return get[answer](ctx, gh, fmt.Sprintf("repos/%s/%s/branches/%s", c.owner, c.name, url.PathEscape(branch)))
	})
	if IsNotFound(err) {
		return false, nil
	}
	return got.Protected, err
}
