package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"

	"salvage/internal/work"
)

const readChecks = "checks: read"

// Checks lists a commit's statuses and check runs, each as it is now. Even with an error it returns what it could read.
func (c *Client) Checks(ctx context.Context, sha string) ([]work.Check, error) {
	statuses, unread := all(c.statuses(ctx, sha))
	var checks []work.Check
	for _, s := range statuses {
		// GitHub ignores the letter case of a context.
		isNewer := func(c work.Check) bool { return strings.EqualFold(c.Name, s.GetContext()) }
		if !slices.ContainsFunc(checks, isNewer) {
			state := cmp.Or(checkStates[s.GetState()], work.CheckFailed)
			checks = append(checks,
				work.Check{Name: s.GetContext(), State: state, URL: s.GetTargetURL(), Output: s.GetDescription()})
		}
	}
	list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.CheckRun, *response, error) {
		options := &github.ListCheckRunsOptions{ListOptions: page}
		list, reply, err := gh.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, sha, options)
		return cmp.Or(list, &github.ListCheckRunsResults{}).CheckRuns, reply, err
	}
	// A job that lacks one of the two permissions mostly lacks both.
	op := operation{what: "read the commit's checks", needs: readChecks, advice: map[int]string{
		http.StatusForbidden: "Add `checks: read` to the job's `permissions`, and `statuses: read` if it has no line " +
			"for statuses, or grant the same to the App or token in use.",
	}}
	runs, err := all(items(ctx, c.api, op, list))
	for _, run := range runs {
		if !slices.ContainsFunc(runs, func(other *github.CheckRun) bool { return replaces(other, run) }) {
			checks = append(checks, toCheck(run))
		}
	}
	return checks, cmp.Or(err, unread)
}

// checkStates has the states of statuses, and the conclusions of check runs or, before that, their statuses. Any other
// is a failure.
var checkStates = map[string]work.CheckState{
	"success": work.CheckPassed, "neutral": work.CheckPassed, "skipped": work.CheckPassed,
	"pending": work.CheckRunning, "requested": work.CheckRunning, "queued": work.CheckRunning,
	"in_progress": work.CheckRunning, "cancelled": work.CheckCancelled, "stale": work.CheckCancelled,
	"action_required": work.CheckHeld, "waiting": work.CheckHeld,
}

// replaces reports whether a check run is a later try at another. Two workflows may each have a job of the same name,
// so that takes the same suite, unless the older run was cancelled to make way for the newer.
func replaces(newer, older *github.CheckRun) bool {
	sameSuite := newer.GetCheckSuite().GetID() == older.GetCheckSuite().GetID()
	madeWay := checkStates[older.GetConclusion()] == work.CheckCancelled
	return newer.GetName() == older.GetName() && newer.GetID() > older.GetID() && (sameSuite || madeWay)
}

func toCheck(run *github.CheckRun) work.Check {
	output := run.GetOutput()
	return work.Check{
		Name: run.GetName(), URL: cmp.Or(run.GetDetailsURL(), run.GetHTMLURL()), Run: run.GetID(),
		State:  cmp.Or(checkStates[cmp.Or(run.GetConclusion(), run.GetStatus())], work.CheckFailed),
		Output: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText()),
		IsJob:  run.App == nil || run.App.GetSlug() == "github-actions",
	}
}

// Annotations returns a line for each of a check run's first annotations, with its failures first.
func (c *Client) Annotations(ctx context.Context, run int64) (string, error) {
	list := func(ctx context.Context, gh *github.Client, page paging) ([]*github.CheckRunAnnotation, *response, error) {
		return gh.Checks.ListCheckRunAnnotations(ctx, c.owner, c.name, run, &page)
	}
	annotations, err := all(items(ctx, c.api, operation{what: "read a check's annotations", needs: readChecks}, list))
	var failures, others string
	for _, a := range annotations {
		line := fmt.Sprintf("%s:%d: %s: %s\n", a.GetPath(), a.GetStartLine(), a.GetAnnotationLevel(),
			strings.TrimSpace(a.GetTitle()+" "+a.GetMessage()))
		if a.GetAnnotationLevel() == "failure" {
			failures += line
		} else {
			others += line
		}
	}
	return failures + others, err
}

// JobLog returns the last whole lines of a job's log, about 256 KiB. GitHub redirects to a link that lasts a minute, so
// each try asks for a new one.
func (c *Client) JobLog(ctx context.Context, job int64) (string, error) {
	op := operation{what: "read the log of a failed job", needs: "actions: read"}
	return call(ctx, c.api, op, func(ctx context.Context, gh *github.Client) (string, *response, error) {
		link, reply, err := gh.Actions.GetWorkflowJobLogs(ctx, c.owner, c.name, job, 1)
		if err != nil {
			return "", reply, err
		}
		log, err := downloadEnd(ctx, c.api.base.ResolveReference(link))
		return log, nil, err
	})
}

// downloadEnd sends no token, since the link is on another host and carries its own.
func downloadEnd(ctx context.Context, link *url.URL) (string, error) {
	const size = 256 << 10
	reply, err := http.DefaultClient.Do((&http.Request{URL: link}).WithContext(ctx))
	if err != nil {
		return "", errors.Unwrap(err) // which leaves the link out
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("its download answered %s", reply.Status)
	}
	var before []byte
	for {
		block, err := io.ReadAll(io.LimitReader(reply.Body, size))
		switch {
		case len(block) == size:
			before = block
		case before == nil:
			return string(block), err
		default: // half a line may hold half a secret, which no mask would find
			_, lines, _ := strings.Cut(string(before)+string(block), "\n")
			return lines, err
		}
	}
}
