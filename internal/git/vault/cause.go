package vault

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"regexp"
	"strings"
	"syscall"

	"salvage/internal/text/table"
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

//go:embed causes.yml
var causesFile []byte

// causes is what that file lists and explains.
var causes = table.Of[struct {
	Rejections, Failures []sign
	Remedies             map[Cause]string
}](causesFile)

// sign shows a cause, by a regular expression for either a line or an HTTP status.
type sign struct {
	Cause        Cause
	Line, Status string
}

// names are what git quotes, and refs, which it often does not.
var names = regexp.MustCompile(` '[^']*'| \S*refs/\S*`)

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
		return cmp.Or(firstCause(causes().Rejections, append(rejected, remote...)), Refused)
	}
	return firstCause(causes().Failures, own)
}

func firstCause(signs []sign, lines []string) Cause {
	text := strings.Join(lines, "\n")
	for _, s := range signs {
		if regexp.MustCompile("(?im)" + cmp.Or(s.Line, httpStatus+"("+s.Status+`)\b`)).MatchString(text) {
			return s.Cause
		}
	}
	return UnknownCause
}

const usualRemedy = "Give the job `permissions: contents: write`, " +
	"and check that no ruleset or hook refuses the branches salvage/** or refs/salvage/."

// Remedy returns what mends a failed push or fetch.
func Remedy(err error) string {
	return cmp.Or(fault.Remedy(err), causes().Remedies[CauseOf(err)], usualRemedy)
}
