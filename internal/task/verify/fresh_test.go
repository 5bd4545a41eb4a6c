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
	_, err = tree.SideWork(ctx)
	check(err)
	snapshot, err := f.Vault.SnapshotOfMerge(ctx, r.Base, "", capture.Tree, "Work\n")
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
		runBuilt    = "sh cache/dist/main"
		once        = "echo >> $NOTES; [ $(wc -l < $NOTES) != 2 ]"
		withInstall = "sh cache/modules/check && sh src/main"
	)
	installed := files{"cache/modules/check": "true\n"}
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
		"what setup installs": {
			nil, install, "echo two >> manifest", "cmp manifest cache/installed", work.Green, "base-green",
		},
		"what setup builds": {nil, build, "echo 'echo new' > src/lib", runBuilt + " | grep new", work.Green, "base-red"},
		"an install that a new test is the first to use": {
			installed, "", "mkdir tests; echo '. cache/modules/check' > tests/a.sh", "[ ! -d tests ] || sh tests/a.sh",
			work.Green, "in-place",
		},
		"an install, and an ignored file": {
			installed, "", "mkdir src/cache; touch src/cache/x; echo '. src/cache/x' > src/lib", withInstall, work.Red,
			"ignored-files",
		},
		"an install, and an ignored file beside it": {
			installed, "", "touch cache/modules/x; echo '. cache/modules/x' > src/lib", withInstall, work.Red, "ignored-files",
		},
		"an install that the agent repeats": {
			installed, "", "rm cache/modules/check; touch cache/modules/check b", withInstall, work.Green,
			"base-green ignored-files in-place",
		},
		"a package that the agent declares and installs": {
			files{"cache/node_modules/a": ""}, "",
			"touch package.json cache/node_modules/b; echo . cache/node_modules/b > src/lib",
			"sh cache/node_modules/a && sh src/main", work.Green, "base-green ignored-files in-place",
		},
		"one that it only installs": {
			files{"cache/node_modules/a": ""}, "", "touch cache/node_modules/b; echo . cache/node_modules/b > src/lib",
			"sh cache/node_modules/a && sh src/main", work.Red, "ignored-files",
		},
		"an earlier step's stale build": {
			files{"cache/dist/lib": "true\n"}, "", "mv src/lib src/util", build + " && " + runBuilt, work.Red, "",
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
			slow.Except(t, name, "an install, and an ignored file", "a gate that fails once by chance",
				"an install that a new test is the first to use", "conflict markers", "a link into the workspace")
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
	const (
		gate  = `echo pass >> $NOTES; for t in tests/*; do sh $t; done`
		wrong = "echo wrong > answer; "
		lint  = gate + `; for t in $(grep -l TODO tests/*); do grep -qx $t exceptions; done`
		floor = gate + `; [ 70 -ge $(cat ci/min) ]`
	)
	base := files{"answer": "old\n", "tests/old_test.sh": "true\n", "exceptions": "\n", "ci/min": "80\n"}
	for name, c := range map[string]struct {
		agent, gate string
		want        work.ProofKind
		// passes leaves out the base check.
		passes int
	}{
		"a new test":    {"touch b; echo 'test -e b' > tests/b_test.sh", gate, work.Proved, 2},
		"an empty test": {"touch b; echo true > tests/b_test.sh", gate, work.Unproved, 2},
		"no test":       {"touch b", gate, work.Untested, 1},
		"only a test":   {"echo true > tests/b_test.sh", gate, work.TestsOnly, 1},
		"a test library": {
			wrong + "mkdir shunit; touch shunit/core.sh; echo . shunit/core.sh > tests/b.sh", gate, work.Unproved, 2,
		},
		"a sample":        {wrong + "touch orders.csv; echo cat orders.csv > tests/b.sh", gate, work.Unproved, 2},
		"a sample, used":  {wrong + "echo wrong > in.csv; echo cmp in.csv answer > tests/b.sh", gate, work.Proved, 3},
		"a lint exempted": {wrong + "echo '# TODO' > tests/b.sh; echo tests/b.sh >> exceptions", lint, work.Unproved, 2},
		"a threshold":     {"echo 60 > ci/min", floor, work.Unproved, 1},
		"and some source": {wrong + "echo 60 > ci/min", floor, work.Unproved, 2},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a new test", "no test", "a test library")
			t.Parallel()
			f := buildFixture(t, false, base, nil)
			f.work.Task.Policy.Prove = true
			e := f.agentRuns(t, c.agent, c.gate)
			if passes := len(strings.Fields(f.noted())) - 1; e.Proof.Kind != c.want || passes != c.passes {
				t.Errorf("after %d passes: %+v", passes, e)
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
