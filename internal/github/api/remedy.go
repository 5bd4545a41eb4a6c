package api

import (
	"fmt"
	"net/http"
)

// operation is what a request is for, in the words that its failure needs.
type operation struct {
	// what completes "could not".
	what string
	// needs is the permission, as a workflow spells it.
	needs string
	// advice holds remedies, by status, that fit this operation better than the usual ones.
	advice map[int]string
}

// knownRefusals are matched as parts of GitHub's message, whose wording is no contract.
var knownRefusals = []struct{ text, remedy string }{
	{"not permitted to create or approve pull requests",
		`Turn on "Allow GitHub Actions to create and approve pull requests" ` +
			"under Settings > Actions > General (the organization's, if it is greyed out), or set app_id and app_private_key."},
	{"draft pull requests are not supported", "This repository's plan has no draft pull requests. " +
		"Open the pull request from the branch yourself, or make the repository public or change its plan."},
	{"no commits between", "The base branch already holds this work, so there is nothing to review."},
	{"base invalid", "Set base to a branch that exists."},
	{"head invalid", "The branch is gone from GitHub. Push it again."},
	{"only be requested from collaborators",
		"List only collaborators, and teams with access to the repository, in pr_reviewers."},
	{"requested from pull request author", "Take the token's own user out of pr_reviewers."},
	{"issues are disabled", issuesOff},
	{"issues has been disabled", issuesOff},
	{"is locked", "Unlock the conversation."},
	{"was archived", "Unarchive the repository under Settings > General."},
	{"saml enforcement", "Authorize the token for the organization's single sign-on."},
	{"ip allow list", "Add the runner's address to the organization's IP allow list."},
	{"are not allowed on this repository", `Allow a merge method under Settings > General > Pull Requests.`},
	{"stacked PRs via this endpoint", Unstack},
	{"part of a stack", Unstack},
	{"merge queue", "Mark the pull request ready, and add it to the merge queue on its page."},
	{"required status check", `Select "Approve workflows to run" if the pull request shows it, and let the checks pass.`},
	{"certificate", "Add the server's certificate authority to the system's, or name its file in SSL_CERT_FILE."},
}

// Unstack is the remedy for a pull request in one of GitHub's own stacks, which is neither merged nor retargeted alone.
const Unstack = "Unstack it on its page, and Salvage keeps the order itself. Or merge the stack there."

const issuesOff = `Turn on "Issues" under Settings > General > Features, or set issue to a pull request.`

func (op operation) remedy(e *Error) string {
	if e.limited {
		return "Run again when the rate limit has lifted, or set app_id and app_private_key: " +
			"an App's limit is its own, and higher."
	}
	for _, known := range knownRefusals {
		if e.says(known.text) {
			return known.remedy
		}
	}
	if advice, ok := op.advice[e.Status]; ok {
		return advice
	}
	switch {
	case e.Status == 0:
		return "Check GITHUB_API_URL, and that this machine can reach it."
	case e.Status >= http.StatusInternalServerError:
		return "The fault is GitHub's. Run again later."
	case e.Status >= http.StatusMultipleChoices && e.Status < http.StatusBadRequest:
		return "The repository was renamed or moved, or GITHUB_API_URL is not the API's own address. Use the current one."
	case e.Status == http.StatusUnauthorized:
		return "The token is wrong or has expired. Replace github_token. " +
			"An App token from an earlier step lasts one hour: set app_id and app_private_key instead."
	case e.Status == http.StatusForbidden && op.needs != "":
		return fmt.Sprintf("Add `%s` to the job's `permissions`, or grant the same to the App or token in use. "+
			"A run for a fork's pull request gets a read-only token whatever it asks for.", op.needs)
	case e.Status == http.StatusNotFound && op.needs != "":
		return fmt.Sprintf("Check that it exists, and that the token reaches this repository with `%s`.", op.needs)
	}
	return ""
}
