package journeys

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"salvage/internal/task/journal"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// wholeRun is a run that the fault test breaks at every point.
type wholeRun struct {
	name, content string
	// issue says whether the task has one. Without, the verdict goes to an issue of Salvage's own.
	issue bool
	// moved says that a workflow has changed since the job's commit, so that the work must be carried.
	moved bool
}

// finish runs it, and gives the step with the diary of its agent and its gate.
func (r wholeRun) finish(w world, env ...string) (*stage.Step, diary) {
	step, d := r.start(w, env...)
	step.Wait()
	return step, d
}

func (r wholeRun) start(w world, env ...string) (*stage.Step, diary) {
	d := newDiary(w.t)
	inputs := agentRuns("echo "+r.content+" > a; "+d.notes("agent")+"true", stage.Inputs{
		"base_check": "report", "verify": gate + " && echo $(git rev-parse HEAD) >> " + string(d),
	})
	if r.issue {
		w.AddIssue(hub.Issue{Title: "Make a hold ok"})
		inputs["issue"] = "1"
	}
	if !r.moved {
		return stage.StartStep(w.t, w.nightly(), inputs, env...), d
	}
	w.Commit(hub.DefaultBranch, hub.Files{ciFile: "on: push\n"})
	w.RefuseWorkflows()
	job := w.nightly()
	w.bumpCI()
	return stage.StartStep(w.t, job, inputs, env...), d
}

// faults lists the ways to break the calls that a sound run made. Of a run whose base has moved, it takes only what the
// others lack: the exchanges from the push that is refused to the one that is taken. Rules that cannot be read only
// warn, and have a journey of their own.
func (r wholeRun) faults(calls []hub.Call) (faults []callFault) {
	count := map[hub.Kind]int{}
	for _, c := range calls {
		n, pushes := count[c.Kind], count[hub.Push]
		count[c.Kind]++
		carrying := c.Kind == hub.Push && pushes < 2 || c.Kind == hub.Fetch && pushes == 1
		if r.moved && carrying {
			faults = append(faults, callFault{c, n, false, false}, callFault{c, n, false, true})
		} else if !r.moved && (c.Kind == hub.API || c.Kind == hub.Push) && !strings.Contains(c.Path, "/rules/") {
			faults = append(faults, callFault{c, n, false, false}, callFault{c, n, true, false},
				callFault{c, n, false, true}, callFault{c, n, true, true})
		}
	}
	return faults
}

// quickFaults are the points that are tried without the tag slow: those at which work is nearest to being lost,
// published twice or called green.
var quickFaults = []string{
	"green push 0 after=false lasting=true",
	"green push branch after=true lasting=false",
	"green push branch after=false lasting=true",
	"green POST pulls after=true lasting=false",
	"green POST pulls after=false lasting=true",
	"green POST comments after=true lasting=false",
	"incomplete push 0 after=true lasting=true",
	"incomplete POST issues after=true lasting=false",
	"carried push 1 after=false lasting=true",
	"green killed after agent-ended",
	"green killed after verified",
	"green killed after published",
	"incomplete killed after captured",
}

// entryName is the kind of a journal entry's event, or what else the entry is.
func entryName(t *testing.T, line string) string {
	var entry journal.Entry
	must(t, json.Unmarshal([]byte(line), &entry))
	if entry.Event == nil {
		return "an entry"
	}
	return string(entry.Event.Kind)
}

// wantPoints checks that a doc has the count of a sweep's points, and that the quick ones are among them.
func wantPoints(t *testing.T, doc string, points, quick []string) {
	t.Helper()
	if figure := fmt.Sprintf(" %d fault points", len(points)); strings.Count(readDoc(t, doc), figure) != 1 {
		t.Errorf("%s should say%s, once", doc, figure)
	}
	for _, name := range quick {
		if !slices.Contains(points, name) {
			t.Errorf("%q is none of the points %q", name, points)
		}
	}
}

func TestNoFaultLosesWorkPublishesTwiceOrMakesAFalseGreen(t *testing.T) {
	t.Parallel()
	var points []string
	for _, r := range []wholeRun{
		{"green", "ok", true, false}, {"incomplete", "half", false, false}, {"carried", "ok", true, true},
	} {
		sound := world{hub.New(t), t}
		sound.Commit(hub.DefaultBranch, hub.Files{"a": "old\n"})
		step, d := r.finish(sound)
		r.check(sound, step, d)
		want := step.Task().Outcome

		for _, f := range r.faults(sound.Calls()) {
			name := fmt.Sprintf("%s %s after=%t lasting=%t", r.name, f.point(), f.after, f.lasting)
			points = append(points, name)
			t.Run(name, func(t *testing.T) {
				slow.Except(t, name, quickFaults...)
				r.survive(t, f, want)
			})
		}
		for entry, line := range slices.Collect(strings.Lines(journalOf(step))) {
			if r.moved && !strings.Contains(line, `"carry"`) && !strings.Contains(line, `"base-moved"`) {
				continue
			}
			name := r.name + " killed after " + entryName(t, line)
			points = append(points, name)
			t.Run(name, func(t *testing.T) {
				slow.Except(t, name, quickFaults...)
				r.surviveKill(t, entry+1)
			})
		}
	}
	wantPoints(t, "docs/performance.md", points, quickFaults)
}

// callFault fails the nth call of a kind, before its effect or after it and, if it lasts, all later ones too.
type callFault struct {
	// call is the one that a sound run made there.
	call           hub.Call
	n              int
	after, lasting bool
}

// point names the call by what it does, as in "push branch" or "POST pulls".
func (f callFault) point() string {
	switch {
	case f.call.Kind == hub.API:
		return f.call.Method + " " + path.Base(f.call.Path)
	case hub.PushTo("refs/heads/")(f.call):
		return "push branch"
	}
	return fmt.Sprint(f.call.Kind, " ", f.n)
}

// bringOn gives the count of the calls of its kind.
func (f callFault) bringOn(w world) *atomic.Int64 {
	var calls atomic.Int64
	w.Always(func(c hub.Call) bool {
		if c.Kind != f.call.Kind {
			return false
		}
		n := int(calls.Add(1)) - 1
		return n == f.n || f.lasting && n > f.n
	}, hub.Fault{After: f.after, Status: http.StatusBadGateway})
	return &calls
}

func (r wholeRun) survive(t *testing.T, f callFault, want work.Outcome) {
	w := newWorld(t, nil)
	calls := f.bringOn(w)
	step, d := r.finish(w)
	if int(calls.Load()) <= f.n {
		t.Fatal("the fault was never met")
	}
	if f.lasting && textIn(string(d)) == "" {
		wantCode(t, step.Process, work.ExitFailed) // it gave up before the agent, so there is no work
		return
	}
	r.check(w, step, d)
	// A passing fault costs nothing, and neither does a push that took effect.
	task := step.Task()
	if (!f.lasting || f.call.Kind == hub.Push && f.after) && (task.Outcome != want || len(task.Problems) > 0) {
		t.Errorf("the task is %s, with the problems %+v", task.Outcome, task.Problems)
	}
	if want.Delivered() && task.PullRequest == "" {
		wantCode(t, step.Process, work.ExitFailed)
	}
	if !f.lasting || f.call.Kind == hub.Push {
		r.wantOneVerdict(w)
	}
}

func (r wholeRun) surviveKill(t *testing.T, entry int) {
	w := newWorld(t, nil)
	step, d := r.finish(w, fmt.Sprintf("%s=%d", stage.KillAfter, entry))
	r.finishKilled(w, step, d)
}

func TestAKillInTheMiddleOfACallMakesNothingTwice(t *testing.T) {
	t.Parallel()
	green, red := wholeRun{"green", "ok", true, false}, wholeRun{"incomplete", "half", false, false}
	for name, c := range map[string]struct {
		run  wholeRun
		call hub.Match
	}{
		"preserving":         {green, hub.PushTo(work.RefPrefix + "fix/")},
		"pushing the branch": {green, hub.PushTo("refs/heads/")},
		"opening the draft":  {green, hub.On("POST", "/pulls")},
		"commenting":         {green, hub.On("POST", "/comments")},
		"opening the issue":  {red, hub.On("POST", "/issues")},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "opening the draft", "preserving")
			w, started := newWorld(t, nil), make(chan *stage.Step, 1)
			w.Once(c.call, hub.Fault{After: true, Drop: true, Do: func() { (<-started).Signal(syscall.SIGKILL) }})
			step, d := c.run.start(w)
			started <- step
			step.Wait()
			c.run.finishKilled(w, step, d)
		})
	}
}

// finishKilled runs the post step, which must own to a draft that is there and open none that is not.
func (r wholeRun) finishKilled(w world, step *stage.Step, d diary) {
	t := w.t
	wantCode(t, step.Process, -1)
	drafts := len(w.Pulls())
	wantCode(t, step.Post(), work.ExitOK)
	if len(w.Pulls()) != drafts || step.Task().Outcome.Delivered() != (drafts == 1) {
		t.Errorf("with %d drafts before the post step and %d after, the task is %s",
			drafts, len(w.Pulls()), step.Task().Outcome)
	}
	if textIn(string(d)) == "" {
		w.wantNothingGreen()
		return
	}
	r.check(w, step, d)
	r.wantOneVerdict(w)
}

func (r wholeRun) wantOneVerdict(w world) {
	w.t.Helper()
	if !r.issue {
		w.ownIssue()
	} else if len(w.Comments(1)) != 1 {
		w.t.Errorf("the comments are %+v", w.Comments(1))
	}
}

// check holds a run whose agent has worked to the promises.
func (r wholeRun) check(w world, step *stage.Step, d diary) {
	w.t.Helper()
	task := step.Task()
	if w.Git("for-each-ref", "--points-at", task.SHA) == "" {
		if len(w.keptArtifacts()) == 0 {
			w.t.Fatal("the work is in no ref and no artifact")
		}
		if got := w.follow(step.Job.Summary(), "a"); got != r.content+"\n" {
			w.t.Errorf("the bundle holds %q", got)
		}
	} else {
		w.wantFile(task.SHA, "a", r.content+"\n")
	}
	if len(w.Pulls()) > 1 || len(w.Comments(0)) > 1 || len(w.Issues()) > 1 {
		w.t.Errorf("there are %d pull requests, %d comments and %d issues",
			len(w.Pulls()), len(w.Comments(0)), len(w.Issues()))
	}
	calledGreen := []string{w.Tip("salvage/fix")}
	for _, status := range w.Statuses("") {
		if status.State == work.StatusSuccess {
			calledGreen = append(calledGreen, status.SHA)
		}
	}
	if task.Verdict == work.Green {
		calledGreen = append(calledGreen, task.SHA)
	}
	wantText(w.t, textIn(string(d)), calledGreen...)
	if len(w.Refs("refs/salvage/fix/records/")) > 0 && w.lastRecord().Outcome.Delivered() && w.Tip("salvage/fix") == "" {
		w.t.Errorf("the record claims a branch: %+v", w.lastRecord())
	}
}
