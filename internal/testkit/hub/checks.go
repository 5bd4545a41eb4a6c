package hub

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// logRoot is where a job's log is downloaded. On GitHub that is another host, which refuses a token.
const logRoot = "/job-logs/"

// Check is a check run. With no Conclusion it is still running.
type Check struct {
	SHA, Name, Conclusion string
	// Suite tells workflows apart. A check with the name and the suite of an earlier one is that one, run again.
	Suite int
	// Annotation is about line 1 of the file a. A check without a Log is no job, or its log has expired.
	Summary, Annotation, Log string
	URL                      string

	id int64
}

// AddCheck adds a check run that has ended.
func (h *Hub) AddCheck(sha, name, conclusion string) {
	h.AddCheckRun(Check{SHA: sha, Name: name, Conclusion: conclusion})
}

// AddCheckRun adds a check run, and returns its id.
func (h *Hub) AddCheckRun(c Check) int64 {
	defer h.lock()()
	c.id = h.nextID()
	h.checks = append(h.checks, c)
	return c.id
}

// Protect gives a branch classic protection, as far as reading the branch tells.
func (h *Hub) Protect(branch string) {
	defer h.lock()()
	h.rules.protected = append(h.rules.protected, branch)
}

func (h *Hub) checksOn(sha string) []Check {
	return slices.DeleteFunc(slices.Clone(h.checks), func(c Check) bool { return c.SHA != sha })
}

func (h *Hub) check(r *http.Request) Check {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if i := slices.IndexFunc(h.checks, func(c Check) bool { return c.id == id }); i >= 0 {
		return h.checks[i]
	}
	return Check{}
}

// listCheckRuns lists earlier tries too, as GitHub does for those of other suites.
func (h *Hub) listCheckRuns(r *request) reply {
	sha := r.PathValue("sha")
	if strings.Trim(sha, "0123456789abcdef") != "" {
		return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+sha)
	}
	checks := h.checksOn(sha)
	page := paged(h, r, checks, func(c Check) object {
		status := "completed"
		if c.Conclusion == "" {
			status = "in_progress"
		}
		return object{
			"id": c.id, "node_id": "CR_" + c.Name, "name": c.Name, "head_sha": sha, "external_id": nil,
			"url": h.APIURL, "html_url": h.RepoURL, "details_url": cmp.Or(c.URL, h.RepoURL),
			"started_at": founded, "completed_at": founded, "status": status, "conclusion": orNull(c.Conclusion),
			"check_suite": object{"id": c.Suite}, "app": nil, "pull_requests": []object{},
			"output": object{
				"title": nil, "summary": orNull(c.Summary), "text": nil,
				"annotations_count": min(len(c.Annotation), 1), "annotations_url": h.APIURL,
			},
		}
	})
	page.body = object{"total_count": len(checks), "check_runs": page.body}
	return page
}

func (h *Hub) listAnnotations(r *request) reply {
	message := h.check(r.Request).Annotation
	if message == "" {
		return ok([]object{})
	}
	return ok([]object{{
		"path": "a", "start_line": 1, "end_line": 1, "start_column": nil, "end_column": nil, "blob_href": h.RepoURL,
		"annotation_level": "failure", "title": nil, "message": message, "raw_details": nil,
	}})
}

func (h *Hub) redirectToLog(r *request) reply {
	c := h.check(r.Request)
	if c.Log == "" {
		return refuse(http.StatusGone, "Gone")
	}
	return reply{status: http.StatusFound, location: fmt.Sprintf("%s%s%d?sig=secret", h.URL, logRoot, c.id)}
}

func (h *Hub) serveLog(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	if tokenOf(r) != "" {
		http.Error(w, "InvalidAuthenticationInfo", http.StatusUnauthorized)
		return
	}
	_, _ = w.Write([]byte(h.check(r).Log))
}

func (h *Hub) getBranch(r *request) reply {
	name := r.PathValue("branch")
	sha := h.tip(name)
	if sha == "" {
		return refuse(http.StatusNotFound, "Branch not found")
	}
	commit := object{
		"url": h.APIURL, "sha": sha, "node_id": "C_" + sha, "html_url": h.RepoURL, "comments_url": h.APIURL,
		"author": nil, "committer": nil, "parents": []object{},
		"commit": object{
			"url": h.APIURL, "author": nil, "committer": nil, "message": "", "comment_count": 0,
			"tree": object{"sha": sha, "url": h.APIURL},
		},
	}
	return ok(object{
		"name": name, "commit": commit, "_links": object{"html": h.RepoURL, "self": h.APIURL},
		"protected": slices.Contains(h.rules.protected, name), "protection": object{}, "protection_url": h.APIURL,
	})
}

var aliasedPull = regexp.MustCompile(`(\w+): pullRequest\(number: (\d+)\)`)

// countFeedback answers the query for the reviews and the checks of many pull requests.
func (h *Hub) countFeedback(r *request) reply {
	if !h.may(r.Request, "checks: read") || !h.may(r.Request, "statuses: read") {
		return failedField("repository", "FORBIDDEN", "Resource not accessible by integration")
	}
	found := object{}
	for _, match := range aliasedPull.FindAllStringSubmatch(r.in.Query, -1) {
		number, _ := strconv.Atoi(match[2])
		t := h.topic(number)
		count := func(keep func(*Comment) bool) object { return object{"totalCount": len(h.commentsOn(t, keep))} }
		found[match[1]] = object{
			"reviews":       count(func(c *Comment) bool { return c.Review != "" }),
			"reviewThreads": count(func(c *Comment) bool { return c.Path != "" && c.InReplyTo == 0 }),
			"commits":       object{"nodes": []object{{"commit": object{"statusCheckRollup": h.rollUp(t.pull.HeadSHA)}}}},
		}
	}
	return ok(object{"data": object{"repository": found}})
}

// rollUp is null for a commit with no check and no status.
func (h *Hub) rollUp(sha string) any {
	newest := map[string]string{}
	for _, c := range h.checksOn(sha) {
		newest[fmt.Sprint(c.Suite, c.Name)] = c.Conclusion
	}
	for _, s := range h.statuses {
		if s.SHA == sha {
			newest[s.Context] = s.State
		}
	}
	for _, state := range newest {
		if state != "success" {
			return object{"state": "FAILURE"}
		}
	}
	if len(newest) == 0 {
		return nil
	}
	return object{"state": "SUCCESS"}
}
