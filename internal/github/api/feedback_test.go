package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func TestEachCheckCountsAsItIsNow(t *testing.T) {
	h, c := start(t)
	sha := h.Tip(branch)
	for i := range 100 { // a first page
		h.AddCheck(sha, fmt.Sprint("shard ", i), "success")
	}
	for _, check := range []hub.Check{
		{Name: "run again", Conclusion: "failure"}, {Name: "run again", Conclusion: "success"},
		{Name: "running again", Conclusion: "failure"}, {Name: "running again"},
		{Name: "in two workflows", Conclusion: "timed_out", Suite: 1}, {Name: "in two workflows", Conclusion: "skipped"},
		{Name: "made way", Conclusion: "cancelled", Suite: 1}, {Name: "made way", Conclusion: "neutral"},
		{Name: "stopped", Conclusion: "cancelled"}, {Name: "unapproved", Conclusion: "action_required"},
	} {
		check.SHA = sha
		h.AddCheckRun(check)
	}
	for _, status := range [][2]string{{"CI", "failure"}, {"ci", "pending"}, {"deploy", "error"}} {
		h.AddStatus(hub.Status{SHA: sha, Context: status[0], State: status[1]})
	}
	states := func(checks []work.Check) (got []string) {
		for _, check := range checks {
			if !strings.HasPrefix(check.Name, "shard") {
				got = append(got, fmt.Sprint(check.Name, ": ", check.State))
			}
		}
		return got
	}
	checks, err := c.Checks(t.Context(), sha)
	check(t, err)
	equal(t, "the checks", states(checks), []string{
		"deploy: failed", "ci: running", "run again: passed", "running again: running", "in two workflows: failed",
		"in two workflows: passed", "made way: passed", "stopped: cancelled", "unapproved: held",
	})

	h.Deny("checks: read")
	checks, err = c.Checks(t.Context(), sha)
	failed(t, err, http.StatusForbidden, "checks", "`checks: read`")
	equal(t, "without the permission", states(checks), []string{"deploy: failed", "ci: running"})
}

func TestALogIsReadToItsEndWithoutTheToken(t *testing.T) {
	h, c := start(t)
	const line = "a whole line of the log\n"
	job := h.AddCheckRun(hub.Check{Log: strings.Repeat(line, 100_000) + "the end"})
	expiredLink := hub.Fault{Status: http.StatusFound, Header: http.Header{"Location": {h.URL + "/expired?sig=secret"}}}
	h.Once(hub.On("GET", "/logs"), expiredLink)
	log, err := c.JobLog(t.Context(), job)
	check(t, err)
	if !strings.HasPrefix(log, line) || !strings.HasSuffix(log, line+"the end") || len(log) > 512<<10 {
		t.Errorf("the log has %d bytes, and begins %.40q", len(log), log)
	}

	failed(t, errorOf(c.JobLog(t.Context(), h.AddCheckRun(hub.Check{}))), http.StatusGone, "log", "")
	h.Deny("actions: read")
	failed(t, errorOf(c.JobLog(t.Context(), job)), http.StatusForbidden, "log", "`actions: read`")
}

func TestOnlyReviewsThatStandAreListed(t *testing.T) {
	h, c := start(t)
	pull := h.AddPull(hub.Pull{Head: branch}, nil)
	for _, review := range [][2]string{
		{"a", "CHANGES_REQUESTED"}, {"a", "COMMENTED"}, {"b", "CHANGES_REQUESTED"}, {"b", "APPROVED"}, {"c", "DISMISSED"},
		{"d", "PENDING"}, {"e", "APPROVED"}, {"e", "CHANGES_REQUESTED"},
	} {
		id := h.AddComment(hub.Comment{Number: pull, Author: review[0], Review: review[1], Body: review[1]})
		h.AddComment(hub.Comment{Number: pull, Author: review[0], Path: "a", Line: 3, InReview: id, Body: "line"})
	}
	h.AddComment(hub.Comment{Number: pull, Author: "f", Path: "a", Line: 7, Outdated: true, InReplyTo: 5})
	comments, err := c.Reviews(t.Context(), pull)
	check(t, err)
	var got []string
	for _, comment := range comments {
		got = append(got, comment.Author+" "+comment.Body)
	}
	equal(t, "the reviews", got, []string{
		"a CHANGES_REQUESTED", "a COMMENTED", "b APPROVED", "e APPROVED", "e CHANGES_REQUESTED",
		"a line", "a line", "b line", "e line", "e line", "f ",
	})
	equal(t, "who objects", work.Feedback{Comments: comments}.Objections().Reviewers, []string{"a", "e"})
	last := comments[len(comments)-1]
	equal(t, "an outdated reply", []any{last.Line, last.Outdated, last.Thread}, []any{7, true, int64(5)})
}

func TestAReplyIsPostedOnceAndOnlyInThePullRequestsOwnThreads(t *testing.T) {
	h, c := start(t)
	pull, other := h.AddPull(hub.Pull{Head: branch}, nil), h.AddPull(hub.Pull{Head: "other"}, nil)
	first := h.AddComment(hub.Comment{Number: pull, Path: "a", Line: 1})
	second := h.AddComment(hub.Comment{Number: pull, Path: "a", InReplyTo: first, Author: "stranger", Body: marker})
	elsewhere := h.AddComment(hub.Comment{Number: other, Path: "a", Line: 1})

	check(t, c.ReplyInThread(t.Context(), pull, elsewhere, marker, "Done."))
	h.Once(hub.On("POST", "/replies"), hub.Fault{After: true, Drop: true})
	for range 2 {
		check(t, c.ReplyInThread(t.Context(), pull, second, marker, "Done."))
	}
	equal(t, "replies", []int{len(h.Replies(first)), len(h.Replies(elsewhere))}, []int{2, 0})
	equal(t, "requests that post", count(h, hub.On("POST", "/replies")), 1)
}

func TestOneQueryFindsTheQuietAmongAHundredPullRequests(t *testing.T) {
	h, c := start(t)
	var numbers []int
	for range 100 {
		numbers = append(numbers, h.AddPull(hub.Pull{Head: "unpushed"}, nil))
	}
	h.AddComment(hub.Comment{Number: 1, Review: "COMMENTED"})
	h.AddComment(hub.Comment{Number: 2, Path: "a"})
	numbers[2] = h.AddPull(hub.Pull{Head: branch}, nil)
	h.AddCheck(h.Tip(branch), "test", "failure")
	quiet, err := c.Quiet(t.Context(), numbers)
	check(t, err)
	equal(t, "quiet", []bool{quiet[1], quiet[2], quiet[numbers[2]], quiet[4]}, []bool{false, false, false, true})
	equal(t, "requests", len(h.Calls()), 1)
}
