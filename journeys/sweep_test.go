package journeys

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// sweeper runs sweeps whose agent is the first line of each task, and notes which agents ran.
type sweeper struct {
	world
	ranFile string
	inputs  stage.Inputs
}

func newSweeper(t *testing.T, tasks map[string]string, inputs stage.Inputs) sweeper {
	t.Helper()
	files := hub.Files{}
	for name, text := range tasks {
		files["tasks/"+name+".md"] = text + "\n"
	}
	s := sweeper{world: newWorld(t, files), ranFile: filepath.Join(repo.Shared(t), "ran")}
	s.inputs = stage.Inputs{
		"tasks": "tasks/*.md", "verify": "! ls broken-* 2>/dev/null", "repair_attempts": "0", "resumes": "0",
		"clean_verify": "false", "prove": "false",
		"command": fmt.Sprintf(`echo "$SALVAGE_TASK" >> %s; eval "$(grep -m1 '^RUN ' | cut -c5-)"`, s.ranFile),
	}
	for name, value := range inputs {
		s.inputs[name] = value
	}
	return s
}

// night runs a sweep, and checks which agents ran, in order.
func (s sweeper) night(want ...string) *stage.Step {
	s.t.Helper()
	_ = os.Remove(s.ranFile)
	step := s.run(s.inputs)
	ran, _ := os.ReadFile(s.ranFile)
	if got := strings.Fields(string(ran)); !slices.Equal(got, want) {
		s.t.Fatalf("the agents of %v ran, want %v", got, want)
	}
	return step
}

func (s sweeper) draftOf(task string) hub.Pull {
	s.t.Helper()
	pulls := slices.DeleteFunc(s.Pulls(), func(p hub.Pull) bool { return p.Head != work.BranchPrefix+task })
	if len(pulls) != 1 {
		s.t.Fatalf("%s has %d pull requests, want one", task, len(pulls))
	}
	return pulls[0]
}

func taskNamed(t *testing.T, result work.Result, name string) work.TaskResult {
	t.Helper()
	i := slices.IndexFunc(result.Tasks, func(task work.TaskResult) bool { return task.Task == name })
	if i < 0 {
		t.Fatalf("the result has no task %s", name)
	}
	return result.Tasks[i]
}

const (
	goesGreen = "RUN echo done > $SALVAGE_TASK.txt"
	staysRed  = "RUN date +%N > broken-$SALVAGE_TASK"
)

func TestSevenNights(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"a-green": goesGreen, "b-red": staysRed, "c-merged": goesGreen, "d-reworded": staysRed, "e-closed": goesGreen,
		"f-done": "---\nstatus: done\n---\n" + goesGreen, "g-idle": "RUN true", "h-red": staysRed, "i-green": goesGreen,
		// The second night's agent finds the first's half, and finishes it.
		"j-resumed":  "RUN if [ -e broken-j ]; then mv broken-j j.txt; else echo first > broken-j; fi",
		"k-conflict": "RUN if grep -q moved a; then echo k > k.txt; else echo mine > a; touch broken-k; fi",
		"l-late":     "---\nstatus: done\n---\n" + goesGreen,
	}, stage.Inputs{"halt_after": "9"})
	moveBase := func(night int, files hub.Files) {
		files["moved"] = fmt.Sprintln(night)
		s.Commit(hub.DefaultBranch, files)
	}

	first := s.night("a-green", "b-red", "c-merged", "d-reworded", "e-closed",
		"g-idle", "h-red", "i-green", "j-resumed", "k-conflict")
	wantCode(t, first.Process, work.ExitIncomplete)
	wantText(t, taskNamed(t, first.Result(), "f-done").Reason, "status is done")
	wantText(t, first.Job.Summary(), "4 completed, 5 incomplete, 1 unchanged, 2 skipped", "```mermaid")
	if outcome := first.Job.Outputs()["outcome"]; outcome != "incomplete" {
		t.Errorf("the output `outcome` is %q, want the worst task's", outcome)
	}
	conflicting := taskNamed(t, first.Result(), "k-conflict").Preserved[0]
	// Each task starts from a clean base.
	if files := s.Git("diff", "--name-only", "main", "salvage/i-green"); files != "i-green.txt" {
		t.Errorf("the last green task's draft changes %q", files)
	}

	moveBase(2, hub.Files{"a": "moved\n"})
	second := s.night("b-red", "d-reworded", "h-red", "j-resumed", "k-conflict")
	s.wantFile("salvage/j-resumed", "j.txt", "first\n")
	s.wantFile("salvage/j-resumed", "moved", "2\n")
	wantText(t, s.draftOf("j-resumed").Body, "Resumed from")
	wantText(t, s.draftOf("k-conflict").Body, "Started afresh", "conflicts in a")
	s.wantFile(conflicting, "a", "mine\n")
	wantText(t, taskNamed(t, second.Result(), "a-green").Reason, "is open")
	wantText(t, taskNamed(t, second.Result(), "g-idle").Reason, "nothing to change")

	s.Merge(s.draftOf("c-merged").Number)
	s.Close(s.draftOf("e-closed").Number)
	moveBase(3, hub.Files{})
	third := s.night()
	wantCode(t, third.Process, work.ExitOK)
	wantText(t, taskNamed(t, third.Result(), "b-red").Reason, "max_runs")
	wantText(t, taskNamed(t, third.Result(), "c-merged").Reason, "was merged")
	wantText(t, taskNamed(t, third.Result(), "e-closed").Reason, "was closed")
	for task, want := range map[string]int{"c-merged": 1, "e-closed": 1, "b-red": 4, "a-green": 2} {
		if refs := s.Refs(work.RefPrefix + task + "/"); len(refs) != want {
			t.Errorf("%s has the refs %v, want %d", task, refs, want)
		}
	}

	// A task that was never tried goes before one that was.
	moveBase(4, hub.Files{"tasks/d-reworded.md": "RUN rm broken-*; echo d > d.txt\n", "tasks/l-late.md": goesGreen + "\n"})
	s.night("l-late", "d-reworded")

	// Neither line endings nor another tool's keys make a new task.
	moveBase(5, hub.Files{"tasks/b-red.md": "---\r\ntags: [x]\r\n---\r\n" + staysRed + "\r\n"})
	s.night()
	moveBase(6, hub.Files{"tasks/h-red.md": staysRed + "\n\nTry harder.\n"})
	s.night("h-red")
	moveBase(7, hub.Files{})
	s.night("h-red")

	for _, task := range []string{
		"a-green", "c-merged", "d-reworded", "e-closed", "i-green", "j-resumed", "k-conflict", "l-late",
	} {
		s.draftOf(task)
	}
	open := map[string]bool{}
	for _, issue := range s.Issues() {
		marker, _, _ := strings.Cut(issue.Body, "\n")
		if _, twice := open[marker]; twice {
			t.Errorf("a second issue: %s", marker)
		}
		open[marker] = !issue.Closed
	}
	want := map[string]bool{}
	for task, stillOpen := range map[string]bool{
		"b-red": true, "h-red": true, "d-reworded": false, "j-resumed": false, "k-conflict": false,
	} {
		want["<!-- salvage:"+task+" -->"] = stillOpen
	}
	if diff := cmp.Diff(want, open); diff != "" || len(s.Pulls()) != 8 {
		t.Errorf("%d pull requests, and the issues differ:\n%s", len(s.Pulls()), diff)
	}
}

func TestSalvagedTimeoutsNeverHaltASweep(t *testing.T) {
	slow.Test(t)
	tasks := map[string]string{}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		tasks[name] = goesGreen + "; " + hang
	}
	s := newSweeper(t, tasks, stage.Inputs{"stall_timeout": "2s", "halt_after": "1"})
	step := s.night("a", "b", "c", "d", "e")
	wantCode(t, step.Process, work.ExitOK)
	for _, task := range step.Result().Tasks {
		wantFacts(t, task, work.Stalled, work.Green, work.Salvaged)
	}
	if step.Result().Halted {
		t.Error("the sweep halted")
	}
}

func TestThreeIncompleteTasksHaltASweep(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"a": staysRed, "b": staysRed, "c": goesGreen, "d": staysRed,
		"e": "RUN true", "f": staysRed, "g": staysRed, "h": goesGreen,
	}, nil)
	step := s.night("a", "b", "c", "d", "e", "f", "g")
	if last := taskNamed(t, step.Result(), "h"); !step.Result().Halted || last.Outcome != work.Skipped {
		t.Errorf("halted is %v and the last task is %s", step.Result().Halted, last.Outcome)
	}
	wantText(t, step.Job.Summary(), "3 tasks in a row were incomplete")
	// The task that the halt cut off goes first, so it is not starved.
	s.night("h", "a", "b", "d")
}

func TestAProviderErrorHaltsASweepAndCostsNoRun(t *testing.T) {
	slow.Test(t)
	refused := `RUN echo '{"type":"result","is_error":true,"terminal_reason":"api_error",` +
		`"api_error_status":401,"result":"bad key"}'; exit 1`
	s := newSweeper(t, map[string]string{"a": refused, "b": refused}, stage.Inputs{"agent": "claude", "max_runs": "1"})
	step := s.night("a")
	if !step.Result().Halted || taskNamed(t, step.Result(), "a").Ending != work.ProviderError {
		t.Errorf("the result is %+v", step.Result())
	}
	s.night("b")
	s.night("a")
}

func TestSetupRunsForEachTaskAndTheBaseIsGatedOnce(t *testing.T) {
	slow.Test(t)
	log := filepath.Join(repo.Shared(t), "log")
	tasks := map[string]string{"a": goesGreen + "; touch cache/from-a", "b": goesGreen + "; test ! -e cache/from-a"}
	s := newSweeper(t, tasks, stage.Inputs{
		"setup": "mkdir -p cache; echo '*' > cache/.gitignore; echo setup >> " + log, "verify": "echo gate >> " + log,
	})
	for _, task := range s.night("a", "b").Result().Tasks {
		wantFacts(t, task, work.Finished, work.Green, work.Completed)
	}
	if got, _ := os.ReadFile(log); string(got) != "setup\ngate\ngate\nsetup\ngate\n" {
		t.Errorf("ran %q", got)
	}
}

func TestOneDeadlineHoldsForTheWholeSweep(t *testing.T) {
	slow.Test(t)
	tasks := map[string]string{"a": goesGreen + "; while sleep 0.2; do echo busy; done", "b": goesGreen}
	s := newSweeper(t, tasks, stage.Inputs{"deadline": "20s"})
	result := s.night("a").Result()
	a, b := taskNamed(t, result, "a"), taskNamed(t, result, "b")
	if a.Ending != work.Ceiling || b.Outcome != work.Skipped || !strings.Contains(b.Reason, "deadline") {
		t.Errorf("the result is %+v", result)
	}
}

func TestATaskThatCannotStartDoesNotStopTheOthers(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"a": "---\nverify: no-such-tool\n---\n" + goesGreen, "b": "---\nissue: 404\n---\n" + goesGreen, "c": goesGreen,
	}, fullEvidence)
	step := s.night("c")
	wantCode(t, step.Process, work.ExitIncomplete)
	wantText(t, taskNamed(t, step.Result(), "a").Reason, "no-such-tool", "cannot start")
	wantText(t, taskNamed(t, step.Result(), "b").Reason, "404")
}

func TestAnIssueCountsOnlyWhereAWriterVouchesForIt(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, nil, stage.Inputs{"tasks": "", "issue_label": "agent"})
	add := func(author string) int {
		return s.AddIssue(hub.Issue{Title: "Do it", Body: goesGreen, Author: author})
	}
	byWriter, labelled, edited, selfLabelled := add(hub.Writer), add("stranger"), add("stranger"), add("stranger")
	add(hub.Writer)
	for _, number := range []int{byWriter, labelled, edited} {
		s.Label(number, hub.Writer, "agent")
	}
	s.Label(selfLabelled, "stranger", "agent")
	s.EditBody(edited, "stranger", "RUN echo something else")

	result := s.night("issue-1", "issue-2").Result()
	wantText(t, taskNamed(t, result, "issue-3").Reason, "does not count", "label it anew")
	wantText(t, taskNamed(t, result, "issue-4").Reason, "does not count")
	wantText(t, s.draftOf("issue-2").Body, "Closes #2")
	if comments := s.Comments(labelled); len(comments) != 1 {
		t.Errorf("the issue has %d comments, want the verdict", len(comments))
	}

	// The issue closes with the merge, and its refs are pruned although it is no task any more.
	s.Merge(s.draftOf("issue-1").Number)
	s.Label(edited, hub.Writer, "agent")
	s.night("issue-3")
	if refs := s.Refs(work.RefPrefix + "issue-1/"); len(refs) != 1 {
		t.Errorf("the merged task still has %v", refs)
	}

	lone := s.run(stage.Inputs{"issue": fmt.Sprint(selfLabelled), "command": fix})
	wantCode(t, lone.Process, work.ExitRefused)
	wantText(t, lone.Log(), "issue 4 does not count")
}
