package journeys

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/command/status"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func matrixOf(t *testing.T, step *stage.Step) []status.Due {
	t.Helper()
	wantCode(t, step.Process, work.ExitOK)
	var matrix status.Matrix
	if err := json.Unmarshal([]byte(step.Job.Outputs()["matrix"]), &matrix); err != nil || matrix.Include == nil {
		t.Fatalf("the matrix is %q: %v", step.Job.Outputs()["matrix"], err)
	}
	if count := step.Job.Outputs()["count"]; count != fmt.Sprint(len(matrix.Include)) {
		t.Errorf("count is %s for %d entries", count, len(matrix.Include))
	}
	return matrix.Include
}

func TestListFeedsAMatrixUntilNothingIsDue(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"a": goesGreen, "b [x]": "RUN echo b > b.txt"}, nil)
	s.AddIssue(hub.Issue{Title: "Do it", Body: goesGreen, Labels: []string{"agent"}})
	list := stage.Inputs{"mode": "list", "tasks": "tasks/*.md", "issue_label": "agent"}
	due := matrixOf(t, s.run(list))
	want := []status.Due{
		{Task: "a", Tasks: "tasks/a.md"}, {Task: "b [x]", Tasks: "tasks/b [x].md"}, {Task: "issue-1", Issue: "1"},
	}
	if diff := cmp.Diff(want, due); diff != "" {
		t.Fatal(diff)
	}
	for i, job := range due {
		s.inputs["tasks"], s.inputs["issue"], s.inputs["job_index"] = job.Tasks, job.Issue, fmt.Sprint(i)
		wantFacts(t, s.run(s.inputs).Task(), work.Finished, work.Green, work.Completed)
	}
	if due := matrixOf(t, s.run(list)); len(due) != 0 {
		t.Errorf("still due: %v", due)
	}
}

func TestListOfAThousandTasksMakesFewRequests(t *testing.T) {
	slow.Test(t)
	tasks := map[string]string{}
	for i := range 1000 {
		tasks[fmt.Sprintf("t%04d", i)] = goesGreen
	}
	s := newSweeper(t, tasks, nil)
	s.Commit("salvage/t0000", hub.Files{"x": "x"})
	for i := range 700 {
		s.AddPull(hub.Pull{Title: "Draft", Head: fmt.Sprintf("salvage/t%04d", i), Draft: true}, nil)
	}
	step := s.run(stage.Inputs{"mode": "list", "tasks": "tasks/*.md"})
	if due := matrixOf(t, step); len(due) != 256 || due[0].Task != "t0700" {
		t.Errorf("%d are due, from %s", len(due), due[0].Task)
	}
	if calls := s.Calls(); len(calls) > 30 {
		t.Errorf("%d requests", len(calls))
	}
	wantText(t, step.Job.Summary(), "256 due, 744 skipped", "a later run takes it")
}

func TestListOfAThousandIssuesMakesNoRequestForEach(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.Commit("salvage/issue-1", hub.Files{"x": "x"})
	for i := range 1000 {
		w.Label(w.AddIssue(hub.Issue{Title: "Do it", Author: fmt.Sprint("stranger", i%5)}), hub.Writer, "agent")
	}
	for i := range 950 {
		w.AddPull(hub.Pull{Title: "Draft", Head: fmt.Sprint("salvage/issue-", i+1), Draft: true}, nil)
	}
	due := matrixOf(t, w.run(stage.Inputs{"mode": "list", "issue_label": "agent"}))
	if len(due) != 50 || len(w.Calls()) > 40 {
		t.Errorf("%d are due, after %d requests", len(due), len(w.Calls()))
	}
}

func TestAnUnreadableRecordIsPassedOver(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"a": goesGreen}, nil)
	for run, message := range map[string]string{
		"1": "not a record", "2": "Salvage record\n\n{\"format\": 99}",
		"3": "Salvage record\n\n" + `{"format": 1, "task": "a", "run": "3", "base": "--output=x"}`,
	} {
		s.Git("update-ref", "refs/salvage/a/records/"+run, s.Git("commit-tree", "main^{tree}", "-m", message))
	}
	wantText(t, s.night("a").Log(), "records/1", "upgrade Salvage", "no sha")
}

func TestReportVerifiesKeptWorkAndChangesNothing(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"good": goesGreen, "bad": staysRed, "spoiled": goesGreen, "merged": goesGreen,
	}, fullEvidence)
	s.night("bad", "good", "merged", "spoiled")
	s.Merge(s.draftOf("merged").Number)
	spoiled := s.Commit("salvage/spoiled", hub.Files{"broken-by-a-person": "x"})
	refs, calls := s.Refs("refs/"), len(s.Calls())

	step := s.run(stage.Inputs{"mode": "report", "verify": s.inputs["verify"]})
	wantCode(t, step.Process, work.ExitIncomplete)
	got := map[string]string{}
	for _, task := range step.Result().Tasks {
		got[task.Task] = string(task.Verdict) + " " + task.SHA
	}
	good := s.Tip("salvage/good")
	want := map[string]string{
		"good": "green " + good, "spoiled": "red " + spoiled, "bad": "red " + taskNamed(t, step.Result(), "bad").SHA,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	wantText(t, step.Job.Summary(), "1 ready, 1 look closely, 1 failed", "1. [good]", "Merged: merged",
		"1 of 3 green")
	wantNoText(t, step.Job.Summary(), "git merge")
	for _, call := range s.Calls()[calls:] {
		if call.Kind == hub.Push || call.Kind == hub.API && call.Method != http.MethodGet {
			t.Errorf("the report made the call %s", call)
		}
	}
	if diff := cmp.Diff(refs, s.Refs("refs/")); diff != "" {
		t.Error(diff)
	}
}

func TestASweepAndItsReportOnALaptop(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n", "tasks/one.md": "Fix a\n"})
	run := func() work.TaskResult {
		p := l.Salvage("run", "--json", "--command", fix, "--verify", gate, "tasks/one.md")
		return stage.ParseResult(t, []byte(p.Stdout())).Tasks[0]
	}
	wantFacts(t, run(), work.Finished, work.Green, work.Completed)
	wantText(t, run().Reason, "salvage/one awaits review")
	wantText(t, l.Salvage("list", "tasks/*.md").Stdout(), "0 due, 1 skipped")

	l.Commit(map[string]string{"b": "moved on\n"})
	refs := l.Git("for-each-ref")
	report := l.Salvage("report", "--verify", gate)
	wantCode(t, report, work.ExitOK)
	if l.Git("for-each-ref") != refs || l.Git("status", "--porcelain") != "" {
		t.Error("the report changed the repository")
	}
	wantText(t, report.Stdout(), "\n    salvage merge one --")
	if wantCode(t, l.Salvage("merge", "one", "--verify", gate), work.ExitOK); l.Git("show", "main:a") != "ok" {
		t.Fatal("the printed command did not merge the work")
	}

	wantText(t, run().Reason, "was merged")
	wantText(t, l.Salvage("report", "--verify", gate).Stdout(), "No kept work")
}
