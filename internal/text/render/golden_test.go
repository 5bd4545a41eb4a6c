package render

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	local := work.RunLinks{Run: "20260314-020000"}
	task := with(salvaged(), func(r *work.Report) {
		r.Task.Policy = work.Policy{
			PlanPrompt: "List the files to change.", TestsPrompt: "Use table tests.", ReviewPrompt: "Look for dead code.",
		}
	}).Task
	named := func(name string, r work.Report) work.Report { r.Task.Name = name; return r }
	prompt := func(d PromptData) string {
		d.DoneFile, d.BlockedFile, d.ReportFile = "/tmp/io/done", "/tmp/io/blocked", "/tmp/io/report"
		return Prompt(d)
	}
	resume := func(after work.AgentRun) string {
		return prompt(PromptData{Task: task, Resume: &Resume{After: after, Changes: salvaged().Work.Changes}})
	}
	resumed := with(completed(), func(r *work.Report) {
		r.Resumed, r.Resumes = []string{"Attempt 1 stalled (no progress for 20m); Salvage resumed it."}, 1
		r.Timeline = []string{r.Resumed[0], "The resumed agent finished; every gate passed."}
	})
	undeclared := with(completed(), func(r *work.Report) {
		r.Agent.FinalMessage = "I did the first of three parts."
		r.Warnings = []work.Warning{{Kind: work.WarnUndeclared, Detail: "the agent did not say that the task is done"}}
	})
	blocked := with(salvaged(), func(r *work.Report) {
		r.Ending, r.Agent, r.Question = work.Blocked, work.AgentRun{}, "Should @everyone get `v2`?\n```\nCloses #1"
	})
	proved := with(completed(), func(r *work.Report) {
		r.Evidence.Fresh, r.Evidence.Proof = true, work.Proof{Kind: work.Proved, By: []string{"TestQuoted", "TestEscaped"}}
		r.Evidence.Gates[1].Tests = &work.Tests{Passed: 212, Skipped: 3}
	})
	doubtful := with(testsChanged(), func(r *work.Report) {
		r.Evidence.Proof = work.Proof{Kind: work.Proved, By: []string{"go test ./..."}, ByGates: true, Unbuilt: true}
		r.Evidence.Dropped = []work.PassKind{work.PassFresh}
		r.Evidence.Gates[1].Tests = &work.Tests{Passed: 7, Failed: 2}
		r.Warnings = []work.Warning{{Kind: work.WarnInPlace, Detail: "there was no time"}}
	})
	noWorse := with(completed(), func(r *work.Report) {
		r.Outcome, r.Verdict, r.Evidence.Verdict, r.Evidence.SameOnBase = work.Salvaged, work.NoWorse, work.NoWorse, true
		gate := &r.Evidence.Gates[1]
		gate.Status, gate.ExitCode, gate.FailsOnBase, gate.Tail = work.GateFailed, 1, true, "FAIL"
		gate.Tests, gate.ReportNotes = &work.Tests{Passed: 210, Failed: 2}, []string{"the test report a.xml is cut off"}
		gate.Failures = []work.TestFailure{{Name: "TestDial", Message: "no network", OnBase: true}}
	})
	laptop := morning()
	for _, task := range laptop.Tasks {
		if task.Draft != nil {
			task.Draft.URL = ""
		}
	}
	continued := with(proved, func(r *work.Report) {
		r.Evidence.Proof, r.Timeline = work.Proof{Kind: work.Untested}, []string{addedOneCommit}
		r.Past.Runs = []work.RunBrief{
			{Run: "1100-1", Outcome: work.Incomplete, Reason: "A gate failed.", Cost: work.CostOf(work.Usage{}, false)},
			{Run: "1200-1", URL: repoURL + "/actions/runs/1200", Outcome: work.Completed, Commit: restSHA, Proof: "proved",
				Took: 12 * time.Minute, Cost: work.CostOf(work.Usage{CostUSD: new(0.5)}, false)},
		}

		readme := work.Change{Path: "README.md", Kind: work.FileEdited, Added: 3}
		r.Past.Changes = slices.Concat(salvaged().Work.Changes, []work.Change{readme})
	})
	for name, got := range map[string]string{
		"digest-laptop.txt":      DigestForTerminal(laptop, local),
		"draft-continued.md":     Draft(continued, site),
		"draft-completed.md":     Draft(completed(), site),
		"draft-salvaged.md":      Draft(salvaged(), site),
		"draft-rewound.md":       Draft(rewound(), site),
		"draft-tests-changed.md": Draft(testsChanged(), site),
		"comment-salvaged.md":    Comment(salvaged(), site),
		"comment-red.md":         Comment(incomplete(), site),
		"comment-branch-only.md": Comment(branchOnly(), site),
		"comment-bundle.md":      Comment(bundled(), site),
		"comment-unchanged.md":   Comment(unchanged(), site),
		"comment-skipped.md":     Comment(skipped(), site),
		"terminal-salvaged.txt":  Terminal(with(salvaged(), func(r *work.Report) { r.Delivery.PullURL = "" }), local),
		"terminal-red.txt":       Terminal(incomplete(), local),
		"terminal-github.txt":    Terminal(testsChanged(), site),
		"verification-green.md":  Verification(salvaged().Evidence, site),
		"verification-red.md":    Verification(incomplete().Evidence, site),
		"commit-message.txt": CommitMessage(
			CommitWords{task, judged().Description, []string{"Handle quotes", "", "Add tests"}}),
		"draft-judged.md":       Draft(judged(), site),
		"draft-open-points.md":  Draft(withOpenPoints(), site),
		"draft-unjudged.md":     Draft(unjudged(), site),
		"draft-plan.md":         Draft(partOfPlan(), site),
		"terminal-judged.txt":   Terminal(with(withOpenPoints(), func(r *work.Report) { r.Delivery.PullURL = "" }), local),
		"prompt-judge.md":       JudgePrompt(firstLook()),
		"prompt-second-look.md": JudgePrompt(secondLook()),
		"prompt-amend.md": prompt(PromptData{
			Task: task, Step: work.StepAmend, Open: withOpenPoints().Judgement, Failing: new(judged().Evidence),
		}),
		"prompt-part.md": prompt(PromptData{Task: task, Part: &Part{2, 3, "Task 2: Escapes", "Added the lexer."}}),
		"prompt-code.md": prompt(PromptData{Task: task, Step: work.StepCode}),
		"prompt-code-resumed.md": prompt(PromptData{Task: task, Step: work.StepCode, FromPreserved: true,
			Notes: "Keep the API.", Earlier: []policy.Output{
				{Step: work.StepPlan, Text: "Edit parser.go."}, {Step: work.StepTests, Text: "Added TestQuoted."},
			},
		}),
		"prompt-plan.md": prompt(PromptData{Task: task, Step: work.StepPlan}),
		"prompt-tests.md": prompt(PromptData{Task: task, Step: work.StepTests, Earlier: []policy.Output{
			{Step: work.StepPlan, Text: "Edit parser.go."},
		}}),
		"prompt-repair.md": prompt(PromptData{Task: task, Step: work.StepRepair, Failing: new(incomplete().Evidence)}),
		"prompt-review.md": prompt(PromptData{Task: task, Step: work.StepReview, Earlier: []policy.Output{
			{Step: work.StepCode, Text: "Quoted fields parse now."},
		}}),
		"draft-undeclared.md":  Draft(undeclared, site),
		"comment-resumed.md":   Comment(resumed, site),
		"comment-blocked.md":   Comment(blocked, site),
		"terminal-blocked.txt": Terminal(with(blocked, func(r *work.Report) { r.Delivery.PullURL = "" }), local),
		"summary-resumed.md":   Summary([]work.Report{resumed, named("vague", undeclared), named("asks", blocked)}, site, ""),
		"prompt-stalled.md":    resume(salvaged().Agent),
		"prompt-undeclared.md": resume(work.AgentRun{Ending: work.Finished, FinalMessage: "Part one is in."}),
		"prompt-answered.md": prompt(PromptData{Task: task, Notes: LastQuestion("Which database?"), Comments: []work.Comment{
			{Author: "maintainer", Body: "SQLite."}, {Author: "owner", Body: "No,\r\nPostgres."},
		}}),
		"draft-proved.md":       Draft(proved, site),
		"draft-no-worse.md":     Draft(noWorse, site),
		"terminal-doubtful.txt": Terminal(doubtful, site),
		"terminal-no-worse.txt": Terminal(noWorse, site),
		"prompt-no-worse.md":    prompt(PromptData{Task: task, Step: work.StepRepair, Failing: &noWorse.Evidence}),
		"prompt-void.md": prompt(PromptData{Task: task, Step: work.StepRepair, Failing: &work.Evidence{
			Verdict: work.Void, Mended: []string{"go.sum"}, Detail: "setup changed go.sum, which it leaves alone on the base",
		}}),
		"summary-empty.md": Summary(nil, site, ""),
		"summary.md": Summary([]work.Report{salvaged(), named("faster: lexer #2", incomplete()),
			named("docs", bundled()), named("idle", unchanged()), skipped()},
			site, "Three tasks in a row were incomplete."),
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join("testdata", name)
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("differs from %s; if that is meant, run with -update (-want +got):\n%s", file, diff)
			}
		})
	}
}

// Draft is Salvage's part of a draft's description, with no seal.
func Draft(r work.Report, s work.RunLinks) string { return body("draft", draftView(r, s)) }
