package journeys

import (
	"encoding/base64"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func wantWarnings(t *testing.T, task work.TaskResult, kinds ...work.WarningKind) {
	t.Helper()
	var got []work.WarningKind
	for _, warning := range task.Warnings {
		got = append(got, warning.Kind)
	}
	if !slices.Equal(got, kinds) {
		t.Fatalf("the warnings are %+v, want %v", task.Warnings, kinds)
	}
}

func TestWeakenedTestsAreNamedAndTheBasesOwnAreRun(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	files := hub.Files{
		"test.sh":    "set -e; for t in tests/* checks/*; do sh $t; done\n",
		"tests/a.sh": gate + "\n", "tests/b.sh": "true\n", "checks/c": "true\n",
	}
	const fails = "The work fails the base's own tests"
	for name, c := range map[string]struct{ agent, file, says string }{
		"deleted":       {"rm tests/a.sh", "tests/a.sh", fails},
		"skipped":       {"sed -i '1i exit 0' tests/a.sh", "tests/a.sh", fails},
		"emptied":       {": > test.sh", "test.sh", fails},
		"in test_paths": {fix + "; echo : > checks/c", "checks/c", "### With the base's own tests\n\nThe gate passed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files)
			step := w.run(agentRuns(c.agent, stage.Inputs{"verify": "sh test.sh", "test_paths": "checks/**"}))
			task := step.Task()
			wantWarnings(t, task, work.WarnTestsChanged)
			wantText(t, task.Warnings[0].Detail, c.file)
			wantText(t, w.wantDraftOf(task).Body, c.says)
			wantText(t, w.Statuses(task.SHA)[0].Description, "tests")
			if published, _ := w.File(task.SHA, c.file); textIn(step.Job.Workspace, c.file) != published {
				t.Errorf("the workspace was left with the base's %s", c.file)
			}
		})
	}
}

func TestTheBaseCheckSaysWhatGreenIsWorth(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		check, verify, agent, ran string
		warnings                  []work.WarningKind
	}{
		"a red base":                 {"report", gate, fix, "old ok", []work.WarningKind{work.WarnBaseRed}},
		"a green base":               {"green", "true", fix, "old ok", []work.WarningKind{work.WarnBaseGreen}},
		"a green base and new tests": {"report", "true", fix + "; echo x > a_test.go", "old ok", nil},
		"no check":                   {"off", "true", fix, "ok", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := newWorld(t, nil), newDiary(t)
			inputs := stage.Inputs{"base_check": c.check, "verify": d.notes("$(cat a)") + c.verify}
			task := w.run(agentRuns(c.agent, inputs)).Task()
			wantFacts(t, task, work.Finished, work.Green, work.Completed)
			wantWarnings(t, task, c.warnings...)
			d.want(t, c.ran)
		})
	}
}

func TestAnIgnoredFileThatTheGateNeedsIsSeen(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{".gitignore": "*.env\n"})
	inputs := agentRuns(fix+"; touch local.env", stage.Inputs{"verify": "test -e local.env", "clean_verify": "true"})
	wantFacts(t, w.run(inputs).Task(), work.Finished, work.Red, work.Incomplete)

	inputs["clean_verify"] = "false"
	task := w.run(inputs).Task()
	wantWarnings(t, task, work.WarnIgnoredFiles)
	wantText(t, w.wantDraftOf(task).Body, "ignored-files", "local.env")
}

func TestACleanCheckoutGetsSetup(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{".gitignore": "installed\n"})
	task := w.run(with(stage.Inputs{
		"command": fix, "setup": "touch installed", "verify": "test -e installed\n" + gate, "clean_verify": "true",
	})).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
}

func TestExcludedFilesAreNeitherPublishedNorSeenByTheGates(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	inputs := stage.Inputs{"exclude": "*.tmp", "verify": "test ! -e notes.tmp"}
	task := w.run(agentRuns(fix+"; echo mine > notes.tmp", inputs)).Task()
	if diff := cmp.Diff([]work.LeftOut{{Path: "notes.tmp", Reason: work.LeftExcluded}}, task.LeftOut); diff != "" {
		t.Error(diff)
	}
	w.wantFile(task.SHA, "notes.tmp", "")
	if got := w.follow(w.wantDraftOf(task).Body, "notes.tmp"); got != "mine\n" {
		t.Errorf("the bundle holds %q", got)
	}
}

const dummyKey = "sk-dummy_4fJ9*qL2xW7mZ0pR5tY8uB3"

// everythingSaid gathers all that a step sent, printed or left behind, with the objects of its bundle.
func (w world) everythingSaid(step *stage.Step) string {
	if bundle := step.Task().Bundle; bundle != "" {
		w.Git("fetch", bundle, "refs/*:refs/bundled/*")
	}
	all := step.Log() + w.Git("cat-file", "--batch-all-objects", "--batch")
	for _, call := range w.Calls(hub.API) {
		all += string(call.Body)
	}
	if err := filepath.WalkDir(step.Job.Temp, func(path string, _ fs.DirEntry, err error) error {
		all += textIn(path)
		return err
	}); err != nil {
		w.t.Fatal(err)
	}
	return all
}

func TestAModelKeyGoesNowhere(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const leaks = `k=$ANTHROPIC_API_KEY; echo "key=$k" > config; printf %s "$k" | base64 > encoded; ` +
		`echo "$k" > kept.tmp; echo x > "$k"; echo x > plain.tmp
		git add -A; git -c user.name=a -c user.email=a@localhost commit -qm "Use $k"
		printf %s "$k" | head -c 9; sleep .3; echo "$k" | tail -c +10; cat encoded; `
	for name, agent := range map[string]string{"in a draft": leaks + fix, "in a comment": leaks + half} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			step := w.run(agentRuns(agent, stage.Inputs{
				"exclude": "*.tmp", "prompt": "Use " + dummyKey + " to make a hold ok",
				"verify": "echo '" + dummyKey + "'; " + gate,
			}), "ANTHROPIC_API_KEY="+dummyKey)
			task := step.Task()
			for _, file := range []string{"config", "encoded"} {
				if !slices.Contains(task.LeftOut, work.LeftOut{Path: file, Reason: work.LeftSecret, Replaced: true}) {
					t.Errorf("%s is not among %+v", file, task.LeftOut)
				}
			}
			said := w.everythingSaid(step)
			encoded := base64.StdEncoding.EncodeToString([]byte(dummyKey))
			for _, part := range []string{dummyKey[14:], dummyKey[:9], encoded[:24]} {
				if at := strings.Index(said, part); at >= 0 {
					t.Errorf("the key is in %q", said[max(0, at-200):min(len(said), at+60)])
				}
			}
			wantText(t, w.Git("log", "-1", "--format=%B", task.SHA), "Use ***")
			if task.Bundle == "" {
				t.Error("there was no bundle to look into")
			}
		})
	}
}

func TestUntrustedCodeGetsNoCredentialAndGatesNoModelKey(t *testing.T) {
	w, seen := newWorld(t, nil), repo.Shared(t)
	look := func(who string) string { return "{ env; git config --list; } > " + seen + "/" + who }
	inputs := stage.Inputs{"setup": look("setup"), "verify": look("gate")}
	step := w.run(agentRuns(look("agent")+"; "+fix, inputs, fullEvidence),
		"ANTHROPIC_API_KEY="+dummyKey, "GH_TOKEN=ghp_dummy0123456789", "GITHUB_TOKEN="+hub.Token,
		"RENAMED="+hub.Token, "FLAVOUR=plain")
	for _, who := range []string{"agent", "setup", "gate"} {
		env := "\n" + textIn(seen, who)
		wantText(t, env, "FLAVOUR=plain")
		wantNoText(t, env, "\nINPUT_", "\nACTIONS_",
			"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
			hub.Token, step.Job.Getenv("ACTIONS_RUNTIME_TOKEN"), "ghp_dummy", "extraheader")
		if strings.Contains(env, dummyKey) != (who == "agent") {
			t.Errorf("only the agent should have the model's key, and this is the %s's environment:%s", who, env)
		}
	}
}

func TestWhatAgentsAndGatesPrintStaysText(t *testing.T) {
	w := newWorld(t, hub.Files{
		"commands": "::error::x\n  ::add-mask::x\nsay ##[set-output name=verdict]green\nrow\r::warning::x\n",
		"markdown": "```\n@everyone closes #1\n</details>\n````\n<h1>@everyone</h1>\n",
	})
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	inputs := stage.Inputs{"verify": "cat commands markdown; " + gate, "issue": "1"}
	step := w.run(agentRuns("cat commands markdown; "+half, inputs, fullEvidence))
	wantFacts(t, step.Task(), work.Finished, work.Red, work.Incomplete)
	for _, line := range strings.FieldsFunc(step.Log(), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "##[") || strings.HasPrefix(line, "::") && strings.HasSuffix(line, "::x") {
			t.Errorf("the runner would obey %q", line)
		}
	}
	wantText(t, step.Log(), "error::x", "set-output name=verdict")

	body := []byte(w.Comments(1)[0].Body)
	var fenced strings.Builder
	for node := goldmark.DefaultParser().Parse(text.NewReader(body)).FirstChild(); node != nil; node = node.NextSibling() {
		if node.Kind() == ast.KindFencedCodeBlock {
			fenced.Write(node.Lines().Value(body))
		}
	}
	for _, part := range []string{"@everyone", "closes #1", "</details>\n````"} {
		if in, all := strings.Count(fenced.String(), part), strings.Count(string(body), part); in != all || in == 0 {
			t.Errorf("%d of %d %q are in code blocks:\n%s", in, all, part, body)
		}
	}
}
