package verify_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// agentRuns goes the engine's way with the defaults: it checks the base in the workspace, lets a script work there, and
// verifies what that left. It gives the evidence and the commit.
func (f *fixture) agentRuns(t rapid.TB, script string, gates ...string) work.Evidence {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, r := f.t.Context(), f.work
	r.Task.Gates, r.Commit = gates, r.Base
	r.Task.Policy = work.Policy{BaseCheck: work.BaseReport, CleanVerify: work.Auto, Prove: f.work.Task.Policy.Prove}
	tree, setup, err := f.Restore(ctx, r)
	defer setup.Stop()
	check(err)
	_, err = f.VerifyIn(ctx, r, tree)
	check(err)
	tree.Watch()
	if out, err := f.shell(tree.Dir(), script); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	capture, err := tree.Capture(ctx)
	check(err)
	snapshot, err := f.Vault.Snapshot(ctx, r.Base, capture.Tree, "Work\n")
	check(err)
	if snapshot.Empty() {
		return work.Evidence{Verdict: work.NoChanges}
	}
	r.Commit, r.Ignored = snapshot.Commit, capture.Ignored
	evidence, err := f.VerifyIn(ctx, r, tree)
	check(err)
	return evidence
}

func (f *fixture) shell(dir, script string) ([]byte, error) {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(f.user.Env(), "PATH="+repo.Path(), "NOTES="+f.notes)
	return cmd.CombinedOutput()
}

// project's program is src/main, which reads src/lib and the installed dependencies.
var project = files{
	".gitignore": "cache/\n*.env\n", "answer": "old\n",
	"src/main": ". \"$(dirname \"$0\")/lib\"\n", "src/lib": "true\n", "manifest": "one\n", "lock": "one\n",
}

const (
	build   = "mkdir -p cache/dist && cp src/* cache/dist/"
	install = "mkdir -p cache && cp manifest cache/installed"
)

func TestGreenHoldsOnlyIfItDoesInAFreshCheckout(t *testing.T) {
	const (
		runBuilt = "sh cache/dist/main"
		once     = "echo >> $NOTES; [ $(wc -l < $NOTES) != 3 ]"
	)
	for name, c := range map[string]struct {
		earlier            files
		setup, agent, gate string
		verdict            work.Verdict
		warnings           string
	}{
		"a stale copy of a renamed file": {nil, "", "mv src/lib src/util", build + " && " + runBuilt, work.Red, ""},
		"what setup built from the base": {nil, build, "echo false > src/lib", runBuilt, work.Red, ""},
		"an ignored file that it needs": {
			nil, "", "touch b; mkdir cache; touch cache/env", "test -e cache/env", work.Red, "base-red ignored-files",
		},
		"a stale install": {
			nil, install, "echo two >> manifest", "cmp manifest cache/installed", work.Green, "base-green flaky",
		},
		"a gate that fails once by chance": {nil, "", "touch b", once, work.Green, "base-green flaky"},
		"an earlier step's install": {
			files{"cache/modules/check": "true\n"}, "", "touch b", "sh cache/modules/check", work.Green, "base-green in-place",
		},
		"the same, under a gate that prints nothing": {
			files{"cache/modules/x": ""}, "", "touch b", "test -e cache/modules/x && test -e b", work.Green,
			"base-red in-place",
		},
		"which excuses nothing else": {
			files{"cache/modules/x": ""}, "", "touch b a.env", "test -e a.env", work.Red, "base-red ignored-files",
		},
		"conflict markers": {
			nil, "", `printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n' > notes`, "true", work.Green,
			"base-green conflict-markers",
		},
		"stray files": {nil, "", "cp answer answer.orig", "true", work.Green, "base-green stray-files"},
		"a link into the workspace": {
			nil, "", `ln -s "$PWD/answer" link`, "true", work.Green, "base-green stray-files in-place",
		},
		"its path in the source": {
			nil, "", `touch a.env; echo ". $PWD/a.env" > src/lib`, "sh src/main", work.Green, "base-green in-place",
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "an ignored file that it needs", "a gate that fails once by chance",
				"an earlier step's install", "conflict markers", "a link into the workspace")
			t.Parallel()
			f := buildFixture(t, true, project, nil)
			f.user.Write(c.earlier)
			f.Setup = c.setup
			if e := f.agentRuns(t, c.agent, c.gate); e.Verdict != c.verdict || warnings(e) != c.warnings {
				t.Errorf("%+v, want %s with %q", e, c.verdict, c.warnings)
			}
		})
	}
}

func TestWhatRealTestsProve(t *testing.T) {
	const runAll = `for t in tests/*; do [ $t = tests/answer_test.sh ] || sh $t; done`
	for agent, want := range map[string]work.ProofKind{
		"touch b; echo 'test -e b' > tests/b_test.sh": work.Proved,
		"touch b; echo true > tests/b_test.sh":        work.Unproved,
		"touch b":                                     work.Untested,
		"echo true > tests/b_test.sh":                 work.TestsOnly,
	} {
		t.Run(string(want), func(t *testing.T) {
			f := newFixture(t, false, nil)
			f.work.Task.Policy.Prove = true
			if e := f.agentRuns(t, agent, runAll); e.Proof.Kind != want {
				t.Errorf("%+v", e)
			}
		})
	}
}

// Whatever an agent does inside its checkout, a green with no doubt about it holds in a clone that is not Salvage's.
func TestAPlainGreenHoldsInAnIndependentClone(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	acts := []string{
		"echo '# note' >> src/main", "echo false > src/lib", "mv src/lib src/util || true", "rm -f src/lib",
		"echo two >> manifest", "cp manifest lock", install, build, "mkdir -p cache/dist; echo true > cache/dist/lib",
		"echo true > cache/lib || true; ln -sf ../cache/lib src/lib", `echo true > .git/lib; ln -sf "$PWD/.git/lib" src/lib`,
		"echo true > src/extra; echo src/extra >> .gitignore; echo '. src/extra' > src/lib",
		"echo true > hidden; echo hidden >> .git/info/exclude; echo '. ./hidden' > src/lib",
		"mkdir empty || true; echo 'test -d empty' > src/lib", "git config app.mode on; echo 'git config app.mode' > src/lib",
		"echo 'lock export-ignore' > .gitattributes", "git update-index --assume-unchanged src/lib || true",
		"git add -A; git -c user.name=A -c user.email=a@localhost commit -qm x --allow-empty",
	}
	setups := []string{"", install, build, "cp manifest lock", install + "; " + build}
	gates := []string{
		"sh src/main", build + " && sh cache/dist/main", "cmp manifest lock",
		"[ ! -e cache/installed ] || cmp manifest cache/installed", "[ ! -e cache/dist ] || sh cache/dist/main",
	}
	seen := map[work.Verdict]int{}
	rapid.Check(t, func(rt *rapid.T) {
		f := buildFixture(t, rapid.Bool().Draw(rt, "in place"), project, nil)
		f.Setup = rapid.SampledFrom(setups).Draw(rt, "setup")
		script := strings.Join(rapid.SliceOfN(rapid.SampledFrom(acts), 1, 3).Draw(rt, "agent"), "\n")
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(gates), 1, 2, rapid.ID).Draw(rt, "gates")
		e := f.agentRuns(rt, script, chosen...)
		if work.WarnInPlace.In(e.Warnings) || work.WarnFlaky.In(e.Warnings) {
			return
		}
		seen[e.Verdict]++
		if e.Verdict != work.Green {
			return
		}
		// A reviewer's machine has neither the workspace nor anything that a link to it could reach.
		bundle, clone := filepath.Join(f.user.Home, "work.bundle"), filepath.Join(f.user.Home, "clone")
		must(t, f.Vault.Bundle(t.Context(), bundle, f.work.Base, map[string]string{"refs/heads/draft": e.Commit}))
		out, err := f.shell(f.user.Home, "git clone -q "+f.user.Dir+" clone; rm -rf "+f.user.Dir+" "+f.state+
			"; cd clone; git fetch -q "+bundle+" draft; git checkout -q "+e.Commit+"\n"+f.Setup)
		for _, gate := range chosen {
			if err == nil {
				out, err = f.shell(clone, gate)
			}
		}
		if err != nil {
			rt.Fatalf("green with the warnings %q, but in a clone: %v\n%s", warnings(e), err, out)
		}
	})
	if (seen[work.Green] == 0 || seen[work.Red] == 0) && !t.Failed() {
		t.Errorf("the verdicts were only %v", seen)
	}
}
