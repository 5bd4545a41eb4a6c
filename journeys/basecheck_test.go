package journeys

import (
	"testing"

	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestTasksShareABaseCheckOnlyIfTheyWouldRunItAlike(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const needsGreen = "---\nbase_check: green\n---\n" + goesGreen

	t.Run("verify_timeout", func(t *testing.T) {
		tasks := map[string]string{"a": "---\nverify_timeout: 1s\n---\nRUN true", "b": needsGreen}
		s := newSweeper(t, tasks, stage.Inputs{"verify": "test -e b.txt || sleep 2"})
		wantFacts(t, taskNamed(t, s.run(s.inputs).Result(), "b"), work.Finished, work.Green, work.Completed)
	})
	t.Run("clean_verify", func(t *testing.T) {
		// An earlier step has installed what the gate needs, and a fresh checkout lacks it.
		tasks := map[string]string{"a": "---\nclean_verify: true\n---\nRUN true", "b": needsGreen}
		s := newSweeper(t, tasks, stage.Inputs{"verify": "test -e installed"})
		job := afterTool(t, s.nightly(), "echo installed >> .git/info/exclude; touch installed")
		wantFacts(t, taskNamed(t, stage.RunStep(t, job, s.inputs).Result(), "b"), work.Finished, work.Green, work.Completed)
	})
	t.Run("other settings", func(t *testing.T) {
		d := newDiary(t)
		tasks := map[string]string{"a": "---\nstall_timeout: 9m\n---\nRUN true", "b": "RUN true"}
		newSweeper(t, tasks, stage.Inputs{"verify": d.notes("gate") + "true"}).night("a", "b")
		d.want(t, "gate")
	})
}
