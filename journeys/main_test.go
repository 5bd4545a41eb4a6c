// Package journeys tests the whole program as its users meet it, with real git, real processes and a loopback GitHub.
//
// A journey costs about half a second of CPU for each run, so `go test` runs only one or two for each promise and each
// way in. The others call package slow.
package journeys

import (
	"flag"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestMain(m *testing.M) {
	// Many journeys wait for a stall, a deadline or a retry, so it takes several for each core to keep it busy.
	if parallel := flag.Lookup("test.parallel"); parallel != nil {
		_ = parallel.Value.Set(strconv.Itoa(5 * runtime.GOMAXPROCS(0)))
	}
	stage.Main(m)
}

// The example of most journeys: the file `a` holds "old", and the gate wants "ok".
const (
	fix  = "echo ok > a"
	half = "echo half > a"
	hang = "sleep 999"
	gate = "grep -qx ok a"
)

// world is a repository on the loopback GitHub.
type world struct {
	*hub.Hub
	t *testing.T
}

// newWorld starts a parallel test with the example's file and any others on the default branch.
func newWorld(t *testing.T, files hub.Files) world {
	t.Helper()
	t.Parallel()
	w := world{hub.New(t), t}
	all := hub.Files{"a": "old\n"}
	maps.Copy(all, files)
	w.Commit(hub.DefaultBranch, all)
	return w
}

// with gives the inputs of the task "fix" with the example's gate, changed by others. Each verdict takes one pass of
// the gates, so that journeys about other things can count them and stay quick.
func with(others stage.Inputs) stage.Inputs {
	inputs := stage.Inputs{
		"name": "fix", "prompt": "Make a hold ok", "verify": gate, "clean_verify": "false", "prove": "false",
	}
	maps.Copy(inputs, others)
	return inputs
}

// fullEvidence puts back the defaults that `with` turns off: the fresh checkout and the proof.
var fullEvidence = stage.Inputs{"clean_verify": "auto", "prove": "true"}

// nightly is a new job of a scheduled run.
func (w world) nightly() *hub.Job { return w.NewJob(w.ScheduleEvent(), hub.CheckoutV6) }

// run runs the action in a new scheduled job.
func (w world) run(inputs stage.Inputs, env ...string) *stage.Step {
	w.t.Helper()
	return stage.RunStep(w.t, w.nightly(), inputs, env...)
}

func wantFacts(t *testing.T, task work.TaskResult, ending work.Ending, verdict work.Verdict, outcome work.Outcome) {
	t.Helper()
	if task.Ending != ending || task.Verdict != verdict || task.Outcome != outcome {
		t.Fatalf("%s is %s, %s, %s (%s); want %s, %s, %s",
			task.Task, task.Ending, task.Verdict, task.Outcome, task.Reason, ending, verdict, outcome)
	}
}

func wantCode(t *testing.T, p *stage.Process, code int) {
	t.Helper()
	if p.Code != code {
		t.Fatalf("exit code %d, want %d", p.Code, code)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unwanted %q in:\n%s", part, text)
		}
	}
}

// wantFile checks a file at a ref or a sha of the remote. The content "" means that there is no such file.
func (w world) wantFile(rev, path, content string) {
	w.t.Helper()
	if got, _ := w.File(rev, path); got != content {
		w.t.Errorf("%s:%s holds %q, want %q", rev, path, got, content)
	}
}

// onlyDraft is the repository's only pull request, which must be an open draft.
func (w world) onlyDraft() hub.Pull {
	w.t.Helper()
	pulls := w.Pulls()
	if len(pulls) != 1 || !pulls[0].Draft || pulls[0].Closed {
		w.t.Fatalf("the pull requests are %+v, want one open draft", pulls)
	}
	return pulls[0]
}

// keptArtifacts are those that hold work, which leaves out the transcripts.
func (w world) keptArtifacts() []hub.Artifact {
	return slices.DeleteFunc(w.Artifacts(), func(a hub.Artifact) bool { return strings.HasPrefix(a.Name, "transcript-") })
}
