package journeys

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// .ci/run also runs the tests of this file, which all have Slots in their names, under the race detector.

// meet is a shell line that waits until so many agents have come to it.
func meet(dir string, agents int) string {
	return fmt.Sprintf(`pwd > %[1]s/met-$SALVAGE_SLOT; until [ $(ls %[1]s/met-* | wc -l) -ge %d ]; do sleep .05; done; `,
		dir, agents)
}

const ownChange = "echo done > $SALVAGE_TASK.txt; "

func threeTasks(line string) map[string]string {
	return map[string]string{"a": "RUN " + line, "b": "RUN " + line, "c": "RUN " + line}
}

func (s sweeper) wantOwnDraft(task, base string) {
	s.t.Helper()
	draft := s.draftOf(task)
	if files := s.Git("diff", "--name-only", base, draft.Head); files != task+".txt" || draft.Base != base {
		s.t.Errorf("the draft of %s is for %s, and changes %q", task, draft.Base, files)
	}
}

func TestSlotsRunTasksAtOnceAndGatesOneAtATime(t *testing.T) {
	shared, d := repo.Shared(t), newDiary(t)
	const tryOthers = `for other in $(cat %s/met-*); do [ $other = $PWD ] || ! touch $other/planted || exit 1; done; `
	tasks := threeTasks(ownChange + "echo says $SALVAGE_TASK; " + meet(shared, 3) + fmt.Sprintf(tryOthers, shared) +
		"echo says $SALVAGE_TASK")
	tasks["d"] = "---\nneeds: a\n---\nRUN test -e a.txt && " + ownChange
	s := newSweeper(t, tasks, plus(fullEvidence, stage.Inputs{
		"parallel": "3", "verify": d.notes("gate") + fmt.Sprintf("mkdir %[1]s/port; sleep .2; rmdir %[1]s/port", shared),
	}))
	step := s.run(s.inputs)

	wantCode(t, step.Process, work.ExitOK)
	for i, task := range step.Result().Tasks {
		wantFacts(t, task, work.Finished, work.Green, work.Completed)
		if task.Task != "abcd"[i:i+1] {
			t.Errorf("the result has %s in place %d", task.Task, i)
		}
	}
	for task, base := range map[string]string{"a": "main", "b": "main", "c": "main", "d": "salvage/a"} {
		s.wantOwnDraft(task, base)
	}
	d.want(t, "gate gate gate gate gate gate") // one for each task, and one for each of the two bases
	groups := regexp.MustCompile(`(?s)::group::\[(\w)\] Agent(.*?)::endgroup::`).FindAllStringSubmatch(step.Log(), -1)
	for _, group := range groups {
		if others := regexp.MustCompile(`says [^` + group[1] + `]|::group::`); others.MatchString(group[2]) {
			t.Errorf("a group holds two tasks: %s", group[0])
		}
	}
	if len(groups) < 3 {
		t.Errorf("the agents have %d groups", len(groups))
	}
}

func TestSlotsNeverAnswerEachOthersGatesWithTheirServers(t *testing.T) {
	slow.Test(t)
	shared := repo.Shared(t)
	// The server holds a lock as another would a port, and serves the name of its checkout.
	server := fmt.Sprintf(`exec 9> %[1]s/port; flock -n 9; pwd > %[1]s/serves; sleep 999 &`, shared)
	s := newSweeper(t, threeTasks(ownChange+meet(shared, 3)), stage.Inputs{
		"parallel": "3", "setup": server,
		"verify": fmt.Sprintf(`! flock -n %[1]s/port true && grep -qx $PWD %[1]s/serves`, shared),
	})
	for _, task := range s.run(s.inputs).Result().Tasks {
		wantFacts(t, task, work.Finished, work.Green, work.Completed)
	}
}

func TestSlotsKeepAllWorkWhateverEndsTheRun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"killed", "interrupted", "killed in the first of two jobs"} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "killed")
			shared := repo.Shared(t)
			s := newSweeper(t, threeTasks(ownChange+meet(shared, 3)+hang), stage.Inputs{"parallel": "3"})
			job, inputs := s.nightly(), s.inputs
			if strings.HasSuffix(name, "jobs") {
				inputs = plus(inputs, stage.Inputs{"handoff": folderOf(job), "github_token": hub.ReadToken})
			}
			step := stage.StartStep(t, job, inputs)
			for slot := range 3 {
				awaitFile(t, fmt.Sprintf("%s/met-%d", shared, slot))
			}
			step.Signal(map[bool]syscall.Signal{true: syscall.SIGINT, false: syscall.SIGKILL}[name == "interrupted"])
			step.Wait()
			wantCode(t, step.Post(), work.ExitOK)
			if inputs["handoff"] != "" {
				s.second(job, stage.Inputs{"tasks": "tasks/*.md"})
			}
			for _, task := range []string{"a", "b", "c"} {
				s.wantKept(task)
			}
			if len(s.Pulls()) > 0 {
				t.Errorf("unverified work has drafts: %+v", s.Pulls())
			}
		})
	}
}

// wantKept checks that a task's change is on one of its refs, with no other task's.
func (s sweeper) wantKept(task string) {
	s.t.Helper()
	for ref := range s.Refs(work.RefPrefix + task + "/") {
		if s.Git("diff", "--name-only", "main", ref) == task+".txt" {
			return
		}
	}
	s.t.Errorf("the work of %s is on none of %v", task, s.Refs(work.RefPrefix))
}

func TestSlotsLoseNothingToAKillOrAFaultAtAnyPoint(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	sweep := func(t *testing.T) (s sweeper, shared string) {
		shared = repo.Shared(t)
		return newSweeper(t, threeTasks(ownChange+"touch "+shared+"/$SALVAGE_TASK"), stage.Inputs{"parallel": "3"}), shared
	}
	// A whole run has about 70 entries, and the tasks are at different steps in each.
	for entry := 9; entry < 60; entry += 7 {
		t.Run(fmt.Sprint("killed after entry ", entry), func(t *testing.T) {
			s, shared := sweep(t)
			step := s.run(s.inputs, fmt.Sprintf("%s=%d", stage.KillAfter, entry))
			wantCode(t, step.Process, -1)
			step.Post()
			worked, _ := os.ReadDir(shared)
			for _, task := range worked {
				s.wantKept(task.Name())
			}
			for _, draft := range s.Pulls() {
				s.wantOwnDraft(strings.TrimPrefix(draft.Head, work.BranchPrefix), "main")
			}
		})
	}
	for _, f := range []callFault{
		{hub.Call{Kind: hub.Push}, 1, false, false}, {hub.Call{Kind: hub.Push}, 4, true, false},
		{hub.Call{Kind: hub.API}, 5, true, false}, {hub.Call{Kind: hub.API}, 8, false, false},
	} {
		t.Run(fmt.Sprint(f.call.Kind, " ", f.n, " fails"), func(t *testing.T) {
			s, _ := sweep(t)
			calls := f.bringOn(s.world)
			wantCode(t, s.run(s.inputs).Process, work.ExitOK)
			if int(calls.Load()) <= f.n {
				t.Fatal("the fault was never met")
			}
			for _, task := range []string{"a", "b", "c"} {
				s.wantOwnDraft(task, "main")
			}
		})
	}
}

func TestSlotsShowInATerminalAndCtrlCLeavesItSound(t *testing.T) {
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"tasks/first.md": "One\n", "tasks/second.md": "Two\n"})
	shared := repo.Shared(t)
	agent := ownChange + `printf 'editing \033[?1049h\033[?25l%s and a great many other files\n' $SALVAGE_TASK; ` +
		"until [ -e " + shared + "/resized ]; do sleep .05; done; echo now it says more than fits the window; " + hang
	screen := l.InTerminal(100, 90, "run", "tasks/*.md", "--parallel", "2", "--command", agent, "--verify", "true")
	screen.Shows(`\nfirst +code [ \d.ms]+editing first and a great many other files *\nsecond +code .*editing second`)

	screen.Resize(30, 90)
	must(t, os.WriteFile(shared+"/resized", nil, 0o644))
	narrow := screen.Shows(`\nfirst +code [ \d.ms]+now.*\nsecond +code [ \d.ms]+now.*\n *\n`)
	if strings.Count(narrow, " code ") != 2 {
		t.Errorf("the view has left lines behind:\n%s", narrow)
	}

	screen.Resize(100, 90)
	screen.Type("\x03")
	wantCode(t, screen.Wait(), work.ExitIncomplete)
	end := screen.Shows(`TASK +OUTCOME.*\nfirst +incomplete.*\nsecond +incomplete(?s:.*)Total: 2 tasks`)
	wantText(t, end, "Stopped by Ctrl-C", "salvage continue first")
	if !screen.IsSound() || regexp.MustCompile(`code [ \d.ms]+now`).MatchString(end) {
		t.Errorf("the terminal is not as it was:\n%s", end)
	}
	for _, task := range []string{"first", "second"} {
		ref := l.Git("for-each-ref", "--format=%(refname)", work.RefPrefix+task+"/*-1")
		if files := l.Git("diff", "--name-only", "main", ref); files != task+".txt" {
			t.Errorf("%s has kept %q", task, files)
		}
	}
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	for end := time.Now().Add(repo.Patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
	t.Fatalf("%s never came", path)
}
