package journeys

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestARedAndAGreenRunAtOnceLeaveOneDraftAndNoOpenIssue(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		// first ends first. If there is a call, the other run ends just before it.
		first  string
		during hub.Match
		issue  bool
	}{
		"red ends first":                        {first: "red"},
		"green ends first":                      {first: "green"},
		"green ends as red opens its issue":     {first: "red", during: hub.On("POST", "/issues")},
		"red ends as green opens its draft":     {first: "green", during: hub.On("POST", "/pulls")},
		"green ends first, on the task's issue": {first: "green", issue: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, signs, steps := newWorld(t, nil), repo.Shared(t), map[string]*stage.Step{}
			// The run that ends first would close the jobs' common folder to the other's user again.
			for dir := filepath.Dir(w.nightly().Workspace); dir != filepath.Clean(os.TempDir()); dir = filepath.Dir(dir) {
				if err := os.Chmod(dir, 0o755); err != nil {
					t.Fatal(err)
				}
			}
			inputs := stage.Inputs{}
			if c.issue {
				w.AddIssue(hub.Issue{Title: "Make a hold ok"})
				inputs["issue"] = "1"
			}
			for run, agent := range map[string]string{"red": half, "green": fix} {
				steps[run] = stage.StartStep(t, w.nightly(), agentRuns(announce+awaits(signs, run)+agent, inputs))
				steps[run].Await(announced)
			}
			finish := func(run string) { touch(t, signs, run); steps[run].Wait() }
			second := map[string]string{"red": "green", "green": "red"}[c.first]
			if c.during != nil {
				w.Once(c.during, hub.Fault{Do: func() { finish(second) }})
			}
			if finish(c.first); c.during == nil {
				finish(second)
			}
			wantCode(t, steps["green"].Process, work.ExitOK)
			wantCode(t, steps["red"].Process, work.ExitIncomplete)
			draft := w.wantDraftOf(steps["green"].Task())
			if slices.ContainsFunc(w.Issues(), func(i hub.Issue) bool { return i.Author == hub.Bot && !i.Closed }) {
				t.Errorf("the issues are %+v", w.Issues())
			}
			w.wantFile(steps["red"].Task().Preserved[0], "a", "half\n")
			if c.issue {
				wantText(t, w.Comments(1)[0].Body, "Completed")
			}
			if c.first == "green" && c.during == nil && w.follow(w.Comments(draft.Number)[0].Body, "a") != "half\n" {
				t.Error("the draft does not lead to the red run's work")
			}
		})
	}
}

func TestADraftCostsNothingIfTheLookForARivalsIssueFails(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	w.Once(hub.On("GET", "/issues"), hub.Fault{Status: http.StatusForbidden})
	step := w.run(agentRuns(fix))
	wantCode(t, step.Process, work.ExitOK)
	if w.wantDraftOf(step.Task()); len(step.Task().Problems) > 0 {
		t.Errorf("the problems are %+v", step.Task().Problems)
	}
}
