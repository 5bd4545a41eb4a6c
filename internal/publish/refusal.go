package publish

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"salvage/internal/forge"
	"salvage/internal/logs"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// GitHub's refusals are no contract, so these match the parts that have stayed the same.
var (
	workflowRefusal = regexp.MustCompile("(?i)refusing to allow .* workflow")
	secretRefusal   = regexp.MustCompile(`(?i)push protection|cannot contain secrets`)
	secretPlace     = regexp.MustCompile(`(?m)path: (.+):\d+\s*$`)
	sizeRefusal     = regexp.MustCompile(`(?i)File (.+) is [\d.]+ [MG]B; this exceeds`)
)

// refusedFiles lists the changed files for which the remote refused a push.
func (p *Publisher) refusedFiles(ctx context.Context, err error, base, commit string) []work.LeftOut {
	failure, ok := errors.AsType[*vault.PushError](err)
	if !ok {
		return nil
	}
	named := map[string]work.LeftOutReason{}
	for _, match := range sizeRefusal.FindAllStringSubmatch(failure.Text, -1) {
		named[match[1]] = work.LeftTooLarge
	}
	if secretRefusal.MatchString(failure.Text) {
		for _, match := range secretPlace.FindAllStringSubmatch(failure.Text, -1) {
			named[match[1]] = work.LeftSecret
		}
	}
	changes, _ := p.Vault.Read().Changes(ctx, base, commit) // without them nothing is trimmed, and the work is bundled
	var refused []work.LeftOut
	for _, change := range changes {
		reason := named[change.Path]
		// GitHub names only the first workflow file, and would refuse the others in turn.
		if reason == "" && strings.HasPrefix(change.Path, ".github/workflows/") && workflowRefusal.MatchString(failure.Text) {
			reason = work.LeftWorkflow
		}
		if reason != "" {
			refused = append(refused, work.LeftOut{Path: change.Path, Reason: reason})
		}
	}
	return refused
}

var pushRemedies = []struct {
	sign   *regexp.Regexp
	remedy string
}{
	{workflowRefusal, "GitHub also refuses work whose base has older workflow files than the default branch. Run again, or use a " +
		"GitHub App with the Workflows permission (app_id and app_private_key)."},
	{secretRefusal, "Push protection found a secret. Remove it from the work in the bundle, or allow it at the address that GitHub gives."},
	{regexp.MustCompile(`(?i)verified signatures`), "A ruleset requires signed commits, and Salvage does not sign. Exclude the branches salvage/** from it."},
	{regexp.MustCompile(`(?i)GH013|GH006|rule violation|protected branch`), "Exclude the branches salvage/** from the ruleset or branch protection, or let the token bypass it."},
	{regexp.MustCompile(`(?i)checked out`), "Switch the repository to another branch: Salvage never changes the one that is checked out."},
	{regexp.MustCompile(`(?i)cannot lock ref|cannot create|refname conflict`), "A branch named salvage, or one below the task's, is in the way. Rename or delete it."},
	{regexp.MustCompile(`(?i)no space left|diskspace`), "Free disk space."},
	{regexp.MustCompile(`(?i)\b401\b|authentication failed|could not read Username`), "The token is wrong or has expired. An App token from an earlier step lasts an hour: pass app_id and app_private_key instead."},
	{regexp.MustCompile(`(?i)\b5\d\d\b|could not resolve|connect|timed out|deadline`), "The remote could not be reached. Fetch the work from the bundle, or run again."},
}

// PushRemedy names what mends a failed push or fetch.
func PushRemedy(err error) string {
	if remedy := forge.Remedy(err); remedy != "" {
		return remedy
	}
	for _, known := range pushRemedies {
		if known.sign.MatchString(err.Error()) {
			return known.remedy
		}
	}
	return "Give the job `permissions: contents: write`, and check that no ruleset or hook refuses the branches salvage/** or refs/salvage/."
}

const longestCause = 600

const unpreserved = "The work could not be pushed to its ref"

// Unpreserved describes a failure of Preserve.
func (p *Publisher) Unpreserved(err error) work.Problem { return p.pushProblem(unpreserved, err) }

// pushProblem describes a push that failed.
func (p *Publisher) pushProblem(what string, err error) work.Problem {
	return work.Problem{What: what + ": " + logs.Brief(p.Secrets, err.Error(), longestCause), Remedy: PushRemedy(err), Fatal: true}
}

// apiProblem describes a request that failed.
func (p *Publisher) apiProblem(err error) work.Problem {
	return work.Problem{What: "Salvage " + logs.Brief(p.Secrets, err.Error(), longestCause), Remedy: forge.Remedy(err)}
}
