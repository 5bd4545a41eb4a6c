package vault

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"syscall"

	"salvage/internal/work/fault"
)

// Cause is why an exchange with the remote failed.
type Cause string

// The causes. Those that begin with Refused are a hook's or a rule's answer.
const (
	UnknownCause    Cause = ""
	Unreachable     Cause = "unreachable"  // the network or the server failed, or a rate limit was met
	Unauthorized    Cause = "unauthorized" // the token is wrong or has expired
	Forbidden       Cause = "forbidden"    // the token is good and lacks the permission
	DiskFull        Cause = "disk-full"
	CheckedOut      Cause = "checked-out"    // the branch is checked out in the user's repository
	RefInTheWay     Cause = "ref-in-the-way" // as refs/heads/a is for refs/heads/a/b
	Refused         Cause = "refused"        // for none of the reasons below
	RefusedWorkflow Cause = "refused-workflow"
	RefusedSecret   Cause = "refused-secret"
	RefusedLFS      Cause = "refused-lfs"
	RefusedShallow  Cause = "refused-shallow" // the remote lacks the commit at which the checkout's history ends
	RefusedUnsigned Cause = "refused-unsigned"
	RefusedByRule   Cause = "refused-by-rule" // any other ruleset or branch protection
)

// CauseOf tells why a push, a fetch or a listing of refs failed.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*PushError](err); ok {
		return failure.Cause
	}
	if failure, ok := errors.AsType[*Error](err); ok && failure.Cause != UnknownCause {
		return failure.Cause
	}
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return DiskFull
	case errors.Is(err, context.DeadlineExceeded):
		return Unreachable
	}
	return UnknownCause
}

// sign is a line that shows a cause. Each is tied to the start or the end of its line, where no name stands.
type sign struct {
	cause Cause
	// line is a regular expression. It is compiled only after a failure, since every keeper would pay for it at start.
	line string
}

var (
	diskFull = sign{DiskFull, `[:.] (no space left on device|out of diskspace)$`}

	// rejections are read in what the remote said of a ref that it did not take. The first that matches decides, so a
	// hook that prints the words of a fault has still refused.
	rejections = []sign{
		{RefusedWorkflow, `^refusing to allow an? [\w ]+ to create or update workflow`},
		{RefusedSecret, `^(github push protection|push cannot contain secrets)`},
		{RefusedUnsigned, `^(error: )?commits must have verified signatures`},
		{RefusedShallow, `^shallow update not allowed$`},
		{RefusedByRule, `^(error: GH0(06|13):|push declined due to repository rule|protected branch)`},
		{Refused, `^((pre-receive )?hook|push) declined`},
		diskFull,
		{CheckedOut, `^(branch is currently checked out|deletion of the current branch prohibited)$`},
		{RefInTheWay, `^((error: )?cannot lock ref|refname conflict|directory file conflict)`},
		{Forbidden, `^permission denied$`},
		{Unreachable, `^(internal server error$|unable to determine if workflow can be .* due to timeout)`},
	}

	// failures are read in git's own lines. An HTTP status comes first: git follows any with "hung up".
	failures = []sign{
		{Unauthorized, httpStatus + `401\b|^fatal: (authentication failed|could not read (username|password))`},
		{Forbidden, httpStatus + `403\b`},
		{Unreachable, httpStatus + `(5\d\d|408|429)\b`},
		{Refused, httpStatus + `4\d\d\b`},
		diskFull,
		{Unreachable, `^(fatal: unable to access:|error: RPC failed;|fatal: remote error: internal server)`},
		{Unreachable, `^(fatal|error|fetch-pack|send-pack): (the remote end hung up|early EOF|unexpected disconnect)`},
		{Unreachable, `^fatal: protocol error: bad pack header|: connection (reset by peer|timed out)$`},
	}

	// names are what git quotes, and refs, which it often does not.
	names = regexp.MustCompile(` '[^']*'| \S*refs/\S*`)
)

const httpStatus = `^(fatal: unable to access: The requested URL returned error:|error: RPC failed; HTTP) `

// findCause reads a failed command's standard error and, for a push, what became of each ref.
func findCause(url, stderr string, refs []refStatus) Cause {
	var rejected, remote, own []string
	for _, status := range refs {
		if reason, ok := strings.CutPrefix(status.summary, "[remote rejected]"); ok {
			rejected = append(rejected, strings.Trim(reason, " ()"))
		}
	}
	for line := range strings.Lines(strings.ReplaceAll(stderr, "'"+url, "'")) {
		line = strings.TrimSpace(names.ReplaceAllString(line, ""))
		if said, ok := strings.CutPrefix(line, "remote:"); ok {
			remote = append(remote, strings.TrimLeft(said, " -"))
		} else {
			own = append(own, line)
		}
	}
	if len(rejected) > 0 {
		return cmp.Or(firstCause(rejections, append(rejected, remote...)), Refused)
	}
	return firstCause(failures, own)
}

func firstCause(signs []sign, lines []string) Cause {
	text := strings.Join(lines, "\n")
	for _, s := range signs {
		if regexp.MustCompile("(?im)" + s.line).MatchString(text) {
			return s.cause
		}
	}
	return UnknownCause
}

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
