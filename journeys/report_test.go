package journeys

import (
	"slices"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func wantWarningAmongOthers(t *testing.T, task work.TaskResult, kind work.WarningKind, detail string) {
	t.Helper()
	i := slices.IndexFunc(task.Warnings, func(w work.Warning) bool { return w.Kind == kind })
	if i < 0 {
		t.Errorf("%s is not among the warnings %+v", kind, task.Warnings)
		return
	}
	wantText(t, task.Warnings[i].Detail, detail)
}

func TestReportShowsAllOfAContinuedDraft(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, fix+"; rm tests/old.sh", hub.Files{"tests/old.sh": "true\n"})
	draft := d.drafted()
	d.inputs["command"] = "echo more > second-run.txt"
	d.say(draft.Number, "/salvage continue", work.ExitOK)
	d.Commit(hub.DefaultBranch, hub.Files{"landed-meanwhile.txt": "x\n"})

	step := d.run(stage.Inputs{"mode": "report", "verify": gate})
	task, summary := step.Task(), step.Job.Summary()
	wantText(t, summary, "green at "+d.onlyDraft().HeadSHA[:7], "2 runs")
	wantText(t, step.Log()+summary, "3 files")
	wantNoText(t, step.Log()+summary, "landed-meanwhile.txt")
	wantWarningAmongOthers(t, task, work.WarnTestsChanged, "tests/old.sh")
	wantText(t, summary, "tests/old.sh")
}

func TestReportSaysWhatTheBaseMakesGreenWorth(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for kind, verify := range map[work.WarningKind]string{work.WarnBaseRed: gate, work.WarnBaseGreen: "true"} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t, nil)
			wantWarnings(t, w.run(with(stage.Inputs{"command": fix, "verify": verify})).Task(), kind)
			wantWarnings(t, w.run(stage.Inputs{"mode": "report", "verify": verify}).Task(), kind)
		})
	}
}
