package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// formatOne is the journal of a run that stalled, was repaired in vain and was rewound. It must never be changed:
// every later release has to read it.
const formatOne = "testdata/format-1.jsonl"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fileWith(t *testing.T, text []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func appendTo(t *testing.T, path string, entries ...Entry) {
	t.Helper()
	for _, entry := range entries {
		if err := Append(path, entry); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFormatOneStillReplays(t *testing.T) {
	task := must(Replay(formatOne))[0]
	r := render.Narrate(policy.Report(task.State), task.Target)
	want := work.TaskResult{
		Task: "fix", Outcome: work.Salvaged, Ending: work.Stalled, Verdict: work.Green, Attempts: 1, Repairs: 1,
		SHA: "29aea35d906532f78aa6b7cefd5ac64963bc222a", Branch: "salvage/fix", Rewound: true,
		PullRequest: "https://github.example/acme/widgets/pull/1",
		Reason:      "The agent stalled (no progress for 3s), and every gate passed on an earlier checkpoint of its work.",
		Preserved: []string{
			"refs/salvage/fix/1002-1-1-checkpoint-1", "refs/salvage/fix/1002-1-1", "refs/salvage/fix/1002-1-1-repair-1",
		},
		Warnings: []work.Warning{
			{Kind: work.WarnBaseRed, Detail: "already red before the agent started: grep -qx ok a"},
		},
		Proof: work.ProofUnknown, ProvedBy: []string{}, SideWork: []work.SideWork{},
		Tree:          "71d9837c3d9b59bfc642c2d453bb0791c18aa3a5",
		Interruptions: []work.Interruption{{Ending: work.Stalled, Reason: "The agent stalled (no progress for 3s)."}},
		LeftOut:       []work.LeftOut{}, Problems: []work.Problem{}, Base: task.State.Base, Gates: r.Result().Gates,
	}
	if diff := cmp.Diff(want, r.Result()); diff != "" || task.State.Phase != policy.Announced {
		t.Errorf("in phase %d:\n%s", task.State.Phase, diff)
	}
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(formatOne))))
	for decoder.DisallowUnknownFields(); decoder.More(); {
		if err := decoder.Decode(new(Entry)); err != nil {
			t.Fatalf("a field was renamed or dropped: %v", err)
		}
	}
}

func TestWhatIsAppendedIsReplayed(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "journal.jsonl"), time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC)
	var want []Task
	for _, name := range []string{"first", "second\n\"quoted\""} {
		begin := Begin{policy.TaskInput{Task: work.Task{Name: name}, Base: "base", Start: "base"}, work.Target{Run: "1"}}
		state := policy.Begin(begin.TaskInput, now)
		action := policy.Next(state)
		event := policy.Event{Kind: policy.Restored, Action: action, Time: now}
		appendTo(t, path, Entry{Time: now, Task: name, Begin: &begin}, Entry{Task: name, Decision: &action},
			Entry{Task: name, Event: &event})
		want = append(want, Task{State: policy.Apply(state, event), Target: begin.Target})
	}
	if diff := cmp.Diff(want, must(Replay(path)), cmpopts.IgnoreFields(Task{}, "Events")); diff != "" {
		t.Error(diff)
	}
}

func TestAJournalCutAnywhereReplaysUpToTheCutAndCanGoOn(t *testing.T) {
	text := must(os.ReadFile(formatOne))
	for cut := bytes.IndexByte(text, '\n') + 1; cut < len(text); cut += 97 {
		whole := text[:bytes.LastIndexByte(text[:cut+1], '\n')]
		path, events := fileWith(t, text[:cut]), bytes.Count(whole, []byte(`"event":`))
		appendTo(t, path, Entry{Task: "fix", Event: &policy.Event{Kind: policy.Cancelled, Number: events}})
		if got := must(Replay(path))[0].State.Events; got != events+1 {
			t.Fatalf("cut at %d, it replays %d events, want %d", cut, got, events+1)
		}
	}
}

func TestNothingIsReplayedPastAMissingEvent(t *testing.T) {
	text := bytes.Replace(must(os.ReadFile(formatOne)), []byte(`"kind":"captured"`), []byte(`"kind":"capt`), 1)
	if next := policy.Next(must(Replay(fileWith(t, text)))[0].State); next.Kind != policy.Capture {
		t.Errorf("the next action is %s", next.Kind)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	for _, line := range []string{`{"format":2,"task":"fix"}`, `{"event":["of another shape"],"format":2}`} {
		if _, err := Replay(fileWith(t, []byte(line))); err == nil || !strings.Contains(err.Error(), "upgrade Salvage") {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
