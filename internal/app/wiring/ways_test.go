package wiring_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"salvage/internal/command/merge"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

// edits give files their new content, as a format for printf. The empty text deletes a file.
type edits map[string]string

func (e edits) script() string {
	script := "true"
	for _, path := range slices.Sorted(maps.Keys(e)) {
		if e[path] == "" {
			script += "; rm " + path
		} else {
			script += fmt.Sprintf("; printf '%s' > %s", e[path], path)
		}
	}
	return script
}

var baseFiles = edits{"one.txt": `1\n`, "two.txt": `2\n`, "one.png": `\0001`, "two.png": `\0002`}

// story is what a task and its target each do to the same base.
type story struct {
	task, target edits
	// rewritten says that the target drops the commit on which the task began.
	rewritten bool
}

// gate fails only where the two sides come together.
const gate = "test ! -e left || test ! -e right"

func newStory(seed uint64) story {
	random := rand.New(rand.NewPCG(seed, 0))
	side := func(name, ownFile string) edits {
		e := edits{name: name}
		for _, path := range slices.Sorted(maps.Keys(baseFiles)) {
			switch random.IntN(6) {
			case 0:
				e[path] = baseFiles[path][:len(baseFiles[path])-1] + "n" + name
			case 1:
				e[path] = ""
			}
		}
		if random.IntN(2) == 0 {
			e[ownFile] = name
		}
		return e
	}
	return story{task: side("task", "left"), target: side("target", "right"), rewritten: random.IntN(3) == 0}
}

// verdict is that on the two sides together, if no agent does anything about it.
func (s story) verdict() work.Verdict {
	for path, content := range s.task {
		if theirs, both := s.target[path]; both && theirs != content {
			return work.Void
		}
	}
	if s.task["left"] != "" && s.target["right"] != "" {
		return work.Red
	}
	return work.Green
}

// treeWith returns the id of the base's tree with some edits, as git alone makes it.
func treeWith(p *inprocess.Project, base string, all ...edits) string {
	both := edits{}
	for _, e := range all {
		maps.Copy(both, e)
	}
	return p.Sh(`cd "$(mktemp -d -p "$SHARED")"; git init -q; git -C ` + p.Dir + " archive " + base + " | tar x; " +
		both.script() + "; git add -A; git write-tree")
}

// way is one way in. Draft has an agent do the task, and update has one that does nothing bring the draft up to date.
// Merge then tries to land whatever there is.
type way struct {
	project func(*testing.T) *inprocess.Project
	draft   func(t *testing.T, p *inprocess.Project, agent string) work.Report
	update  func(t *testing.T, p *inprocess.Project, pull int) work.Report
	merge   func(t *testing.T, p *inprocess.Project, pull int)
}

func sweep(_ *testing.T, p *inprocess.Project, agent string) work.Report { return p.Run(agent) }

func sweepInTwoJobs(t *testing.T, p *inprocess.Project, agent string) work.Report {
	first, second := p.TwoJobs("run", inprocess.Options{"command": agent})
	if _, err := first.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	result, err := second.Publish(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result.Reports[0]
}

func mergeByComment(_ *testing.T, p *inprocess.Project, pull int) {
	p.Comment(pull, "/salvage merge", nil)
}

var ways = map[string]way{
	"sweep": {
		inprocess.OnGitHub, sweep,
		func(_ *testing.T, p *inprocess.Project, _ int) work.Report { return p.Run("true") },
		mergeByComment,
	},
	"bot": {
		inprocess.OnGitHub, sweep,
		func(_ *testing.T, p *inprocess.Project, pull int) work.Report {
			return p.Comment(pull, "/salvage update", nil).Reports[0]
		},
		mergeByComment,
	},
	"two jobs": {
		inprocess.OnGitHub, sweepInTwoJobs,
		func(_ *testing.T, p *inprocess.Project, pull int) work.Report {
			return p.CommentInTwoJobs(pull, "/salvage update", nil).Reports[0]
		},
		func(_ *testing.T, p *inprocess.Project, pull int) { p.CommentInTwoJobs(pull, "/salvage merge", nil) },
	},
	"laptop": {
		inprocess.OnLaptop, sweep,
		func(t *testing.T, p *inprocess.Project, _ int) work.Report {
			report, err := p.Continue("true", "")
			if err != nil {
				t.Fatal(err)
			}
			return report
		},
		func(t *testing.T, p *inprocess.Project, _ int) {
			// Without its draft, the task's work is that of the failed update.
			for range 2 {
				s := p.Open("merge", nil)
				merges, err := s.Merge().ToBranch(t.Context(), s.Backlog.Vault.User(s.Environ), []string{"fix"})
				if err != nil || merges[0].Result == merge.Failed {
					t.Fatal(merges, err)
				} else if merges[0].Result.Done() {
					return
				}
				p.Sh("git update-ref -d refs/heads/salvage/fix")
			}
		},
	},
}

func TestEveryWayInComesToTheSameTreeAndVerdict(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(16) {
		s := newStory(seed)
		kind := fmt.Sprint(s.verdict(), " ", s.rewritten)
		if seen[kind] { // each story takes four runs of every way in
			continue
		}
		standsForAll := s.rewritten && s.verdict() != work.Red
		seen[kind] = true
		for name, way := range ways {
			t.Run(fmt.Sprint(seed, " ", name), func(t *testing.T) {
				if !standsForAll || name != "two jobs" && name != "laptop" {
					slow.Test(t)
				}
				t.Logf("%+v", s)
				s.check(t, way)
			})
		}
	}
	for _, kind := range []string{"green false", "green true", "void false", "void true", "red false"} {
		if !seen[kind] {
			t.Errorf("no story is %s", kind)
		}
	}
}

func (s story) check(t *testing.T, w way) {
	p := w.project(t)
	p.Options["verify"], p.Options["update_drafts"] = gate, "true"
	p.MoveMain(baseFiles.script())
	base, dropped, rewrite := p.Git("rev-parse", "main"), edits{}, ""
	if s.rewritten {
		dropped, rewrite = edits{"dump.sql": "private"}, "git reset -q --hard "+base+"; "
		p.MoveMain(dropped.script())
	}
	git := p.Git
	if p.Hub != nil {
		git = p.Hub.Git
	}
	wantTree := func(what, revision string, all ...edits) {
		t.Helper()
		if git("rev-parse", revision+"^{tree}") != treeWith(p, base, all...) {
			t.Errorf("%s should have the edits %q, and has:\n%s", what, all, git("diff", "--stat", base, revision))
		}
	}

	drafted := w.draft(t, p, s.task.script())
	wantTree("the draft", "salvage/fix", dropped, s.task)
	p.MoveMain(rewrite + s.target.script())

	// A sweep leaves a draft alone that merges as it is.
	switch updated := w.update(t, p, drafted.Delivery.Pull); {
	case updated.Outcome == work.Skipped && (s.rewritten || s.verdict() == work.Void):
		t.Errorf("the draft was not updated: %s", updated.Reason)
	case updated.Outcome == work.Skipped:
	case updated.Verdict != s.verdict():
		t.Errorf("the update is %s, want %s", updated.Verdict, s.verdict())
	case updated.Verdict == work.Green:
		wantTree("the updated draft", "salvage/fix", s.task, s.target)
		wantReported(t, p, updated)
	default:
		wantTree("the draft after a failed update", "salvage/fix", dropped, s.task)
		wantReported(t, p, updated)
	}

	w.merge(t, p, drafted.Delivery.Pull)
	if s.verdict() == work.Green {
		wantTree("main", "main", s.task, s.target)
	} else {
		wantTree("main", "main", s.target)
	}
}

// wantReported checks that `salvage report` finds what a run has.
func wantReported(t *testing.T, p *inprocess.Project, run work.Report) {
	t.Helper()
	result, err := p.Invocation("report", nil).Report(t.Context())
	i := slices.IndexFunc(result.Reports, func(r work.Report) bool { return r.Work.Commit == run.Work.Commit })
	if err != nil || i < 0 || result.Reports[i].Verdict != run.Verdict {
		t.Errorf("the report should call %.7s %s, and says: %v\n%s",
			run.Work.Commit, run.Verdict, err, strings.TrimSpace(result.Verified))
	}
}
