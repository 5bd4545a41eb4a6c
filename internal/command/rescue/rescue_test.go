package rescue_test

import (
	"strings"
	"testing"

	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

func rescue(t *testing.T, p *inprocess.Project, options inprocess.Options) work.Report {
	t.Helper()
	result, err := p.Invocation("rescue", options).Rescue(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result.Reports[0]
}

func TestWhatAnotherToolLeftIsJudgedAndStaysInTheCheckout(t *testing.T) {
	for name, c := range map[string]struct {
		tool, since string
		want        work.Outcome
	}{
		"green":                   {"echo ok > a", "", work.Salvaged},
		"red":                     {"echo bad > a", "", work.Incomplete},
		"committed":               {"echo ok > a; git commit -qam Work", "HEAD~", work.Salvaged},
		"committed, and not told": {"echo ok > a; git commit -qam Work", "", work.Unchanged},
		"with weaker gates": {
			`echo bad > a; printf -- '---\nverify: "true"\n---\nx\n' > tasks/fix.md`, "", work.Incomplete},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "green", "with weaker gates")
			p := inprocess.OnLaptop(t)
			const state = "git rev-parse HEAD; git diff"
			before := p.Sh(c.tool + "; " + state)
			report := rescue(t, p, inprocess.Options{"tasks": "tasks/fix.md", "since": c.since})
			if report.Outcome != c.want || (report.Ref == "") != (c.want == work.Unchanged) {
				t.Errorf("%s, kept in %q: %s", report.Outcome, report.Ref, report.Reason)
			}
			p.Want(state, before)
		})
	}
}

func TestWorkThatDoesNotFitOnItsTasksDraftIsKeptWhereItBegan(t *testing.T) {
	p := inprocess.OnLaptop(t)
	head := p.Run("echo ok > a; echo first > b").Work.Commit
	p.Sh("echo ok > a; echo second > b")
	report := rescue(t, p, inprocess.Options{"tasks": "tasks/fix.md"})
	if report.Delivery.Branch != "" || !strings.Contains(p.Log(), "conflicts in b") {
		t.Errorf("it was delivered as %+v", report.Delivery)
	}
	p.Want("git rev-parse salvage/fix; git show "+report.Ref+":b", head+"\nsecond")
}

func TestAPlanThatAnotherToolHalfTickedIsNotCompleted(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.MoveMain(`printf '## Task 1\n- [ ] one\n## Task 2\n- [ ] two\n' > tasks/fix.md`)
	p.Sh(`echo ok > a; sed -i 's/ ] one/x] one/' tasks/fix.md`)
	report := rescue(t, p, inprocess.Options{"tasks": "tasks/fix.md", "agent_outcome": "success"})
	if report.Outcome != work.Salvaged {
		t.Errorf("%s: %s", report.Outcome, report.Reason)
	}
}
