package run_test

import (
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

func outcomes(reports []work.Report) string {
	var all []string
	for _, r := range reports {
		all = append(all, r.Task.Name+" "+string(r.Outcome))
	}
	return strings.Join(all, ", ")
}

func TestASweepGoesOnPastAFaultOfOneTasksOwn(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.MoveMain("echo Work > tasks/blocked.md; git branch salvage/blocked/in-the-way")
	result := p.Sweep(inprocess.Options{"command": "echo ok > a"})
	if got := outcomes(result.Reports); got != "blocked skipped, fix completed" || result.Code != work.ExitIncomplete {
		t.Errorf("%s, with exit code %d", got, result.Code)
	}
	if reason := result.Reports[0].Reason; !strings.Contains(reason, "salvage/blocked/in-the-way") {
		t.Errorf("the reason does not name the branch: %s", reason)
	}
}

func TestASweepHaltsAfterIncompleteTasksInARow(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.MoveMain("echo Work > tasks/later.md")
	result := p.Sweep(inprocess.Options{"command": "echo bad > a", "halt_after": "1"})
	if got := outcomes(result.Reports); got != "fix incomplete, later skipped" || result.Halted == "" {
		t.Errorf("%s, halted by %q", got, result.Halted)
	}
}

func TestNoAgentIsPaidIfAnyDueTaskWouldBeRefusedOne(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.MoveMain(`printf -- '---\nmax_cost_usd: 1\n---\nWork\n' > tasks/later.md`)
	_, err := p.Invocation("run", inprocess.Options{"command": inprocess.SavePrompt}).Run(t.Context())
	if fault.ExitCode(err) != work.ExitRefused || p.Prompt() != "" {
		t.Errorf("the sweep ended with %v", err)
	}
}

func TestTheNextRunGoesOnFromKeptWorkThatStillFits(t *testing.T) {
	for name, c := range map[string]struct{ main, draft string }{
		"it fits":      {"echo other > c", "half"},
		"it conflicts": {"echo other > b", "other"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "it fits")
			p := inprocess.OnLaptop(t)
			kept := p.Run("echo half > b")
			p.MoveMain(c.main)
			p.Run(inprocess.SavePrompt + "echo ok > a")
			p.Want("git show salvage/fix:b; git show "+kept.Ref+":b", c.draft+"\nhalf")
			if toldOfGate := strings.Contains(p.Prompt(), "a gate failed"); toldOfGate != (c.draft == "half") {
				t.Errorf("the agent was told of the last verdict: %t", toldOfGate)
			}
		})
	}
}

func TestContinueGivesTheAgentWhatPeopleSaidThoughMainHasMoved(t *testing.T) {
	for name, comment := range map[string]hub.Comment{
		"a comment":           {Body: "Also add b."},
		"a comment on a line": {Body: "Also add b.", Path: "a", Line: 1},
		"a review":            {Body: "Also add b.", Review: "CHANGES_REQUESTED"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a comment")
			p := inprocess.OnGitHub(t)
			comment.Number = p.Run("echo ok > a").Delivery.Pull
			p.Hub.AddComment(comment)
			p.MoveMain("echo other > c")
			report, err := p.Continue(inprocess.SavePrompt+"echo new > b", "")
			if err != nil || report.Outcome != work.Completed || !strings.Contains(p.Prompt(), comment.Body) {
				t.Errorf("%s, with the error %v", report.Reason, err)
			}
			p.Want("git fetch -q; git show origin/salvage/fix:b origin/salvage/fix:c", "new\nother")
		})
	}
}

func TestContinueRunsNoAgentIfOnlyMainHasMoved(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Run("echo ok > a")
	p.MoveMain("echo other > c")
	if report, err := p.Continue(inprocess.SavePrompt, ""); err != nil || !report.Rechecked || p.Prompt() != "" {
		t.Errorf("%s, with the error %v", report.Reason, err)
	}
	p.Want("git show salvage/fix:a salvage/fix:c", "ok\nother")
}

func TestContinueNeedsSomethingToGoOnWith(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Run("echo ok > a")
	p.Sh("git merge -q salvage/fix")
	if _, err := p.Continue("true", ""); err == nil || !strings.Contains(err.Error(), "nothing to go on from") {
		t.Errorf("after a merge: %v", err)
	}
	if report, err := p.Continue("echo more > b", "Add b."); err != nil || report.Outcome != work.Completed {
		t.Errorf("with notes: %s, and the error %v", report.Reason, err)
	}
}

func TestAConflictWithNoMarkersStaysOpenUntilAnAgentDeclaresItResolved(t *testing.T) {
	const declares = "echo 'SALVAGE: done'"
	type conflict struct{ draft, main string }
	for kind, c := range map[string]conflict{
		"binary":            {`printf '\0mine' > logo.png`, `printf '\0theirs' > logo.png`},
		"delete and edit":   {"rm notes", "echo theirs >> notes"},
		"edit and delete":   {"echo mine >> notes", "rm notes"},
		"two renames":       {"mv notes mine", "mv notes theirs"},
		"link and edit":     {"rm notes; ln -s a notes", "echo theirs >> notes"},
		"file and a folder": {"echo mine > d", "mkdir d; echo theirs > d/f"},
	} {
		for agent, want := range map[string]work.Verdict{
			"true": work.Void, "exit 1": work.Void, declares + "; exit 1": work.Void, declares: work.Green,
		} {
			t.Run(kind+", "+agent, func(t *testing.T) {
				slow.Except(t, kind+", "+agent, "binary, true", "delete and edit, exit 1", "binary, "+declares)
				p := inprocess.OnLaptop(t)
				p.MoveMain(`printf '\0old' > logo.png; seq 20 > notes`)
				head := p.Run("echo ok > a; " + c.draft).Work.Commit
				p.MoveMain(c.main)
				report, err := p.Continue(inprocess.SavePrompt+agent, "")
				if err != nil || report.Verdict != want || p.Prompt() == "" {
					t.Fatalf("%s: %s, with the error %v", report.Verdict, report.Reason, err)
				}
				headStays, sideNamed := p.Git("rev-parse", "salvage/fix") == head, work.WarnSideTaken.In(report.Warnings)
				if headStays != (want == work.Void) || sideNamed != (want == work.Green) {
					t.Errorf("the head stays: %t; the warnings are %v", headStays, report.Warnings)
				}
			})
		}
	}
}

func TestAPersonIsToldOfTheirEditsThatNoAgentSees(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Sh("echo mine > uncommitted; echo 'And more.' >> tasks/fix.md")
	p.Run("true")
	if log := p.Log(); !strings.Contains(log, "uncommitted") || strings.Contains(log, "tasks/fix.md") {
		t.Errorf("the log should name only the file that is not read from the disk:\n%s", log)
	}
}

func TestGreenWorkThatGotNoPullRequestGetsOneWithNoAgent(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnGitHub(t)
	p.Options["max_runs"] = "1"
	p.Hub.RefusePulls()
	p.Run("echo ok > a")
	p.Run(inprocess.SavePrompt)
	p.Hub.Mend()
	report := p.Run(inprocess.SavePrompt)
	if report.Outcome != work.Completed || report.Delivery.Pull == 0 || p.Prompt() != "" {
		t.Errorf("%s, delivered as %+v", report.Reason, report.Delivery)
	}
	p.Want("git fetch -q; git show origin/salvage/fix:a", "ok")
}

func TestLabelsWaitUntilGitHubKnowsTheNewDraft(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.Options["pr_labels"], p.Options["pr_reviewers"] = "agent", hub.Writer
	unresolved := hub.Fault{Status: 422, Message: "Could not resolve to a node with the global id of 'PR_1'"}
	p.Hub.Once(hub.On("POST", "/labels"), unresolved)
	p.Hub.Once(hub.On("POST", "/requested_reviewers"), unresolved)
	if draft := p.Hub.Pull(p.Run("echo ok > a").Delivery.Pull); len(draft.Labels) != 1 || len(draft.Reviewers) != 1 {
		t.Errorf("the draft is %+v", draft)
	}
}
