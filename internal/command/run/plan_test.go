package run_test

import (
	"strings"
	"testing"

	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

const (
	threeParts = `# Plan\r\n\r\n## 1. A\r\n- [ ] one\r\n\r\n## 2. B\r\n- [ ] two\r\n- [ ] more\r\n\r\n` +
		`## 3. C\r\n- [ ] three\r\n`
	// doPart ticks every box, which is not its to do.
	doPart = noteStart + `echo ok | tee a part$SALVAGE_PART > /dev/null; echo "Did part $SALVAGE_PART."
		sed -i 's/\[ \]/[x]/' tasks/fix.md; touch "$SALVAGE_DONE_FILE"`
	failThird = doPart + `; [ $SALVAGE_PART != 3 ] || echo no > a`
	ticks     = `git fetch -q; git show origin/salvage/fix:tasks/fix.md | grep -o '\[.\]' | tr -d '\n'`
)

func planned(p *inprocess.Project) *inprocess.Project {
	p.MoveMain(`printf '` + threeParts + `' > tasks/fix.md`)
	return p
}

// sweep runs an agent, and checks its starts, the outcome and the parts that are done.
func sweep(t *testing.T, p *inprocess.Project, agent, wantStarts string, outcome work.Outcome, done int) work.Report {
	t.Helper()
	p.Sh(`touch "$SHARED/starts"`)
	r := p.Sweep(inprocess.Options{"command": agent}).Reports[0]
	if got := starts(p); got != wantStarts || r.Outcome != outcome || r.Parts.Done != done {
		t.Fatalf("%s with %v after %q: %s", r.Outcome, r.Parts, got, r.Reason)
	}
	return r
}

func TestAPlanGoesOnFromItsLastGreenPart(t *testing.T) {
	p := planned(inprocess.OnGitHub(t))
	r := sweep(t, p, failThird, "code1 code2 code3", work.Salvaged, 2)
	p.Want(ticks+"; git show origin/salvage/fix:a", "[x][x][x][ ]ok")
	draft := p.Hub.Pull(r.Delivery.Pull)
	wantIn(t, "the draft", draft.Title+draft.Body, "Plan (partial)", "2 of 3", r.Rewound.Ref, "Did part 1.\n\nDid part 2.")
	wantIn(t, "the prompt", p.Sh(`cat "$SHARED/prompt-code"`), "[x] more", "[ ] three", "Did part 2.", "3 of 3")

	r = sweep(t, p, doPart, "code3", work.Completed, 3)
	p.Want(ticks, "[x][x][x][x]")
	draft = p.Hub.Pull(draft.Number)
	if r.Delivery.Pull != draft.Number || draft.Title != "Plan" || !strings.HasPrefix(draft.Body, "Did part 1.") {
		t.Errorf("the draft is %q:\n%s", draft.Title, draft.Body)
	}
	sweep(t, p, doPart, "", work.Skipped, 0)
}

func TestAPlanIsJudgedOnceAndIsDoneWhenMerged(t *testing.T) {
	slow.Test(t)
	p := planned(inprocess.OnGitHub(t))
	p.Options["judge"] = "true"
	const judge = `echo '{"requirements": [{"number": 1, "met": true}, {"number": 2, "met": true},
		{"number": 3, "met": true}, {"number": 4, "met": true}]}'`
	r := sweep(t, p, `if [ $SALVAGE_STEP = judge ]; then `+noteStart+judge+"; exit; fi; "+doPart,
		"code1 code2 code3 judge3", work.Completed, 3)
	if r.Attempts != 1 || len(r.Judgement.Requirements) != 4 {
		t.Errorf("%d attempts, and %+v", r.Attempts, r.Judgement)
	}
	p.Comment(r.Delivery.Pull, "/salvage merge", nil)
	p.Sh("git pull -q")
	sweep(t, p, doPart, "", work.Skipped, 0)
}

func TestAPlanGoesOnAfterItsPartialDraftIsMerged(t *testing.T) {
	slow.Test(t)
	p := planned(inprocess.OnGitHub(t))
	r := sweep(t, p, failThird, "code1 code2 code3", work.Salvaged, 2)
	p.Comment(r.Delivery.Pull, "/salvage merge", nil)
	p.Sh("git pull -q")
	sweep(t, p, doPart, "code3", work.Completed, 3)
}

func TestEachPartOfAPlanHasMaxRunsToItself(t *testing.T) {
	slow.Test(t)
	p := planned(inprocess.OnLaptop(t))
	const failAll = doPart + "; echo no > a"
	sweep(t, p, failAll, "code1", work.Incomplete, 0)
	sweep(t, p, failThird, "code1 code2 code3", work.Salvaged, 2)
	sweep(t, p, failAll, "code3", work.Incomplete, 2)
	sweep(t, p, failAll, "code3", work.Incomplete, 2)
	sweep(t, p, doPart, "", work.Skipped, 0)
}

func TestAPlanCanBeDoneAtOnce(t *testing.T) {
	slow.Test(t)
	p := planned(inprocess.OnLaptop(t))
	p.Options["split"] = "false"
	sweep(t, p, doPart, "code", work.Completed, 0)
}
