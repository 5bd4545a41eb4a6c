package vault

import (
	"cmp"

	"salvage/internal/work/fault"
)

var remedies = map[Cause]string{
	RefusedWorkflow: "GitHub refuses the workflow files of the work's base, and no newer base has helped. " +
		"Run again, or use a GitHub App with the Workflows permission (app_id and app_private_key).",
	RefusedSecret: "Push protection found a secret. " +
		"Remove it from the work in the bundle, or allow it at the address that GitHub gives.",
	RefusedLFS: "Check the repository's LFS quota, and that the token may upload to its LFS server.",
	RefusedUnsigned: "A rule requires signed commits. Set sign_commits to true, and use the job's token or a " +
		"GitHub App. Or exclude the branches salvage/** from the rule.",
	RefusedByRule: "Exclude the branches salvage/** from the ruleset or branch protection, " +
		"or let the token bypass it.",
	CheckedOut:  "Switch the repository to another branch: Salvage never changes the one that is checked out.",
	RefInTheWay: "A branch named salvage, or one below the task's, is in the way. Rename or delete it.",
	DiskFull:    "Free disk space.",
	Unauthorized: "The token is wrong or has expired. " +
		"An App token from an earlier step lasts an hour: pass app_id and app_private_key instead.",
	Unreachable: "The remote could not be reached. Fetch the work from the bundle, or run again.",
}

const usualRemedy = "Give the job `permissions: contents: write`, " +
	"and check that no ruleset or hook refuses the branches salvage/** or refs/salvage/."

// Remedy returns what mends a failed push or fetch.
func Remedy(err error) string {
	return cmp.Or(fault.Remedy(err), remedies[CauseOf(err)], usualRemedy)
}
