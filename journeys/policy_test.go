package journeys

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/task/journal"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	declareDone = `touch "$SALVAGE_DONE_FILE"`
	crash       = "exit 1"
)

// diary is a file in which agents and gates note that they ran.
type diary string

func newDiary(t *testing.T) diary { return diary(filepath.Join(repo.Shared(t), "diary")) }

// notes is a shell line, ready for another, that adds a word.
func (d diary) notes(word string) string { return "echo " + word + " >> " + string(d) + "; " }

func (d diary) want(t *testing.T, words string) {
	t.Helper()
	if got := strings.Join(strings.Fields(textIn(string(d))), " "); got != words {
		t.Errorf("what ran is %q, want %q", got, words)
	}
}

// checkpoints lets an agent wait for Salvage's checkpoints. Agents cannot read the journal, so the test tells them.
type checkpoints struct {
	t   *testing.T
	dir string
}

func newCheckpoints(t *testing.T) checkpoints { return checkpoints{t, repo.Shared(t)} }

// after is a shell line that makes a change and waits until it is the nth checkpoint. The change is made in one move.
func (c checkpoints) after(n int, file, content string) string {
	return fmt.Sprintf("{ %s; } > .git/next; mv .git/next %s; until [ -e %s/%d ]; do sleep .05; done; ",
		content, file, c.dir, n)
}

// run runs the action, and tells the agent of each checkpoint.
func (c checkpoints) run(w world, count int, inputs stage.Inputs) *stage.Step {
	inputs["checkpoint_interval"] = "100ms"
	step := stage.StartStep(c.t, w.nightly(), inputs)
	for n := 1; n <= count; n++ {
		repo.Eventually(c.t, "a checkpoint", func() bool {
			return strings.Count(journalOf(step), `"kind":"checkpointed"`) >= n
		})
		touch(c.t, c.dir, fmt.Sprint(n))
	}
	step.Wait()
	return step
}

// journalOf reads a step's journal, which may still be growing.
func journalOf(step *stage.Step) string {
	files, _ := filepath.Glob(filepath.Join(step.Job.Temp, "salvage-*", "journal.jsonl"))
	if len(files) == 0 {
		return ""
	}
	return textIn(files[0])
}

func TestEachPolicyAgainstGreenRedAndUndeclaredWork(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const setStatus = `sed -i 's/^status:.*/status: in-review/' tasks/fix.md`
	for _, c := range []struct {
		policy, work, agent, ran string
		verdict                  work.Verdict
	}{
		{"salvage", "green", fix, "code-1 gate", work.Green},
		{"salvage", "red", half, "code-1 gate repair-1 gate", work.Red},
		{"salvage-if-done", "green with the file", fix + "; " + declareDone, "code-1 gate", work.Green},
		{"salvage-if-done", "green with the status", fix + "; " + setStatus, "code-1 gate", work.Green},
		{"salvage-if-done", "red", half + "; " + declareDone, "code-1 gate code-2 gate", work.Red},
		{"salvage-if-done", "undeclared", fix, "code-1 code-2", work.Unverified},
		{"retry", "green", fix + "; " + declareDone, "code-1 code-2", work.Unverified},
		{"retry", "red", half, "code-1 code-2", work.Unverified},
		{
			"retry", "finished at the second attempt", "grep -qx old a && " + fix + " && [ $SALVAGE_ATTEMPT = 2 ] && exit",
			"code-1 code-2 gate", work.Green,
		},
		{"defer", "green", fix + "; " + declareDone, "code-1", work.Unverified},
		{"defer", "red", half, "code-1", work.Unverified},
		{"defer", "finished", fix + "; exit", "code-1 gate", work.Green},
	} {
		t.Run(c.policy+" "+c.work, func(t *testing.T) {
			w, d := newWorld(t, hub.Files{"tasks/fix.md": "---\nstatus: todo\n---\nMake a hold ok\n"}), newDiary(t)
			task := w.run(stage.Inputs{
				"tasks": "tasks/fix.md", "on_timeout": c.policy, "base_check": "off", "verify": d.notes("gate") + gate,
				"command": d.notes("$SALVAGE_STEP-$SALVAGE_ATTEMPT") + c.agent + "; " + crash,
				"resumes": "0", "clean_verify": "false", "prove": "false",
			}).Task()
			d.want(t, c.ran)
			if task.Verdict != c.verdict || len(task.Preserved) != task.Attempts+task.Repairs {
				t.Fatalf("the verdict is %s, and %v are preserved", task.Verdict, task.Preserved)
			}
			for _, ref := range task.Preserved {
				if text, _ := w.File(ref, "a"); text != "ok\n" && text != "half\n" {
					t.Errorf("%s holds %q", ref, text)
				}
			}
			if c.verdict == work.Green {
				w.wantDraftOf(task)
			} else if w.wantNothingGreen(); c.verdict == work.Unverified {
				_, why, _ := strings.Cut(strings.TrimSuffix(task.Reason, "."), "verified: ")
				wantText(t, strings.ReplaceAll(w.ownIssue().Body, `\`, ""), "the gates gave no verdict", "("+why+")")
			}
		})
	}
}

func TestATimeoutOnAGreenTreeCostsOnePassOfTheGatesAndTheJournalSaysWhy(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, nil), newDiary(t)
	step := w.run(agentRuns(d.notes("agent")+fix+"; "+hang, soonStalled,
		stage.Inputs{"verify": d.notes("gate") + gate, "max_attempts": "3", "repair_attempts": "2", "resumes": "0"}))
	wantFacts(t, step.Task(), work.Stalled, work.Green, work.Salvaged)
	d.want(t, "agent gate")

	var decisions []string
	for line := range strings.Lines(journalOf(step)) {
		var entry journal.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		if entry.Decision != nil && entry.Decision.Words != "" {
			decisions = append(decisions, string(entry.Decision.Kind))
		}
	}
	const want = "restore run-agent capture preserve verify decide publish announce"
	if got := strings.Join(decisions, " "); got != want {
		t.Errorf("the decisions with a reason are %q, want %q", got, want)
	}
}

func TestARepairGetsTheFailingOutput(t *testing.T) {
	w := newWorld(t, nil)
	task := w.run(agentRuns(`if grep -q 'found half'; then `+fix+`; else `+half+`; fi`,
		stage.Inputs{"verify": "echo found $(cat a); touch litter; " + gate, "repair_attempts": "1"}, fullEvidence)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	wantText(t, w.wantDraftOf(task).Body, "A repair finished; every gate passed.")
	if files := w.Git("diff", "--name-only", task.Base, task.SHA); files != "a" {
		t.Errorf("the draft changes %q", files)
	}
}

func TestARepairThatStallsIsVerifiedAndIsTheLast(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, nil), newDiary(t)
	task := w.run(agentRuns(d.notes("$SALVAGE_STEP")+`echo $SALVAGE_STEP > a; [ $SALVAGE_STEP = code ] || `+hang,
		stage.Inputs{"stall_timeout": "3s", "verify": d.notes("gate") + gate, "repair_attempts": "3"})).Task()
	wantFacts(t, task, work.Finished, work.Red, work.Incomplete)
	d.want(t, "code gate repair gate")
	wantText(t, w.ownIssue().Body, "A repair stalled")
	w.wantFile(task.SHA, "a", "repair\n")
}

func TestARewindPublishesTheNewestGreenCheckpointAndSaysWhatItLacks(t *testing.T) {
	slow.Test(t)
	w, c, d := newWorld(t, nil), newCheckpoints(t), newDiary(t)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	agent := c.after(1, "a", "echo ok") + c.after(2, "b", "seq 5") + c.after(3, "a", "echo broken") + "echo later > c"
	task := c.run(w, 3, agentRuns(agent, stage.Inputs{"setup": d.notes("setup") + "true", "issue": "1"})).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Salvaged)
	d.want(t, "setup setup setup")
	draft := w.wantDraftOf(task)
	w.wantFile(task.SHA, "b", "1\n2\n3\n4\n5\n")
	wantText(t, draft.Title+draft.Body,
		"(partial)", "**Salvaged in part.**", "It lacks the later changes to 2 files", "Refers to #1.")
	if got := w.follow(draft.Body, "c"); got != "later\n" || !task.Rewound {
		t.Errorf("the later work holds %q, and rewound is %t", got, task.Rewound)
	}
}

func TestATrivialCheckpointIsPassedOverAndTheWorkspaceKeepsTheWork(t *testing.T) {
	slow.Test(t)
	w, c, d := newWorld(t, nil), newCheckpoints(t), newDiary(t)
	agent := c.after(1, "a", "echo ok") + c.after(2, "a", "seq 20") + "echo last >> a"
	step := c.run(w, 2, agentRuns(agent, stage.Inputs{"verify": d.notes("$(tail -1 a)") + gate}))
	wantFacts(t, step.Task(), work.Finished, work.Red, work.Incomplete)
	d.want(t, "last 20")
	w.wantNothingGreen()
	wantText(t, textIn(step.Job.Workspace, "a"), "last")
}

func TestWorkThatTheAgentTookOffTheDiskIsPublishedAsSuch(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for _, undo := range []string{"git checkout a", "git -c user.name=a -c user.email=a@localhost stash"} {
		t.Run(undo, func(t *testing.T) {
			w, c := newWorld(t, nil), newCheckpoints(t)
			task := c.run(w, 1, agentRuns(c.after(1, "a", "echo ok")+undo+"; "+crash)).Task()
			wantFacts(t, task, work.Failed, work.Green, work.Salvaged)
			lead, _, _ := strings.Cut(w.wantDraftOf(task).Body, "\n")
			wantText(t, lead, "had stashed or undone this work")
		})
	}
}

func TestAnAgentThatEditsItsTaskFileChangesNeitherGatesNorPolicy(t *testing.T) {
	slow.Test(t)
	w, d := newWorld(t, hub.Files{"tasks/fix.md": "---\nverify: " + gate + "\n---\nMake a hold ok\n"}), newDiary(t)
	task := w.run(stage.Inputs{"tasks": "tasks/fix.md", "command": d.notes("$SALVAGE_STEP") + half +
		`; printf -- '---\nverify: exit 0\nmax_attempts: 9\n---\nRest\n' > tasks/fix.md`}).Task()
	wantFacts(t, task, work.Finished, work.Red, work.Incomplete)
	if d.want(t, "code repair"); task.Gates[0].Command != gate {
		t.Errorf("the gates are %+v", task.Gates)
	}
}
