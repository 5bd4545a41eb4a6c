package run_test

import (
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// bySteps returns an agent that runs one script in the coding step, and another in every later one.
func bySteps(code, later string) string {
	return `if [ "$SALVAGE_STEP" = code ]; then ` + code + "; else " + later + "; fi"
}

func TestAReviewThatCrashesLeavesTheCommitBeforeIt(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Options["review_prompt"] = "Review it."
	p.Run(bySteps("echo ok > a; echo new > b", "rm b; exit 1"))
	p.Want("git show salvage/fix:b", "new")
}

func TestAReviewsObjectionOpensTheDraftWhichClosesNothing(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.MoveMain(`printf -- '---\nissue: 1\nreview_prompt: Review it.\n---\nFix it.\n' > tasks/fix.md`)
	p.Hub.AddIssue(hub.Issue{Title: "Fix it"})
	report := p.Run(bySteps("echo ok > a", "echo 'SALVAGE: blocked the change is a stub'"))
	body := p.Hub.Pull(report.Delivery.Pull).Body
	opening, _, _ := strings.Cut(body, "Next:")
	objects := strings.Contains(opening, "the change is a stub")
	if report.Outcome != work.Salvaged || !objects || strings.Contains(body, "Closes") {
		t.Errorf("the draft is %s:\n%s", report.Outcome, body)
	}
}

func TestARepairThatCrashesIsNeverCompleted(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Options["verify"], p.Options["repair_attempts"] = "test ! -e feature", "1"
	report := p.Run(bySteps("touch feature b; echo 'SALVAGE: done'", "rm feature; exit 1"))
	if report.Outcome != work.Salvaged {
		t.Errorf("%s: %s", report.Outcome, report.Reason)
	}
}

func TestARepairThatMakesThingsWorseIsKeptBesideTheBetterTree(t *testing.T) {
	slow.Test(t)
	p := inprocess.OnLaptop(t)
	p.Options["verify"], p.Options["repair_attempts"] = "test -e one\ntest -e two", "1"
	report := p.Run(bySteps("touch one", "mv one worse"))
	if failing := report.Evidence.Failing(); len(failing) != 1 || len(report.Preserved) != 2 {
		t.Errorf("the verdict has the failures %v, and %q are kept", failing, report.Preserved)
	}
	p.Run("touch two")
	p.Want("git ls-tree --name-only salvage/fix one two worse", "one\ntwo")
}
