package journeys

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func ruleset(branches, rule string, bypass ...string) func(world) {
	return func(w world) {
		w.AddRuleset(hub.Ruleset{Branches: branches, Rules: map[string]map[string]any{rule: nil}, Bypass: bypass})
	}
}

func TestWhatWouldRefuseTheBranchIsFoundBeforeAnAgentIsPaid(t *testing.T) {
	slow.Test(t)
	ref := func(name string) func(world) { return func(w world) { w.Git("update-ref", name, "main") } }
	for name, c := range map[string]struct {
		arrange func(world)
		refused bool
		want    string
	}{
		"a branch named salvage":  {ref("refs/heads/salvage"), true, `the branch "salvage" is in the way`},
		"a ref named salvage":     {ref("refs/salvage"), true, `the ref "refs/salvage" is in the way`},
		"no new branches":         {ruleset("**", "creation"), true, "`creation` (ruleset 1 of acme/widgets) forbids"},
		"a rule that is bypassed": {ruleset("**", "creation", hub.Bot), false, ""},
		"signatures on the base":  {ruleset("main", "required_signatures"), false, ""},
		"rules that cannot be read": {func(w world) {
			w.Always(func(c hub.Call) bool { return strings.Contains(c.Path, "/rules/") }, hub.Fault{Status: 404})
		}, false, "could not read the rules of the branch salvage/fix"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			c.arrange(w)
			ran := filepath.Join(repo.Shared(t), "ran")
			for _, mode := range []string{"check", "run"} {
				step := w.run(with(stage.Inputs{"mode": mode, "command": "touch " + ran + "; " + fix}))
				wantCode(t, step.Process, map[bool]int{true: work.ExitRefused}[c.refused])
				wantText(t, step.Log(), c.want)
				if c.want == "" {
					wantNoText(t, step.Log(), "ruleset 1")
				}
			}
			if _, err := os.Stat(ran); (err != nil) != c.refused || (len(w.Pulls()) == 0) != c.refused {
				t.Errorf("the agent's mark gives %v, and the pull requests are %+v", err, w.Pulls())
			}
		})
	}
}

func TestALocalBranchInOneTasksWayStopsOnlyThatTask(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n", "one.md": "Fix a", "two.md": "Fix a"})
	l.Git("branch", "salvage/one/mine")
	flags := []string{"--command", fix, "--verify", gate, "--no-prove", "--no-clean-verify", "one.md", "two.md"}
	const want = `the branch "salvage/one/mine" is in the way`
	wantText(t, l.Salvage(append([]string{"check"}, flags...)...).Log(), "fail  branch: "+want)
	run := l.Salvage(append([]string{"run"}, flags...)...)
	wantCode(t, run, work.ExitIncomplete)
	wantText(t, run.Log(), "one could not start: "+want)
	if l.Git("show", "salvage/two:a") != "ok" || l.Git("for-each-ref", "refs/salvage/one") != "" {
		t.Error("want work for the second task alone")
	}
}
