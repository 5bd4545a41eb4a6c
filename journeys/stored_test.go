package journeys

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// stored is the path of something that the first release stored.
func stored(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", "ef1d2af", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

const (
	storedGate = "! ls broken-* 2>/dev/null"
	// laterRun comes after every stored run.
	laterRun = "GITHUB_RUN_ID=2000"
)

// storedWorld starts a parallel test with the repository, the drafts and the issues that the first release left.
func storedWorld(t *testing.T) world {
	t.Helper()
	t.Parallel()
	w := world{hub.New(t), t}
	w.Git("fetch", "-q", stored(t, "repository.bundle"), "refs/*:refs/*")
	// The records know these by their numbers.
	for _, task := range []string{"completed", "discarded", "red", "rewound", "salvaged", "spent"} {
		if task == "red" || task == "spent" {
			w.AddIssue(hub.Issue{Title: "Incomplete task: " + task, Author: hub.Bot})
			continue
		}
		w.AddPull(hub.Pull{Head: work.BranchPrefix + task, Author: hub.Bot, Draft: true, Closed: task == "discarded"}, nil)
	}
	return w
}

func TestStoredRecordsStillSayWhatIsDue(t *testing.T) {
	w := storedWorld(t)
	w.Merge(5)
	step := w.run(stage.Inputs{"mode": "list", "tasks": "*/*.md"}, laterRun)
	wantCode(t, step.Process, work.ExitOK)
	wantText(t, step.Job.Summary(), "due      red\ndue      killed\n", "2 due, 6 skipped",
		"completed: Its draft 1 is open", "rewound: Its draft 4 is open", "salvaged: Its draft 5 was merged",
		"spent: It has used max_runs (1)", "unchanged: The agent found nothing", "discarded: It was discarded")
	wantNoText(t, step.Log(), "Passing over")
}

func TestStoredWorkIsStillReported(t *testing.T) {
	slow.Test(t)
	w := storedWorld(t)
	step := w.run(stage.Inputs{"mode": "report", "verify": storedGate}, laterRun)
	wantCode(t, step.Process, work.ExitIncomplete)
	var got []string
	for _, r := range step.Result().Tasks {
		facts := fmt.Sprintf("%s %s %s rewound=%t", r.Outcome, r.Ending, r.Verdict, r.Rewound)
		got = append(got, fmt.Sprintf("%s %.7s %s", r.Task, r.SHA, facts))
	}
	want := []string{
		"completed f30ae29 completed finished green rewound=false",
		"killed 0049cb5 incomplete cancelled green rewound=false",
		"red 686f475 incomplete finished red rewound=false",
		"rewound d71b223 salvaged finished green rewound=true",
		"salvaged 03cad8d salvaged failed green rewound=false",
		"spent 4d528df incomplete finished red rewound=false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	wantText(t, step.Job.Summary(), "git fetch origin refs/salvage/killed/1003-1-1")
}

func TestStoredWorkIsStillResumed(t *testing.T) {
	w := storedWorld(t)
	w.Commit(hub.DefaultBranch, hub.Files{"b": "moved on\n"})
	agent := "cat > told; rm -f broken-*"
	result := w.run(stage.Inputs{"tasks": "*/*.md", "verify": storedGate, "command": agent}, laterRun).Result()
	for name, lastVerdict := range map[string]string{"red": "exited with code 1:\n\nbroken-red", "killed": "cancelled"} {
		task := taskNamed(t, result, name)
		wantFacts(t, task, work.Finished, work.Green, work.Completed)
		w.wantFile(task.SHA, name+".txt", "kept\n")
		w.wantFile(task.SHA, "b", "moved on\n")
		told, _ := w.File(task.SHA, "told")
		wantText(t, told, lastVerdict)
	}
	if len(w.Issues()) != 2 || !w.Issue(3).Closed {
		t.Errorf("want the red task's own issue closed and no new one, got %+v", w.Issues())
	}
}

func TestAStoredBundleStillFetches(t *testing.T) {
	w := storedWorld(t)
	w.Git("fetch", "-q", stored(t, "fix.bundle"), "refs/*:refs/*")
	task := stage.ParseResult(t, []byte(textIn(stored(t, "result.json")))).Tasks[0]
	w.wantFile(task.SHA, "a", "ok\n")
	w.wantFile("refs/salvage/fix/1009-1-1-left-out", "out.bin", "built\n")
}

func TestAResultStillHasEveryStoredKey(t *testing.T) {
	w := storedWorld(t)
	w.RefusePushes()
	inputs := agentRuns(fix+"; echo built > out.bin", stage.Inputs{"exclude": "*.bin", "base_check": "report"})
	step := w.run(inputs, laterRun)
	now := typesIn(t, step.Job.Outputs()["result"])
	for key, was := range typesIn(t, stored(t, "result.json")) {
		if now[key] != was {
			t.Errorf("%s was %s, and is %q", key, was, now[key])
		}
	}
}

// typesIn gives the type of each value in a JSON file, by its path.
func typesIn(t *testing.T, file string) map[string]string {
	t.Helper()
	var document any
	if err := json.Unmarshal([]byte(textIn(file)), &document); err != nil {
		t.Fatal(err)
	}
	types := map[string]string{}
	var note func(path string, value any)
	note = func(path string, value any) {
		types[path] = fmt.Sprintf("%T", value)
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				note(path+"."+key, item)
			}
		case []any:
			for _, item := range value {
				note(path+"[]", item)
			}
		}
	}
	note("", document)
	return types
}

func TestStoredJournalsThatAKillCutShortStillReplay(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(stored(t, "journals/*.jsonl"))
	if len(files) == 0 {
		t.Fatal("there are no journals")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var want work.TaskResult
			if err := json.Unmarshal([]byte(textIn(strings.TrimSuffix(file, "jsonl")+"result.json")), &want); err != nil {
				t.Fatal(err)
			}
			tasks, err := journal.Replay(file)
			if err != nil || len(tasks) != 1 {
				t.Fatalf("got %d tasks and %v", len(tasks), err)
			}
			// The reason is prose, which a release may reword. Those runs tried no proof, and named no tree.
			got := policy.Report(tasks[0].State).Result()
			want.Proof = work.ProofUnknown
			diff := cmp.Diff(want, got, cmpopts.IgnoreFields(want, "Reason", "Tree"), cmpopts.EquateEmpty())
			if diff != "" {
				t.Error(diff)
			}
		})
	}
}
