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
	"salvage/internal/testkit/stored"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// formatOne is the journal of a run that stalled, was repaired in vain and was rewound. It must never be changed:
// every later release has to read it.
const formatOne = "testdata/format-1.jsonl"

// formatTwo is that of a run which left side work, crashed, was resumed and was repaired. It too must never be changed.
const formatTwo = "testdata/format-2.jsonl"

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
		Requirements: []work.Requirement{}, Findings: []work.Finding{},
		Tree:          "71d9837c3d9b59bfc642c2d453bb0791c18aa3a5",
		Interruptions: []work.Interruption{{Ending: work.Stalled, Reason: "The agent stalled (no progress for 3s)."}},
		LeftOut:       []work.LeftOut{}, Problems: []work.Problem{}, Base: task.State.Base, Gates: r.Result().Gates,
	}
	if diff := cmp.Diff(want, r.Result()); diff != "" || task.State.Phase != policy.Announced {
		t.Errorf("in phase %d:\n%s", task.State.Phase, diff)
	}
}

func TestEveryFieldOfEveryStoredJournalIsRead(t *testing.T) {
	files := append(must(filepath.Glob("../../../journeys/testdata/*/journals/*.jsonl")), formatOne, formatTwo)
	if len(files) < 17 {
		t.Fatalf("the journals are %v", files)
	}
	for _, file := range files {
		for line := range bytes.Lines(must(os.ReadFile(file))) {
			var entry Entry
			if err := json.Unmarshal(upgrade(line), &entry); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			stored.WantWhole(t, upgrade(line), entry)
		}
	}
}

func TestFormatOneIsUpgraded(t *testing.T) {
	const words = `"safe":true,"kind":"settle","candidate":3`
	quoted := string(must(json.Marshal(words)))
	policyOf := func(s work.Switch) *Begin {
		return &Begin{TaskInput: policy.TaskInput{Task: work.Task{Policy: work.Policy{CleanVerify: s}}}}
	}
	for old, want := range map[string]Entry{
		`"begin":{"brief":{"task":{"policy":{"clean_verify":true}}}}`:                        {Begin: policyOf(work.On)},
		`"begin":{"brief":{"task":{"policy":{"clean_verify":false}}}}`:                       {Begin: policyOf(work.Off)},
		`"begin":{"brief":{"task":{"policy":{"clean_verify":false,"second_opinion":true}}}}`: {Begin: policyOf(work.Auto)},
		`"begin":{"brief":{"recheck":{"whole":true}},"target":{"lower":{"task":"low"},"obstacle":"a rule","heard":7}}`: {
			Begin: &Begin{
				TaskInput: policy.TaskInput{Recheck: &policy.Recheck{Complete: true}},
				Target: work.Target{
					Parent: work.ParentDraft{Task: "low"}, PublishBlocker: "a rule", LastCommentID: new(int64(7)),
				},
			},
		},
		`"decision":{"kind":"settle","candidate":9,"hindrance":"no-time"}`: {
			Decision: &policy.Action{Kind: policy.Decide, Candidate: 10, Stop: policy.NoTime},
		},
		`"event":{"kind":"concluded","action":{"kind":"conclude","candidate":-1},"safe":true,"stashes_unread":true}`: {
			Event: &policy.Event{
				Kind: policy.WasAnnounced, Action: policy.Action{Kind: policy.Announce}, Saved: true, SidesUnread: true,
			},
		},
		`"event":{"run":{"said":` + quoted + `,"declared":"done"},"declared":true}`: {
			Event: &policy.Event{Run: &work.AgentRun{FinalMessage: words, Declared: work.DeclaredDone}, Done: true},
		},
	} {
		var got Entry
		err := json.Unmarshal(upgrade([]byte(`{"format":1,`+old+`}`)), &got)
		want.Format = 1
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", old, err, diff)
		}
	}
}

func TestFormatTwoStillReplays(t *testing.T) {
	got := policy.Report(must(Replay(formatTwo))[0].State)
	if got.Outcome != work.Completed || got.Resumes != 1 || got.Repairs != 1 || len(got.Preserved) != 4 {
		t.Errorf("got %+v", got.Result())
	}
}

func TestWhatIsAppendedIsReplayed(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "journal.jsonl"), time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC)
	var want []Task
	for _, name := range []string{"first", "second\n\"quoted\""} {
		input := policy.TaskInput{Task: work.Task{Name: name}, Base: "base", Start: "base"}
		begin := Begin{TaskInput: input, Target: work.Target{Run: "1"}}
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
	for _, line := range []string{`{"format":3,"task":"fix"}`, `{"event":["of another shape"],"format":3}`} {
		if _, err := Replay(fileWith(t, []byte(line))); err == nil || !strings.Contains(err.Error(), "upgrade Salvage") {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
