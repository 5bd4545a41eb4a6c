package publish_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/work"
)

func TestGreenWorkGetsAsFarAsGitHubLetsIt(t *testing.T) {
	for name, c := range map[string]struct {
		arrange                  func(*hub.Hub)
		blocker                  string
		onBranch, draft, compare bool
		problems                 string
	}{
		"a draft":   {arrange: func(*hub.Hub) {}, onBranch: true, draft: true},
		"no drafts": {arrange: (*hub.Hub).RefuseDrafts, onBranch: true, compare: true, problems: "github!"},
		"no pulls":  {arrange: (*hub.Hub).RefusePulls, onBranch: true, compare: true, problems: "github!"},
		"no pushes": {arrange: (*hub.Hub).RefusePushes, problems: "unpublished!"},
		"a blocker": {arrange: func(*hub.Hub) {}, blocker: "It does not fit.", problems: "unpublished!"},
		"no labels": {
			arrange:  func(h *hub.Hub) { h.Always(hub.On("POST", "/labels"), hub.Fault{Status: 422, Message: "No"}) },
			onBranch: true, draft: true, problems: "github",
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			r, p := j.green("a"), j.publisher(work.Target{PublishBlocker: c.blocker})
			c.arrange(j.Hub)
			d, refused := p.Publish(t.Context(), r)
			if (d.Branch == branch) != c.onBranch || (d.Pull != 0) != c.draft || problems(d) != c.problems ||
				strings.Contains(d.CompareURL, "/compare/main..."+branch) != c.compare || refused.Mendable() {
				t.Errorf("%+v, refused %v", d, refused)
			}
			pulls := j.Pulls()
			if (j.Tip(branch) == r.Work.Commit) != c.onBranch || (len(pulls) == 1) != c.draft {
				t.Fatalf("the branch is at %q, with %+v", j.Tip(branch), pulls)
			}
			if c.draft && (!pulls[0].Draft || !slices.Equal(pulls[0].Reviewers, []string{hub.Writer})) {
				t.Errorf("%+v", pulls[0])
			}
			if _, delivered := p.Delivered(t.Context(), r); delivered != c.draft {
				t.Errorf("Delivered = %t", delivered)
			}
		})
	}
}

func TestWorkThatCannotBePushedCanBeFetchedFromTheBundle(t *testing.T) {
	j := newJob(t)
	j.RefusePushes()
	r, p := j.green("a"), j.publisher(work.Target{})
	pushed := p.Preserve(t.Context(), r, "1", r.Base, r.Work.Commit)
	if pushed.Ref != "" || pushed.Err == nil || pushed.Problem.Kind != work.ProblemUnpreserved || !pushed.Problem.Fatal {
		t.Fatalf("%+v", pushed)
	}
	for _, c := range []struct {
		label    string
		err      error
		problems string
	}{{"1", nil, ""}, {"2", errors.ErrUnsupported, ""}, {"3", errors.New("no quota"), "bundle"}} {
		j.uploadErr = c.err
		d, uploaded := p.Bundle(t.Context(), r, c.label, r.Work.Commit)
		if uploaded != (c.err == nil) || (d.ArtifactURL != "") != uploaded || problems(d) != c.problems {
			t.Errorf("after the upload gave %v: %t, %+v", c.err, uploaded, d)
		}
		r.Delivery = d
	}
	clone := repo.In(t, j.NewJob(j.ScheduleEvent(), hub.CheckoutNoToken).Workspace)
	clone.Git("fetch", "-q", r.Delivery.Bundle, "refs/salvage/*:refs/salvage/*")
	if refs := clone.Git("for-each-ref", "refs/salvage/"); strings.Count(refs, r.Work.Commit) != 3 {
		t.Errorf("the bundle lacks some of its three refs:\n%s", refs)
	}
}

func TestRefusedFilesAreNamedAndNothingIsOpened(t *testing.T) {
	j := newJob(t)
	j.RefuseWorkflows()
	r, p := j.green("a", ".github/workflows/a.yml", ".github/workflows/b.yml"), j.publisher(work.Target{})
	want := []work.LeftOut{
		{Path: ".github/workflows/a.yml", Reason: work.LeftWorkflow},
		{Path: ".github/workflows/b.yml", Reason: work.LeftWorkflow},
	}
	if pushed := p.Preserve(t.Context(), r, "1", r.Base, r.Work.Commit); !slices.Equal(pushed.Refused.Files, want) {
		t.Errorf("Preserve: %+v", pushed)
	}
	d, refused := p.Publish(t.Context(), r)
	if !slices.Equal(refused.Files, want) || d.Branch != "" || problems(d) != "" || len(j.Pulls()) > 0 {
		t.Errorf("Publish: %+v, refused %v", d, refused)
	}
}

func TestTheLoserOfARaceKeepsItsRefAndTellsTheWinnersDraft(t *testing.T) {
	j := newJob(t)
	r, p := j.green("a"), j.publisher(work.Target{})
	r.Ref = p.Preserve(t.Context(), r, "1", r.Base, r.Work.Commit).Ref
	winner := j.AddPull(hub.Pull{Head: branch, Draft: true}, hub.Files{"b": "theirs\n"})
	theirs := j.Tip(branch)
	r.Delivery, _ = p.Publish(t.Context(), r)
	if r.Delivery.Branch != "" || problems(r.Delivery) != "unpublished!" || j.Tip(branch) != theirs {
		t.Errorf("%+v, with the branch at %s", r.Delivery, j.Tip(branch))
	}
	if _, delivered := p.Delivered(t.Context(), r); delivered {
		t.Error("the winner's draft is claimed")
	}
	r.Outcome = work.Incomplete
	p.Announce(t.Context(), r)
	if past := j.history(); len(j.Comments(winner)) != 1 || len(j.Issues()) > 0 || !past.Holds(past.Last()) {
		t.Errorf("comments %+v, issues %+v, history %+v", j.Comments(0), j.Issues(), past)
	}
}

func TestAFailedPreserveCostsNothingOnceTheBranchIsPushed(t *testing.T) {
	j := newJob(t)
	r := j.green("a")
	r.Delivery.Problems = []work.Problem{
		{Kind: work.ProblemUnpreserved, What: "Any words.", Fatal: true},
		{Kind: work.ProblemBundle, What: "The work could not be pushed to its ref.", Fatal: true},
	}
	for _, c := range [][2]string{{"Blocked.", "unpreserved! bundle! unpublished!"}, {"", "unpreserved bundle!"}} {
		if d, _ := j.publisher(work.Target{PublishBlocker: c[0]}).Publish(t.Context(), r); problems(d) != c[1] {
			t.Errorf("blocker %q: %s, want %s", c[0], problems(d), c[1])
		}
	}
}

func TestARecordThatIsLostIsNotFatal(t *testing.T) {
	j := newJob(t)
	r, p := j.green("a"), j.publisher(work.Target{})
	r.Delivery, _ = p.Publish(t.Context(), r)
	j.RefusePushes()
	if d := p.Announce(t.Context(), r); problems(d) != "record" {
		t.Errorf("%+v", d)
	}
}

func TestASkippedTaskIsNotAnnounced(t *testing.T) {
	j := newJob(t)
	before := len(j.Calls())
	j.publisher(work.Target{}).Announce(t.Context(), work.Report{
		Task:  work.Task{Name: "fix"},
		Facts: work.Facts{Outcome: work.Skipped},
	})
	if calls := j.Calls()[before:]; len(calls) > 0 {
		t.Errorf("%v", calls)
	}
}

func TestWhereTheVerdictGoes(t *testing.T) {
	// The hub has these three. A new issue comes after them.
	const issue, draft, own, created, gone = 1, 2, 3, 4, 99
	for name, c := range map[string]struct {
		outcome work.Outcome
		issue   int
		target  work.Target
		// comment is where the verdict is a comment, and body the issue whose body it is.
		comment, body int
		closed        bool
	}{
		"the task's issue": {
			outcome: work.Incomplete, issue: issue, target: work.Target{Draft: draft}, comment: issue},
		"else its open draft":       {outcome: work.Incomplete, target: work.Target{Draft: draft}, comment: draft},
		"also one that is new":      {outcome: work.Incomplete, target: work.Target{OwnIssue: own}, comment: draft},
		"else an issue of its own":  {outcome: work.Incomplete, body: created},
		"also if its issue is gone": {outcome: work.Incomplete, issue: gone, body: created},
		"which is used again":       {outcome: work.Incomplete, target: work.Target{OwnIssue: own}, body: own},
		"unless that is gone":       {outcome: work.Incomplete, target: work.Target{OwnIssue: gone}, body: created},
		"and is closed by a draft": {
			outcome: work.Completed, target: work.Target{OwnIssue: own, IssueOpen: true}, body: own, closed: true},
		"a new draft is its own verdict": {outcome: work.Completed},
		"no changes need no issue":       {outcome: work.Unchanged},
	} {
		t.Run(name, func(t *testing.T) {
			s := newJob(t)
			s.AddIssue(hub.Issue{Title: "Fix it"})
			isOpen := c.outcome == work.Completed || c.target.Draft != 0 || c.comment == draft
			s.AddPull(hub.Pull{Head: branch, Draft: true, Closed: !isOpen}, nil)
			s.AddIssue(hub.Issue{Title: "Incomplete", Author: hub.Bot})
			r := work.Report{
				Task: work.Task{Name: "fix", Issue: c.issue}, Base: s.base,
				Facts: work.Facts{Outcome: c.outcome},
			}
			r.Work.Commit, r.Ref = s.base, "refs/salvage/fix/1-1-1"
			r.Evidence = work.Evidence{Commit: s.base, Verdict: work.NoChanges}
			if c.outcome == work.Completed {
				r.Delivery.Pull = draft
			}
			s.github.PostVerdict(t.Context(), r, c.target)
			d := s.github.PostVerdict(t.Context(), r, c.target)

			comments := s.Comments(0)
			if len(comments) != min(c.comment, 1) || c.comment != 0 && comments[0].Number != c.comment {
				t.Errorf("comments %+v, want at most one, on %d", comments, c.comment)
			}
			for _, i := range s.Issues() {
				if (i.Body != "") != (i.Number == c.body) || i.Closed != (c.closed && i.Number == c.body) {
					t.Errorf("%+v, want the verdict in %d", i, c.body)
				}
			}
			if d.Issue != c.body || (d.CommentURL != "") != (c.outcome == work.Incomplete) {
				t.Errorf("%+v", d)
			}
			if statuses := s.Statuses(""); len(statuses) > 0 {
				t.Errorf("the base has got a status: %+v", statuses)
			}
		})
	}
}

func TestDiscardLeavesOneRecordAndNobodysCommitIsLost(t *testing.T) {
	for name, c := range map[string]struct{ draft, pushedTo, branchStays bool }{
		"a draft":                       {draft: true},
		"a draft with a person's work":  {draft: true, pushedTo: true},
		"a branch":                      {},
		"a branch with a person's work": {pushedTo: true, branchStays: true},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			if !c.draft {
				j.RefusePulls()
			}
			r, p := j.green("a"), j.publisher(work.Target{})
			r.Ref = p.Preserve(t.Context(), r, "1", r.Base, r.Work.Commit).Ref
			r.Delivery, _ = p.Publish(t.Context(), r)
			d := p.Announce(t.Context(), r)
			if statuses := j.Statuses(r.Work.Commit); len(statuses) != 1 || statuses[0].State != work.StatusSuccess {
				t.Errorf("statuses of the work: %+v", statuses)
			}
			if c.pushedTo {
				j.Commit(branch, hub.Files{"b": "theirs\n"})
			}
			status := plan.Status{History: j.history(), Pulls: []work.Pull{j.github.OpenDraft(t.Context(), branch)}}
			j.github.History, j.github.Run = &history.Index{}, "2-1"
			done, err := j.github.Discard(t.Context(), status)
			must(t, errors.Join(err, done.IssueErr))

			past := j.history()
			if last := past.Last(); len(past.Refs) != 1 || !last.Discarded || last.Hash != r.Task.Hash {
				t.Errorf("refs %v, record %+v", slices.Collect(maps.Keys(past.Refs)), last)
			}
			if (past.BranchHead != "") != c.branchStays || done.DeletedBranch == c.branchStays {
				t.Errorf("the branch is at %q after %+v", past.BranchHead, done)
			}
			if done.ClosedDraft.Number != d.Pull || c.draft && !j.Pull(d.Pull).Closed || !c.draft && !j.Issue(d.Issue).Closed {
				t.Errorf("%+v left %+v and %+v", done, j.Pulls(), j.Issues())
			}
		})
	}
}
