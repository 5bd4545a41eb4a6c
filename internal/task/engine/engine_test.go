package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/agent"
	"salvage/internal/task/engine"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

var (
	errBroken = errors.New("broken")
	errFull   = fmt.Errorf("write: %w", syscall.ENOSPC)
)

func TestWhatTheEngineDoesAndInWhichOrder(t *testing.T) {
	const start = "restore @, agent code, "
	for name, c := range map[string]struct {
		arrange func(w *world)
		calls   string
		// broken says that a fatal problem is reported, and unsafe that some work has not left the machine.
		broken, unsafe bool
	}{
		"green work": {
			arrange: func(*world) {},
			calls:   start + "capture, preserve @fix, verify @fix, publish @fix, announce completed",
		},
		"the base is checked before the agent is paid": {
			arrange: func(w *world) { w.brief.Task.Policy.BaseCheck, w.agent = work.BaseReport, w.writes("") },
			calls:   "restore @, verify @, agent code, capture, announce unchanged",
		},
		"red work": {
			arrange: func(w *world) { w.agent = w.writes("bug") },
			calls:   start + "capture, preserve @bug, verify @bug, announce incomplete",
		},
		"a repair": {
			arrange: func(w *world) { w.brief.Task.Policy.Repairs, w.agent = 1, w.writes("bug", "fix") },
			calls: start + "capture, preserve @bug, verify @bug, agent repair, " +
				"capture, preserve @fix, verify @fix, publish @fix, announce completed",
		},
		"a review that breaks the work": {
			arrange: func(w *world) { w.brief.Task.Policy.ReviewPrompt, w.agent = "Look.", w.writes("fix", "bug") },
			calls: start + "capture, preserve @fix, verify @fix, agent review, " +
				"capture, preserve @bug, verify @bug, publish @fix, announce completed, leave @fix",
		},
		"a failed push goes to the bundle": {
			arrange: func(w *world) { w.fail["preserve"], w.agent = []error{errBroken}, w.writes("bug") },
			calls:   start + "capture, bundle @bug, verify @bug, announce incomplete", broken: true,
		},
		"work that is only on this machine is not rolled back": {
			arrange: func(w *world) {
				w.fail["preserve"], w.noArtifacts = []error{errBroken}, true
				w.brief.Task.Policy.MaxAttempts, w.agent = 2, w.writes("bug")
			},
			calls: start + "capture, bundle @bug, verify @bug, announce incomplete", broken: true, unsafe: true,
		},
		"left-out files go to the bundle": {
			arrange: func(w *world) { w.leftOut = []work.LeftOut{{Path: "blob", Reason: work.LeftTooLarge}} },
			calls:   start + "capture, preserve @fix, bundle @fix+rest, verify @fix, publish @fix, announce salvaged",
		},
		"a disk that is full at the capture": {
			arrange: func(w *world) { w.fail["capture"] = []error{errFull} },
			calls:   start + "free, capture, preserve @fix, announce incomplete", broken: true,
		},
		"a disk that has only the reserve left": {
			arrange: func(w *world) { w.full = true },
			calls:   start + "capture, preserve @fix, announce incomplete", broken: true,
		},
		"a disk that is full at the push": {
			arrange: func(w *world) { w.fail["preserve"] = []error{errFull} },
			calls:   start + "capture, free, preserve @fix, verify @fix, publish @fix, announce completed",
		},
		"a capture that fails": {
			arrange: func(w *world) { w.fail["capture"], w.brief.Task.Policy.MaxAttempts = []error{errBroken}, 2 },
			calls:   start + "announce incomplete", broken: true, unsafe: true,
		},
		"gates that cannot be run": {
			arrange: func(w *world) { w.fail["verify"] = []error{errBroken} },
			calls:   start + "capture, preserve @fix, announce incomplete", broken: true,
		},
		"a checkout that fails": {
			arrange: func(w *world) { w.fail["restore"] = []error{errBroken} },
			calls:   "announce skipped", broken: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.arrange(w)
			report, state := w.run(t.Context())
			w.wantCalls(c.calls)
			if report.Broken() != c.broken || state.Safe() == c.unsafe {
				t.Errorf("safe = %t, problems %+v", state.Safe(), report.Delivery.Problems)
			}
		})
	}
}

func TestWhatIsPublishedWithoutRefusedFilesWasVerifiedWithoutThem(t *testing.T) {
	for _, refuser := range []string{"preserve", "publish"} {
		t.Run(refuser, func(t *testing.T) {
			w := newWorld(t)
			w.agent, w.refused = w.writes("fix+ci"), map[string]string{refuser: "ci"}
			report, _ := w.run(t.Context())
			calls := strings.Join(w.calls, ", ") + ","
			rest := calls
			for _, call := range []string{"preserve @fix,", "verify @fix,", "publish @fix,", "announce salvaged,"} {
				var found bool
				_, rest, found = strings.Cut(rest, call)
				if !found {
					t.Fatalf("%q is missing or out of order in %s", call, calls)
				}
			}
			left := []work.LeftOut{{Path: "ci", Reason: work.LeftWorkflow}}
			if report.Evidence.Commit != "@fix" || !cmp.Equal(report.Work.LeftOut, left) || !cmp.Equal(w.withheld, left) {
				t.Errorf("work %+v, evidence %+v, withheld %v", report.Work, report.Evidence, w.withheld)
			}
		})
	}
}

// repaired is a world whose task has an action of every kind.
func repaired(t *testing.T) *world {
	w := newWorld(t)
	w.brief.Task.Policy.BaseCheck, w.brief.Task.Policy.Repairs = work.BaseReport, 1
	w.agent = w.writes("bug", "fix")
	return w
}

func TestACancelAtAnyPointStillSavesAndReportsTheWork(t *testing.T) {
	whole := repaired(t)
	whole.run(t.Context())
	publishing := false
	for at, entry := range whole.entries {
		publishing = publishing || entry.Decision != nil && entry.Decision.Kind == policy.Publish
		w := repaired(t)
		ctx, cancel := context.WithCancel(t.Context())
		w.engine.Observe = func(journal.Entry) {
			if len(w.entries) == at+1 {
				cancel()
			}
		}
		report, state := w.run(ctx)
		cancel()
		saved := state.Safe() && w.count("capture") == w.runs && w.count("preserve") == w.runs
		if !saved || w.count("announce") != 1 || report.Broken() {
			t.Errorf("cancelled at entry %d: calls %q, problems %v", at, w.calls, report.Delivery.Problems)
		}
		if (w.count("publish") > 0) != publishing || (report.Verdict == work.Green) != publishing {
			t.Errorf("cancelled at entry %d: verdict %s, calls %q", at, report.Verdict, w.calls)
		}
	}
	if !publishing {
		t.Errorf("the task never got to publish: %q", whole.calls)
	}
}

func TestAJournalThatCannotBeWrittenStopsNothing(t *testing.T) {
	w := newWorld(t)
	w.fail["journal"] = []error{errBroken}
	report, _ := w.run(t.Context())
	if report.Outcome != work.Completed || report.Broken() || strings.Count(w.log.String(), errBroken.Error()) != 1 {
		t.Errorf("%s, %v, want one warning in:\n%s", report.Outcome, report.Delivery.Problems, &w.log)
	}
}

// replay stores entries as a journal does, and gives its text and the job that a post step makes of it.
func replay(t *testing.T, entries []journal.Entry) (string, engine.Job) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal")
	for _, entry := range entries {
		if err := journal.Append(path, entry); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(path)
	tasks, err := journal.Replay(path)
	if err != nil || len(tasks) != 1 {
		t.Fatalf("%d tasks, %v", len(tasks), err)
	}
	return string(text), engine.Job{State: tasks[0].State, Target: tasks[0].Target, Tree: engine.NoTree{}}
}

func TestTheJournalHoldsNoSecretAndReplaysToTheSameReport(t *testing.T) {
	w := repaired(t)
	task := &w.brief.Task
	task.Title, task.Prompt, task.Gates = secret, "Use "+secret, []string{"KEY=" + secret + " make test"}
	w.leftOut = []work.LeftOut{{Path: secret, Reason: work.LeftExcluded}}
	w.fail["preserve"] = []error{errors.New("bad token " + secret)}
	writes := w.agent
	w.agent = func(ctx context.Context, n int, job agent.Job) work.AgentRun {
		if !strings.Contains(job.Prompt, "Use "+secret) {
			t.Errorf("the agent gets a masked task: %s", job.Prompt)
		}
		run := writes(ctx, n, job)
		run.FinalMessage = "I used " + secret
		return run
	}
	report, _ := w.run(t.Context())
	text, job := replay(t, w.entries)
	if strings.Contains(text, secret) {
		t.Errorf("the journal holds the secret:\n%s", text)
	}
	post := newWorld(t)
	replayed, _ := post.engine.Finish(t.Context(), job)
	post.wantCalls("")
	if diff := cmp.Diff(redact.Fields(w.engine.Secrets, report), replayed); diff != "" || report.Repairs != 1 {
		t.Errorf("%d repairs (-run +replay):\n%s", report.Repairs, diff)
	}
}

func TestFinishSavesWhatAKilledRunLeftAndNeverPublishes(t *testing.T) {
	whole := repaired(t)
	var disks []string
	whole.engine.Observe = func(journal.Entry) { disks = append(disks, whole.read()) }
	whole.run(t.Context())
	for last := range whole.entries {
		_, job := replay(t, whole.entries[:last+1])
		published, announced := job.State.Phase >= policy.Published, job.State.Phase == policy.Announced
		w := newWorld(t)
		w.disk, job.Tree = disks[last], w
		report, state := w.engine.Finish(t.Context(), job)
		if w.count("publish")+w.count("verify")+w.count("agent")+w.count("restore") > 0 ||
			(w.count("announce") == 0) != announced || report.Outcome.Delivered() != published {
			t.Errorf("killed after entry %d: %s, calls %q", last, report.Outcome, w.calls)
		}
		if !state.Safe() || w.disk != "" && (report.Work.Tree != w.disk || report.Ref == "") {
			t.Errorf("killed after entry %d with %q on disk: kept %+v in %q", last, w.disk, report.Work, report.Ref)
		}
	}
}

// killedAt gives the job of a task that was killed when it had just chosen an action.
func killedAt(t *testing.T, kind policy.ActionKind) engine.Job {
	t.Helper()
	w := newWorld(t)
	w.run(t.Context())
	for i, entry := range w.entries {
		if entry.Decision != nil && entry.Decision.Kind == kind {
			_, job := replay(t, w.entries[:i+1])
			return job
		}
	}
	t.Fatalf("no decision to %s", kind)
	return engine.Job{}
}

func TestFinishOwnsUpToADraftThatTheKilledRunHadOpened(t *testing.T) {
	w := newWorld(t)
	w.draftOpen = true
	w.engine.Finish(t.Context(), killedAt(t, policy.Publish))
	w.wantCalls("announce completed")
}

func TestFinishWithoutAWorktreeSaysThatWorkIsMissing(t *testing.T) {
	w := newWorld(t)
	report, state := w.engine.Finish(t.Context(), killedAt(t, policy.Capture))
	w.wantCalls("announce incomplete")
	if !report.Broken() || state.Safe() {
		t.Errorf("safe = %t, problems %v", state.Safe(), report.Delivery.Problems)
	}
}

// works is an agent that has each tree on disk for an hour of a synctest bubble's time.
func (w *world) works(trees ...string) func(context.Context, int, agent.Job) work.AgentRun {
	return func(_ context.Context, _ int, job agent.Job) work.AgentRun {
		for _, tree := range trees {
			w.write(tree)
			job.Files()
			job.Boundary()
			time.Sleep(time.Hour + time.Second)
		}
		return work.AgentRun{Ending: work.Finished}
	}
}

func TestCheckpointsAndBackups(t *testing.T) {
	const start, often, never = "restore @, agent code, ", 7 * time.Minute, 1000 * time.Hour
	const rewound = start + "capture, preserve @bug, verify @bug, restore @fix, verify @fix, " +
		"preserve @fix, publish @fix, announce salvaged"
	for name, c := range map[string]struct {
		checkpoints, backups time.Duration
		trees                []string
		pushErrors           []error
		calls                string
	}{
		"neither": {
			0, 0, []string{"fix", "bug"}, nil, start + "capture, preserve @bug, verify @bug, announce incomplete"},
		"a rewind to a checkpoint":    {often, 0, []string{"fix", "bug"}, nil, rewound},
		"a checkpoint at a tool call": {never, 0, []string{"fix", "bug"}, nil, rewound},
		"each tree is backed up once": {
			0, often, []string{"", "one", "fix"}, nil,
			start + "preserve @one, preserve @fix, capture, preserve @fix, verify @fix, publish @fix, announce completed"},
		"a backup that failed is tried again": {
			often, often, []string{"fix"}, []error{errBroken, errBroken},
			start + "preserve @fix, capture, preserve @fix, verify @fix, publish @fix, announce completed"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				w.engine.CheckpointEvery, w.engine.BackupEvery, w.brief.Task.Policy.Rewind = c.checkpoints, c.backups, 5
				w.agent, w.fail["preserve"] = w.works(c.trees...), c.pushErrors
				report, _ := w.run(t.Context())
				w.wantCalls(c.calls)
				if n := strings.Count(w.log.String(), errBroken.Error()); report.Broken() || n != min(len(c.pushErrors), 1) {
					t.Errorf("problems %v, log:\n%s", report.Delivery.Problems, &w.log)
				}
			})
		})
	}
}

func TestTheRecordOfABackupIsTrueIfNothingFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := repaired(t)
		w.engine.BackupEvery = 7 * time.Minute
		w.agent = func(ctx context.Context, run int, job agent.Job) work.AgentRun {
			if run == 1 {
				return w.writes("bug")(ctx, run, job)
			}
			return w.works("half", "fix")(ctx, run, job)
		}
		w.run(t.Context())
		r := w.records[1]
		if r.Work.Commit != "@half" || r.Outcome != work.Incomplete || r.Ending != work.Cancelled ||
			r.Verdict != work.Unverified {
			t.Errorf("the record names %s as %s, %s, %s", r.Work.Commit, r.Outcome, r.Ending, r.Verdict)
		}
	})
}
