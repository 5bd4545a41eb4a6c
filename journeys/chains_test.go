package journeys

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// chain has each task rewrite the line that the one before wrote, which a plain merge after a squash cannot join.
var chain = map[string]string{
	"c-low": "RUN echo low > a",
	"b-mid": "---\nneeds: c-low\n---\nRUN grep -qx low a && echo mid > a",
	"a-top": "---\ndepends_on: [b-mid.md, C-Low]\npriority: 5\n---\nRUN grep -qx mid a && echo top > a",
}

// command has a writer comment on a task's newest pull request, and gives the reply.
func (s sweeper) command(task, body string, code int) string {
	s.t.Helper()
	return desk{s.world, s.inputs}.say(s.newest(task).Number, body, code)
}

func (s sweeper) newest(task string) hub.Pull {
	pulls := slices.DeleteFunc(s.Pulls(), func(p hub.Pull) bool { return p.Head != work.BranchPrefix+task })
	return pulls[len(pulls)-1]
}

// wantDraft checks that a task's draft is open on a target, is green, and changes only some files against it.
func (s sweeper) wantDraft(task, target, changed string) {
	s.t.Helper()
	draft := s.newest(task)
	if draft.Closed || draft.Base != target {
		s.t.Fatalf("the draft of %s is %+v, want it open on %s", task, draft, target)
	}
	if got := s.Git("diff", "--name-only", target+"..."+draft.Head); got != changed {
		s.t.Errorf("the draft of %s changes %q, want %q", task, got, changed)
	}
	if all := s.Statuses(draft.HeadSHA); len(all) == 0 || all[len(all)-1].State != work.StatusSuccess {
		s.t.Errorf("the head of %s has the statuses %v", task, all)
	}
}

func (s sweeper) wantAgents(want ...string) {
	s.t.Helper()
	if ran, _ := os.ReadFile(s.ranFile); !slices.Equal(strings.Fields(string(ran)), want) {
		s.t.Errorf("the agents of %q ran, want %v", ran, want)
	}
}

func (s sweeper) listed() (files []string) {
	s.t.Helper()
	job := s.nightly()
	wantCode(s.t, stage.RunStep(s.t, job, stage.Inputs{"mode": "list", "tasks": "tasks/*.md"}).Process, work.ExitOK)
	var matrix struct{ Include []struct{ Tasks string } }
	if err := json.Unmarshal([]byte(job.Outputs()["matrix"]), &matrix); err != nil {
		s.t.Fatal(err)
	}
	for _, due := range matrix.Include {
		files = append(files, due.Tasks)
	}
	return files
}

func TestAChainIsBuiltInOneNightAndMergedByComments(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, chain, nil)
	jobs := s.listed()
	if len(jobs) != 1 {
		t.Fatalf("the matrix has %q, want one job for the whole chain", jobs)
	}
	s.inputs["tasks"] = jobs[0]
	s.night("c-low", "b-mid", "a-top")
	s.inputs["tasks"] = "tasks/*.md"
	s.wantDraft("b-mid", "salvage/c-low", "a")
	s.wantDraft("a-top", "salvage/b-mid", "a")
	wantText(t, s.command("b-mid", "/salvage merge", work.ExitRefused), "merge draft 1 first")

	wantText(t, s.command("c-low", "/salvage merge", work.ExitOK), "**Merged**", "**Updated.**", "No agent was needed")
	s.wantDraft("b-mid", "main", "a")
	// A person merges the second, so the third is carried down by its own command.
	s.Merge(s.newest("b-mid").Number)
	wantText(t, s.command("a-top", "/salvage merge "+s.newest("a-top").HeadSHA, work.ExitOK), "**Merged**", "`main`")
	s.wantFile("main", "a", "top\n")
	s.wantAgents("c-low", "b-mid", "a-top")
	wantText(t, taskNamed(t, s.night().Result(), "a-top").Reason, "was merged")

	// The refs of the merged drafts are pruned by now.
	s.Commit(hub.DefaultBranch, hub.Files{"tasks/late.md": "---\nneeds: [c-low, a-top, gone]\n---\n" + goesGreen})
	wantText(t, s.night("late").Log(), `tasks/late.md: needs: there is no task "gone"`)
	s.wantDraft("late", "main", "late.txt")
}

func TestASweepReplacesADraftThatClosedWithItsTarget(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, chain, stage.Inputs{"max_runs": "1", "pr_labels": "night"})
	s.night("c-low", "b-mid", "a-top")
	old := s.newest("b-mid")
	s.Merge(s.newest("c-low").Number)
	s.Git("branch", "-D", "salvage/c-low")
	if !s.Pull(old.Number).Closed {
		t.Fatal("the draft outlived its target")
	}
	wantText(t, s.command("b-mid", "/salvage merge", work.ExitRefused), "/salvage update")
	wantFacts(t, taskNamed(t, s.night().Result(), "b-mid"), work.Finished, work.Green, work.Completed)
	s.wantDraft("b-mid", "main", "a")
	comments := s.Comments(old.Number)
	wantText(t, comments[len(comments)-1].Body, fmt.Sprintf("goes on in #%d", s.newest("b-mid").Number))

	s.Merge(s.newest("b-mid").Number)
	s.night()
	s.wantDraft("a-top", "main", "a")
	s.wantFile(s.Merge(s.newest("a-top").Number), "a", "top\n")
	if len(s.Pulls()) != 4 || !slices.Equal(s.newest("b-mid").Labels, []string{"night"}) {
		t.Errorf("the pull requests are %+v", s.Pulls())
	}
}

func TestAChainWaitsForARejectedDraftAndFollowsItsSuccessor(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"low": "RUN echo bad > rejected.txt", "up": "---\nneeds: low\n---\n" + goesGreen,
	}, nil)
	s.night("low", "up")
	s.command("low", "/salvage discard", work.ExitOK)
	s.Commit(hub.DefaultBranch, hub.Files{"tasks/next.md": "---\nneeds: up\n---\n" + goesGreen})
	result := s.night().Result()
	for _, task := range []string{"up", "next"} {
		wantText(t, taskNamed(t, result, task).Reason, "waits for low", "rejected")
	}
	if refs := s.Refs(work.RefPrefix + "next/"); len(refs) != 0 {
		t.Errorf("a task that waits has the refs %v", refs)
	}
	wantText(t, s.command("up", "/salvage merge", work.ExitRefused), "rejected")

	s.Commit(hub.DefaultBranch, hub.Files{"tasks/low.md": goesGreen})
	s.night("low", "next")
	s.wantDraft("up", "salvage/low", "up.txt")
	s.wantFile("salvage/next", "rejected.txt", "")
	s.wantFile("salvage/next", "low.txt", "done\n")
}

func TestAMatrixGetsWhatCanStartAndEachJobFindsItsNeeds(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{
		"left": goesGreen, "right": goesGreen,
		"both": "---\nneeds: left, right\n---\nRUN cat left.txt right.txt && echo both > both.txt",
	}, nil)
	if due := s.listed(); !slices.Equal(due, []string{"tasks/left.md", "tasks/right.md"}) {
		t.Errorf("the matrix has %v", due)
	}
	s.night("left", "right")
	s.inputs["tasks"] = "tasks/both.md"
	wantText(t, s.night().Task().Reason, "left and right", "not one chain")

	// The draft of right is older than the merge of left.
	s.Merge(s.newest("left").Number)
	wantFacts(t, s.night("both").Task(), work.Finished, work.Green, work.Completed)
	s.command("right", "/salvage merge", work.ExitOK)
	s.wantDraft("both", "main", "both.txt")

	s.Commit(hub.DefaultBranch, hub.Files{"tasks/left.md": "---\nneeds: both\n---\n" + goesGreen})
	step := s.night()
	wantCode(t, step.Process, work.ExitRefused)
	wantText(t, step.Log(), "both needs left needs both")
}

func TestAChainOnALaptop(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	files := map[string]string{"a": "old\n"}
	for name, text := range chain {
		files["tasks/"+name+".md"] = text + "\n"
	}
	l, ran := stage.NewLocal(t, files), filepath.Join(t.TempDir(), "ran")
	sweep := func() work.Result {
		run := l.Salvage("run", "--json", "--tasks", "tasks/*.md", "--verify", "test -s a", "--clean-verify=false",
			"--prove=false", "--command", `echo $SALVAGE_TASK >> `+ran+`; eval "$(grep -m1 '^RUN ' | cut -c5-)"`)
		wantCode(t, run, work.ExitOK)
		return stage.ParseResult(t, []byte(run.Stdout()))
	}
	sweep()
	if parent := l.Git("rev-parse", "salvage/a-top~2"); parent != l.Git("rev-parse", "salvage/c-low") {
		t.Fatalf("the chain begins at %s", parent)
	}
	l.Git("merge", "--squash", "salvage/c-low")
	l.Commit(nil)
	l.Git("branch", "-D", "salvage/c-low")
	wantFacts(t, taskNamed(t, sweep(), "b-mid"), work.Finished, work.Green, work.Completed)
	l.Git("merge", "--ff-only", "salvage/b-mid")
	sweep()
	l.Git("merge", "--ff-only", "salvage/a-top")
	wantText(t, l.Salvage("list", "--tasks", "tasks/*.md").Stdout(), "0 due")
	if agents, _ := os.ReadFile(ran); string(agents) != "c-low\nb-mid\na-top\n" || l.Git("show", "main:a") != "top" {
		t.Errorf("the agents of %q ran, and a holds %q", agents, l.Git("show", "main:a"))
	}
}
