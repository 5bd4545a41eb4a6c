package report_test

import (
	"fmt"
	"strings"
	"testing"

	"salvage/internal/command"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

func report(t *testing.T, p *inprocess.Project) command.Result {
	t.Helper()
	result, err := p.Invocation("report", nil).Report(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary has each report's verdict, with the files of its changes.
func summary(result command.Result) string {
	var all []string
	for _, r := range result.Reports {
		text := string(r.Verdict)
		for _, change := range r.Work.Changes {
			text += " " + change.Path
		}
		all = append(all, text)
	}
	return fmt.Sprint(strings.Join(all, ", "), "; exit ", result.Code)
}

func TestWhatWasVoidInItsRunIsVoidInTheReport(t *testing.T) {
	for name, c := range map[string]struct{ draft, main string }{
		"with markers":    {"echo mine > notes", "echo theirs > notes"},
		"with no markers": {`printf '\0mine' > notes`, `printf '\0theirs' > notes`},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "with markers")
			p := inprocess.OnLaptop(t)
			p.Run("echo ok > a; " + c.draft)
			p.MoveMain(c.main)
			if _, err := p.Continue("true", ""); err != nil {
				t.Fatal(err)
			}
			p.Sh("git branch -qD salvage/fix")
			if got := summary(report(t, p)); got != "void a notes; exit 1" {
				t.Error(got)
			}
		})
	}
}

func TestADraftIsReportedWithAllOfItsOwnChanges(t *testing.T) {
	p := inprocess.OnGitHub(t)
	p.MoveMain("echo private > dump.sql")
	p.Run("echo ok > a")
	p.Hub.Commit("salvage/fix", hub.Files{"by-a-person": "x"})
	p.MoveMain("git reset -q --hard HEAD~; echo other > c")
	writes := len(p.Hub.Calls(hub.Push))
	if got := summary(report(t, p)); got != "green a by-a-person; exit 0" || len(p.Hub.Calls(hub.Push)) > writes {
		t.Errorf("%s, after the pushes %v", got, p.Hub.Calls(hub.Push)[writes:])
	}
}

func TestKeptWorkIsJudgedByTheGatesOfToday(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Run("echo fine > a")
	p.Options["verify"] = "grep -qx fine a"
	result := report(t, p)
	if got := summary(result); got != "green a; exit 0" || result.Reports[0].Outcome != work.Incomplete {
		t.Errorf("%s, of a run that was %s", got, result.Reports[0].Outcome)
	}
}
