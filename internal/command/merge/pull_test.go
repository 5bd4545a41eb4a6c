package merge_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"salvage/internal/backlog"
	"salvage/internal/command/merge"
	"salvage/internal/task/verify"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// draft is a task's green draft on a hub, with gates that only note what they are given.
type draft struct {
	*hub.Hub
	project *inprocess.Project
	t       *testing.T
	number  int
	head    string
	// named is the commit that the commenter names.
	named string
	force bool
	// verdict is the gates' word, meanwhile what happens while they run, and passes how often they have.
	verdict   work.Verdict
	meanwhile func()
	passes    int
	cancel    func()
}

func newDraft(t *testing.T) *draft {
	p := inprocess.OnGitHub(t)
	report := p.Run("echo ok > a")
	return &draft{
		Hub: p.Hub, project: p, t: t, number: report.Delivery.Pull, head: report.Work.Commit, verdict: work.Green,
		meanwhile: func() {},
	}
}

func (d *draft) VerifyStored(ctx context.Context, s verify.Stored) (work.Evidence, error) {
	d.passes++
	d.meanwhile()
	return work.Evidence{Commit: s.Commit, Verdict: d.verdict}, ctx.Err()
}

// merge returns what came of merging the draft, as a word or an error's text.
func (d *draft) merge() string {
	s := d.project.Open("bot", nil)
	ctx, cancel := context.WithCancel(d.t.Context())
	defer cancel()
	d.cancel = cancel
	pull, err := s.Client.Pull(ctx, d.number)
	if err != nil {
		d.t.Fatal(err)
	}
	command := s.MergePull(func(string) {})
	command.Gates, command.Force = d, d.force
	subject := backlog.Subject{Issue: work.Issue{Number: d.number, IsPull: true}, Pull: pull}
	switch m, err := command.Run(ctx, subject, d.named); {
	case err != nil:
		return fault.Explain(err)
	case m.Queued:
		return "queued"
	default:
		return string(m.Result) + " " + m.Detail
	}
}

func (d *draft) moveMain() { d.Commit("main", hub.Files{fmt.Sprint("other", d.passes): "x"}) }

func (d *draft) fail() { d.AddCheck(d.head, "test", "failure") }

func (d *draft) review(author string, states ...string) {
	for _, state := range states {
		d.AddComment(hub.Comment{Number: d.number, Author: author, Review: state})
	}
}

func (d *draft) require(check string, bypass ...string) {
	d.AddCheck(d.head, "lint", "success")
	parameters := map[string]any{"required_status_checks": []map[string]string{{"context": check}}}
	d.AddRuleset(hub.Ruleset{
		Branches: "main", Rules: map[string]map[string]any{"required_status_checks": parameters}, Bypass: bypass,
	})
}

func (d *draft) setStatus(sha, state string) {
	d.AddStatus(hub.Status{SHA: sha, Context: work.StatusContext, State: state, Creator: hub.Bot})
}

func TestMergingAPullRequest(t *testing.T) {
	const merged, objected = string(merge.Merged), string(merge.Objected)
	down := hub.Fault{Status: http.StatusBadRequest, Message: "down"}
	baseModified := hub.Fault{Status: http.StatusMethodNotAllowed, Message: "Base branch was modified."}
	moved := func(then func(*draft)) func(*draft) {
		return func(d *draft) { d.moveMain(); then(d) }
	}
	onceInTheGates := func(do func(*draft)) func(*draft) {
		return moved(func(d *draft) { d.meanwhile = func() { do(d); d.meanwhile = func() {} } })
	}
	for name, c := range map[string]struct {
		arrange func(*draft)
		// want is a part of the result, and passes how often the gates ran.
		want   string
		passes int
	}{
		"by its sha":   {func(d *draft) { d.named = "`" + strings.ToUpper(d.head[:7]) + "`" }, merged, 0},
		"another sha":  {func(d *draft) { d.named = "1234567" }, "not 1234567", 0},
		"a short sha":  {func(d *draft) { d.named = "abc" }, `"abc" is not a commit`, 0},
		"a red status": {func(d *draft) { d.setStatus(d.head, "failure") }, "no green", 0},
		"a head with no status": {
			func(d *draft) { d.Commit("salvage/fix", hub.Files{"b": "x"}) }, "/salvage verify", 0},
		"a status of another's": {
			func(d *draft) { d.setStatus(d.Commit("salvage/fix", hub.Files{"b": "x"}), "success") }, "recorded no green", 0},
		"closed": {func(d *draft) { d.Close(d.number) }, "closed", 0},

		"a check that passed": {func(d *draft) { d.require("lint") }, merged, 0},
		"a check that failed": {
			func(d *draft) { d.require("test"); d.fail(); d.force = true }, "test (failed", 0},
		"a check that waits":               {func(d *draft) { d.require("build") }, "build (not started)", 0},
		"checks that the token may bypass": {func(d *draft) { d.require("test", hub.Bot) }, merged, 0},
		"a check that no rule requires":    {(*draft).fail, objected, 0},
		"a check that is running":          {func(d *draft) { d.AddCheck(d.head, "test", "") }, objected, 0},
		"a check that awaits approval":     {func(d *draft) { d.AddCheck(d.head, "test", "action_required") }, merged, 0},
		"a check that passed at last":      {func(d *draft) { d.fail(); d.AddCheck(d.head, "test", "success") }, merged, 0},
		"a check that fails in the gates":  {onceInTheGates((*draft).fail), objected, 1},
		"checks that cannot be read":       {func(d *draft) { d.Deny("checks: read") }, "Add `checks: read`", 0},
		"a reader's request for changes":   {func(d *draft) { d.review("reader", "CHANGES_REQUESTED") }, merged, 0},
		"a writer's, then a comment": {
			func(d *draft) { d.review(hub.Writer, "CHANGES_REQUESTED", "COMMENTED") }, objected, 0},
		"a writer's, then an approval": {
			func(d *draft) { d.review(hub.Writer, "CHANGES_REQUESTED", "APPROVED") }, merged, 0},
		"force, and no green verdict": {
			func(d *draft) { d.force = true; d.setStatus(d.head, "failure") }, "no green", 0},
		"force, and a red result": {
			moved(func(d *draft) { d.force, d.verdict = true, work.Red }), string(merge.NotGreen), 1},
		"a queue, and the job's token": {func(d *draft) {
			d.AddRuleset(hub.Ruleset{Branches: "main", Rules: map[string]map[string]any{"merge_queue": nil}})
		}, "app_id", 0},

		"the base has moved":    {(*draft).moveMain, merged, 1},
		"it moves in the gates": {onceInTheGates((*draft).moveMain), merged, 2},
		"it keeps moving":       {moved(func(d *draft) { d.meanwhile = d.moveMain }), string(merge.BranchMoving), 3},
		"the result is red":     {moved(func(d *draft) { d.verdict = work.Red }), string(merge.NotGreen), 1},
		"the result is void":    {moved(func(d *draft) { d.verdict = work.Void }), string(merge.NotGreen), 1},
		"the base has it": {
			func(d *draft) { d.Commit("main", hub.Files{"a": "ok\n"}) }, string(merge.AlreadyMerged), 0},
		"a conflict": {func(d *draft) { d.Commit("main", hub.Files{"a": "other\n"}) }, string(merge.Conflict), 0},
		"a new head": {onceInTheGates(func(d *draft) { d.Commit("salvage/fix", hub.Files{"b": "x"}) }), "head moved", 1},

		"it cannot be made ready": {func(d *draft) { d.Always(hub.On("POST", "/graphql"), down) }, "down", 0},
		"the merge fails":         {func(d *draft) { d.Always(hub.On("PUT", "/merge"), down) }, "down", 0},
		"one of GitHub's stacks":  {func(d *draft) { d.Stack(d.number) }, "Unstack it", 0},
		"GitHub lags behind a merge": {func(d *draft) {
			for range 5 {
				d.Once(hub.On("PUT", "/merge"), baseModified)
			}
		}, merged, 0},
		"and goes on lagging":   {func(d *draft) { d.Always(hub.On("PUT", "/merge"), baseModified) }, "neither has", 0},
		"a cancel in the gates": {onceInTheGates(func(d *draft) { d.cancel() }), "canceled", 1},
		"a cancel once it is ready": {func(d *draft) {
			d.Once(hub.On("POST", "/graphql"), hub.Fault{After: true, Do: func() { d.cancel() }})
		}, merged, 0},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a status of another's", "it moves in the gates", "GitHub lags behind a merge")
			d := newDraft(t)
			c.arrange(d)
			if got := d.merge(); !strings.Contains(got, c.want) || d.passes != c.passes {
				t.Errorf("got %q after %d passes, want %q after %d", got, d.passes, c.want, c.passes)
			}
			if flips := len(d.Calls(hub.API)) - len(slices.DeleteFunc(d.Calls(hub.API), hub.On("POST", "/graphql"))); flips > 2 {
				t.Errorf("the draft was marked ready or turned back %d times", flips)
			}
			if pull := d.Pull(d.number); pull.Merged != (c.want == merged) || pull.Draft == pull.Merged {
				t.Errorf("the pull request is left as %+v", pull)
			}
		})
	}
}

func TestAPullRequestThatCannotBeTurnedBackIsSaidToBeReady(t *testing.T) {
	slow.Test(t)
	d := newDraft(t)
	down := hub.Fault{Status: http.StatusBadRequest, Message: "down"}
	staysReady := func() { d.Always(hub.On("POST", "/graphql"), down) }
	d.Once(hub.On("PUT", "/merge"), hub.Fault{Status: down.Status, Do: staysReady})
	if got := d.merge(); !strings.Contains(got, "left ready for review") {
		t.Error(got)
	}
}

func TestADraftIsUpdatedBeforeItCouldBringADroppedCommitBack(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.MoveMain("echo private > dump.sql")
	pull := p.Run("echo ok > a").Delivery.Pull
	p.MoveMain("git reset -q --hard HEAD~")
	if reply := p.Comment(pull, "/salvage merge", nil); !strings.Contains(reply.Text, "**Merged**") {
		t.Error(reply.Text)
	}
	p.Want("git pull -q; cat a; git log --format= --name-only main -- dump.sql", "ok")
}

func TestAnUpdateHidesNoFailedCheck(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnGitHub(t)
	p.MoveMain("echo private > dump.sql")
	report := p.Run("echo ok > a")
	p.Hub.AddCheck(report.Work.Commit, "test", "failure")
	p.MoveMain("git reset -q --hard HEAD~")
	reply := p.Comment(report.Delivery.Pull, "/salvage merge", nil)
	if !strings.Contains(reply.Text, `"test" has failed`) {
		t.Error(reply.Text)
	}
}

func TestAMergeOnALaptopRespectsTheDraftsChecks(t *testing.T) {
	d := newDraft(t)
	d.fail()
	for _, force := range []bool{false, true} {
		s := d.project.Open("merge", nil)
		command := merge.Command{Backlog: s.Backlog, Gates: d, Force: force}
		merges, err := command.ToBranch(t.Context(), s.Backlog.Vault.User(s.Environ), []string{"fix"})
		text, want := merges.Text(s.Links), map[bool]int{false: work.ExitRefused, true: work.ExitOK}[force]
		if err != nil || merges.Code() != want || strings.Contains(text, `"test" has failed`) == force {
			t.Errorf("with force %t: %s, and the error %v", force, text, err)
		}
	}
}
