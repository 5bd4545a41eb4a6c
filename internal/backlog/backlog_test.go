package backlog_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"salvage/internal/backlog"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

// addTask returns a script that writes a task file with some front matter.
func addTask(name, frontMatter string) string {
	return fmt.Sprintf(`printf -- '---\n%s\n---\nWork.\n' > tasks/%s.md; `, frontMatter, name)
}

// agenda returns the placed requests of a sweep, in their order.
func agenda(t *testing.T, p *inprocess.Project, options inprocess.Options) []plan.Request {
	t.Helper()
	a, err := p.Open("list", options).Backlog.Read(t.Context(), true)
	if err != nil {
		t.Fatal(err)
	}
	return a.Placed()
}

func wantReasons(t *testing.T, requests []plan.Request, want map[string]plan.SkipReason) {
	t.Helper()
	got := map[string]plan.SkipReason{}
	for _, r := range requests {
		got[r.Task.Name] = r.Skip.Reason
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the reasons are %v, want %v", got, want)
	}
}

func TestANeedIsFoundHoweverItIsSpelled(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Sh(addTask("by-name", "needs: fix") + addTask("by-file", "needs: tasks/fix.md") + addTask("by-case", "needs: FIX") +
		addTask("mistaken", "needs: nothing"))
	wantReasons(t, agenda(t, p, nil), map[string]plan.SkipReason{
		"fix": plan.Due, "by-name": plan.NeedPending, "by-file": plan.NeedPending, "by-case": plan.NeedPending,
		"mistaken": plan.Due,
	})
	if log := p.Log(); !strings.Contains(log, `tasks/mistaken.md: needs: there is no task "nothing"`) {
		t.Errorf("no warning in:\n%s", log)
	}
	// A job of a matrix is given one file.
	wantReasons(t, agenda(t, p, inprocess.Options{"tasks": "tasks/by-name.md"}),
		map[string]plan.SkipReason{"by-name": plan.NeedPending})
}

func TestTasksThatNeedEachOtherAreRefused(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Sh(addTask("fix", "needs: other") + addTask("other", "needs: fix"))
	_, err := p.Open("list", nil).Backlog.Read(t.Context(), true)
	if err == nil || !strings.Contains(err.Error(), "fix needs other needs fix") {
		t.Errorf("got %v", err)
	}
}

func TestALabelledIssueIsDueOnlyIfAWriterVouchesAndNobodyHasClaimedIt(t *testing.T) {
	p := inprocess.OnGitHub(t)
	for _, author := range []string{hub.Writer, "stranger", hub.Writer} {
		p.Hub.AddIssue(hub.Issue{Title: "Fix it", Author: author, Labels: []string{"agent"}})
	}
	p.Hub.AddPull(hub.Pull{Head: "feature", Body: "Fixes #3"}, nil)
	wantReasons(t, agenda(t, p, inprocess.Options{"tasks": "", "issue_label": "agent"}),
		map[string]plan.SkipReason{"issue-1": plan.Due, "issue-2": plan.UntrustedAuthor, "issue-3": plan.Claimed})
}

func TestOnlyAWritersAnswerMakesAQuestionsTaskDue(t *testing.T) {
	p := inprocess.OnGitHub(t)
	issue := p.Run("echo 'SALVAGE: blocked Which database?'").Delivery.Issue
	p.Hub.AddComment(hub.Comment{Number: issue, Author: "stranger", Body: "Oracle."})
	p.Hub.AddComment(hub.Comment{Number: issue, Body: "/salvage status"})
	wantReasons(t, agenda(t, p, nil), map[string]plan.SkipReason{"fix": plan.AwaitsAnswer})
	p.Hub.AddComment(hub.Comment{Number: issue, Body: "Postgres."})
	wantReasons(t, agenda(t, p, nil), map[string]plan.SkipReason{"fix": plan.Due})

	p.Hub.Always(hub.On("GET", "/comments"), hub.Fault{Status: http.StatusBadRequest})
	wantReasons(t, agenda(t, p, nil), map[string]plan.SkipReason{"fix": plan.AwaitsAnswer})
	if log := p.Log(); !strings.Contains(log, "Comments could not be read") {
		t.Errorf("no warning in:\n%s", log)
	}
}

func TestADraftIsUpdatedOnlyIfAPersonCouldNotMergeIt(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Options["update_drafts"] = "true"
	p.MoveMain("echo private > dump.sql")
	p.Run("echo ok > a")
	for _, c := range []struct {
		main   string
		update bool
	}{{"echo other > b", false}, {"echo other > a", true}, {"git reset -q --hard HEAD~3", true}} {
		p.MoveMain(c.main)
		if r := agenda(t, p, nil)[0]; (r.Intent == plan.Update) != c.update || (r.Skip.Reason == plan.Due) != c.update {
			t.Errorf("after %q, the intent is %d and the reason %q", c.main, r.Intent, r.Skip.Reason)
		}
	}
}

func TestAChildWhoseParentsRecordsAreGoneStopsNoSweep(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.MoveMain(addTask("child", "needs: fix"))
	reports := p.Sweep(inprocess.Options{"command": `echo ok > a; touch "$SALVAGE_TASK.txt"`}).Reports
	p.Hub.Merge(reports[0].Delivery.Pull)
	for ref := range p.Hub.Refs("refs/salvage/fix/") {
		p.Hub.Git("update-ref", "-d", ref)
	}
	p.MoveMain("rm tasks/fix.md")
	if r := agenda(t, p, nil)[0]; r.Intent != plan.Update || !r.StackBase.Restack {
		t.Errorf("the child of a merged draft is %+v", r)
	}
}

func TestFindTakesANameASlugABranchOrAFile(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Sh("echo Work > 'tasks/Add Docs.md'")
	b, slug := p.Open("show", nil).Backlog, work.Slug("Add Docs")
	for _, typed := range []string{"Add Docs", slug, "salvage/" + slug, "tasks/Add Docs.md", "./tasks/Add Docs.md"} {
		if tasks, err := b.Find(t.Context(), typed, typed); err != nil || len(tasks) != 1 || tasks[0].Name != "Add Docs" {
			t.Errorf("%q finds %v, with the error %v", typed, tasks, err)
		}
	}
	for typed, want := range map[string]string{"add-dcos": `did you mean "Add Docs"`, "other": "the tasks are Add Docs"} {
		if _, err := b.Find(t.Context(), typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", typed, err, want)
		}
	}
}

func TestLocateRefusesARunAndLetsARescueGoOn(t *testing.T) {
	p := inprocess.OnGitHub(t)
	open := p.Hub.AddPull(hub.Pull{Head: "feature"}, hub.Files{"b": "x"})
	fork := p.Hub.AddPull(hub.Pull{Head: "theirs", Fork: true}, hub.Files{"b": "x"})
	closed := p.Hub.AddPull(hub.Pull{Head: "old", Closed: true}, hub.Files{"b": "x"})
	b := p.Open("run", nil).Backlog
	for _, c := range []struct {
		issue                  int
		intent                 plan.Intent
		target, refusal        string
		permitted, isUntrusted bool
	}{
		{issue: 0, target: "main", permitted: true},
		{issue: open, target: "feature", permitted: true},
		{issue: closed, refusal: "closed", permitted: true},
		{issue: closed, intent: plan.Rescue, target: "old", refusal: "closed", permitted: true},
		{issue: fork, refusal: "fork", isUntrusted: true},
		{issue: fork, intent: plan.Rescue, target: "theirs", refusal: "fork", isUntrusted: true},
	} {
		at, err := b.Locate(t.Context(), plan.Request{Task: work.Task{Name: "fix", Issue: c.issue}, Intent: c.intent})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: the error is %v", c, err)
		}
		if at.Target.BaseBranch != c.target || at.Permit.Granted() != c.permitted || at.Untrusted != c.isUntrusted {
			t.Errorf("%+v: located at %+v", c, at)
		}
	}
}

func states(t *testing.T, p *inprocess.Project) string {
	t.Helper()
	b := p.Open("status", nil).Backlog
	swept, err := b.Swept(t.Context())
	var o overview.Overview
	if err == nil {
		o, err = b.Overview(t.Context(), swept, backlog.News{})
	}
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, task := range o.Tasks {
		all = append(all, task.Name+" "+string(task.State))
	}
	return strings.Join(all, ", ")
}

func TestTheDigestCallsADraftReadyOnlyIfAMergeWouldTakeIt(t *testing.T) {
	p := inprocess.OnGitHub(t)
	pull := p.Run("echo ok > a").Delivery.Pull
	head := p.Hub.Commit("salvage/fix", hub.Files{"b": "by a person"})
	setStatus := func(state string) {
		p.Hub.AddStatus(hub.Status{SHA: head, Context: work.StatusContext, State: state, Creator: hub.Bot})
	}
	for _, c := range []struct {
		what string
		do   func()
		want overview.State
	}{
		{"another workflow's status", func() { setStatus("success") }, overview.Doubtful},
		{"/salvage verify", func() { p.Comment(pull, "/salvage verify", nil) }, overview.Ready},
		{"a later failure", func() { setStatus("failure") }, overview.Doubtful},
	} {
		c.do()
		if got := states(t, p); got != "fix "+string(c.want) {
			t.Errorf("after %s: %s, want %s", c.what, got, c.want)
		}
	}
}

func TestOfTwoDraftsThatConflictTheOlderIsReady(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnLaptop(t)
	p.MoveMain("echo Work > tasks/other.md; echo Work > tasks/removed.md")
	p.Sweep(inprocess.Options{"command": `[ "$SALVAGE_TASK" = removed ] || echo ok > a; echo "$SALVAGE_TASK" > b`})
	p.MoveMain("rm tasks/removed.md")
	if got := states(t, p); got != "fix ready, other conflicting, removed dropped" {
		t.Error(got)
	}
}

func TestADependencyIsFoundByItsIDOrItsFolder(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Sh("rm tasks/fix.md; mkdir completed" + "\n" +
		addTask("sort", `id: APP-2\ndependencies: [app-3, APP-1]\npriority: high\nlabels: []`) +
		addTask("store", "id: APP-3") + addTask("../completed/old", `id: APP-1\nstatus: Done`) +
		addTask("shipped", `status: Done\ndependencies: [APP-9]`) +
		"mkdir -p tasks/001 tasks/002; echo Work > tasks/001/tasks.md;" + addTask("002/tasks", `needs: "001"`))
	requests := agenda(t, p, nil)
	wantReasons(t, requests,
		map[string]plan.SkipReason{"store": plan.Due, "sort": plan.NeedPending, "shipped": plan.StatusDone})
	if log := p.Log(); requests[0].Task.Name != "store" || log != "" {
		t.Errorf("%s comes first, and the log has:\n%s", requests[0].Task.Name, log)
	}
	for name, file := range map[string]string{"sort": "tasks/sort.md", "002": "tasks/002/tasks.md"} {
		wantReasons(t, agenda(t, p, inprocess.Options{"tasks": file}), map[string]plan.SkipReason{name: plan.NeedPending})
	}
}

func TestATaskKeepsTheNameUnderWhichItHasRun(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.MoveMain("mkdir -p specs/001 specs/002; for f in tasks specs/001/tasks specs/002/tasks; do echo Work > $f.md; done")
	p.Sweep(inprocess.Options{"tasks": "tasks.md", "command": "echo ok > a"})
	// The record is made to say what an earlier release would have, for the first feature's file.
	p.Sh(`ref=refs/salvage/tasks/records/1-1
		git update-ref $ref $(git log -1 --format=%B $ref | sed 's,"tasks.md","specs/001/tasks.md",' |
			git commit-tree $ref^{tree})`)
	wantReasons(t, agenda(t, p, inprocess.Options{"tasks": "specs/*/tasks.md"}),
		map[string]plan.SkipReason{"tasks": plan.DraftOpen, "002": plan.Due})
}

func TestTasksThatAreNamedRunInThatOrder(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Sh(addTask("a", "") + addTask("b", "priority: high") + addTask("c", "needs: fix"))
	for words, want := range map[string]string{
		"a b":                   "a b",
		"salvage/b a":           "b a",
		"c a fix":               "fix c a",
		"tasks/a.md tasks/b.md": "a b",
		"tasks/*.md":            "b a fix c",
		"tasks/a.md tasks/b.md tasks/c.md tasks/fix.md": "b a fix c",
		"fax":          `there is no task "fax"; did you mean "fix"?`,
		"tasks/fax.md": "matches no file",
	} {
		b := p.Open("list", nil).Backlog
		o := &b.Tasks.Options
		o.FileTasksAside, o.Tasks, o.Named = o.Tasks, strings.Fields(words), strings.Fields(words)
		read, err := b.Read(t.Context(), false)
		var names []string
		for _, r := range read.Requests {
			names = append(names, r.Task.Name)
		}
		if strings.Join(names, " ") != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %v, %v; want %s", words, names, err, want)
		}
	}
}

func TestATaskWithEveryRunsAgainAndItsDraftsAreCountedAfterPruning(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *inprocess.Project{
		"on a laptop": inprocess.OnLaptop, "on GitHub": inprocess.OnGitHub,
	} {
		t.Run(name, func(t *testing.T) {
			p := open(t)
			runAndMerge := func(agent string) {
				t.Helper()
				switch report := p.Run(agent); {
				case report.Outcome != work.Completed:
					t.Fatalf("the run is %s: %s", report.Outcome, report.Reason)
				case p.Hub != nil:
					p.Hub.Merge(report.Delivery.Pull)
				default:
					p.Sh("git merge -q salvage/fix")
				}
			}
			p.MoveMain(addTask("fix", "every: 7d"))
			runAndMerge("echo ok > a")
			if report := p.Run("false"); !strings.Contains(report.Reason, "it is due again from") {
				t.Errorf("the next night: %s", report.Reason)
			}
			p.MoveMain(addTask("fix", "every: 1ms"))
			runAndMerge("touch b")
			p.MoveMain(addTask("fix", "every: 7d"))
			p.Run("false")

			b := p.Open("status", nil).Backlog
			o, err := b.Overview(t.Context(), nil, backlog.News{})
			refs := b.History.Of("fix").Refs
			if err != nil || o.Tally != (overview.Tally{Opened: 2, Merged: 2}) || len(refs) != 1 {
				t.Errorf("the tally is %+v, with the refs %v and %v", o.Tally, refs, err)
			}
		})
	}
}
