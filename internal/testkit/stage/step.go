package stage

import (
	"os"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

// Inputs are a step's `with`. The token is the job's unless they say otherwise.
type Inputs map[string]string

// Step is the action, run in a job.
type Step struct {
	*Process
	Job *hub.Job
	env []string
}

// StartStep starts the action. When the tests run as root, agents and gates run as the separate user.
func StartStep(t testing.TB, job *hub.Job, inputs Inputs, env ...string) *Step {
	t.Helper()
	s := newStep(t, job, inputs, env)
	s.Process = Start(t, job.Workspace, s.env, "salvage", "action")
	return s
}

// RunPost runs only the post step, for a job in which the test has laid out what a main step left.
func RunPost(t testing.TB, job *hub.Job, inputs Inputs, env ...string) *Step {
	t.Helper()
	s := newStep(t, job, inputs, env)
	s.Process = Start(t, job.Workspace, s.env, "salvage-post", "action").Wait()
	return s
}

func newStep(t testing.TB, job *hub.Job, inputs Inputs, env []string) *Step {
	s := &Step{Job: job, env: slices.Concat(job.Env, []string{"HOME=" + t.TempDir(), "INPUT_GITHUB_TOKEN=" + hub.Token})}
	for name, value := range inputs {
		s.env = append(s.env, "INPUT_"+strings.ToUpper(name)+"="+value)
	}
	s.env = append(s.env, env...)
	return s
}

// RunStep runs the action to its end.
func RunStep(t testing.TB, job *hub.Job, inputs Inputs, env ...string) *Step {
	t.Helper()
	s := StartStep(t, job, inputs, env...)
	s.Wait()
	return s
}

// Post runs the step's post step to its end, as the runner starts it.
func (s *Step) Post() *Process {
	s.t.Helper()
	return Start(s.t, s.Job.Workspace, append(slices.Clone(s.env), KillAfter+"="), "salvage-post", "action").Wait()
}

// Result reads the record that the step's output names.
func (s *Step) Result() work.Result {
	s.t.Helper()
	text, err := os.ReadFile(s.Job.Outputs()["result"])
	if err != nil {
		s.t.Fatalf("the output `result` names no record: %v", err)
	}
	return ParseResult(s.t, text)
}

// Task is the record's only task.
func (s *Step) Task() work.TaskResult {
	s.t.Helper()
	tasks := s.Result().Tasks
	if len(tasks) != 1 {
		s.t.Fatalf("the record has %d tasks, want one", len(tasks))
	}
	return tasks[0]
}
