package journeys

import (
	"slices"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/text/render"
)

// digest is the repository's one open digest.
func (w world) digest() hub.Issue {
	w.t.Helper()
	open := slices.DeleteFunc(w.Issues(), func(i hub.Issue) bool { return i.Title != render.DigestTitle || i.Closed })
	if len(open) != 1 {
		w.t.Fatalf("the open digests are %+v, want one", open)
	}
	return open[0]
}

func TestTheDigestFollowsTheNights(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"a": "RUN echo a >> log", "b": "RUN echo b >> log", "c": `RUN echo "Which one, @all?" > "$SALVAGE_BLOCKED_FILE"`,
	}, stage.Inputs{"digest": "true", "fail_on_incomplete": "false", "update_drafts": "false"})
	summary := s.night("a", "b", "c").Job.Summary()
	digest := s.digest()
	for _, page := range []string{digest.Body, summary} {
		wantText(t, page, "1 ready, 1 look closely, 1 asks", "> Which one, `@all?`", "1. [a](",
			"It conflicts with [a](", "in `log`", "/salvage update", "cost unknown")
	}
	s.night()
	if comments := s.Comments(digest.Number); len(comments) != 1 {
		t.Errorf("after a sweep and an idle one, the comments are %+v", comments)
	}

	s.Merge(s.draftOf("a").Number)
	s.Close(digest.Number)
	s.night()
	closed := s.Issue(digest.Number)
	wantText(t, closed.Body, "Merged: a", "It conflicts with `main`")
	s.Commit("main", hub.Files{"tasks/d.md": "RUN echo d > d\n"})
	wantText(t, s.night("d").Job.Summary(), "Finished before this run")
	if !closed.Closed || s.digest().Number != digest.Number || len(s.Comments(digest.Number)) != 2 {
		t.Errorf("want it left closed, and then reopened with a comment: %+v", s.Comments(digest.Number))
	}
	wantText(t, s.digest().Body, "1. [d](")
}

func TestJobsOfAMatrixShareOneDigestAndOneComment(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"a": "RUN echo a > a.txt", "b": "RUN echo b > b.txt", "later": goesGreen}, nil)
	s.Commit("main", hub.Files{".salvage/config.yml": "digest: true\ntasks: tasks/*.md\n"})
	// Another run opens a digest between this one's look and its own.
	s.Once(hub.On("POST", "/issues"), hub.Fault{Do: func() {
		labels := []string{render.DigestLabel}
		s.AddIssue(hub.Issue{Title: render.DigestTitle, Body: render.DigestMarker, Author: hub.Bot, Labels: labels})
	}})
	for i, task := range []string{"a", "b"} {
		s.inputs["tasks"], s.inputs["job_index"] = "tasks/"+task+".md", []string{"0", "1"}[i]
		s.run(s.inputs, "GITHUB_RUN_ID=77")
	}
	wantText(t, s.digest().Body, "1. [a](", "2. [b](", "- later. The next sweep takes it.")
	comments := s.Comments(s.digest().Number)
	if len(comments) != 1 {
		t.Fatalf("the comments are %+v", comments)
	}
	wantText(t, comments[0].Body, "2 ready, 1 waiting")
}
