package render

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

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
	for name, got := range map[string]string{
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
		"commit-message.txt":     CommitMessage(task, []string{"Handle quotes", "", "Add tests"}),
		"prompt-code.md":         Prompt(PromptData{Task: task, Step: work.StepCode}),
		"prompt-code-resumed.md": Prompt(PromptData{Task: task, Step: work.StepCode, FromPreserved: true,
			Notes: "Keep the API.", Plan: "Edit parser.go.", Tests: "Added TestQuoted."}),
		"prompt-plan.md":   Prompt(PromptData{Task: task, Step: work.StepPlan}),
		"prompt-tests.md":  Prompt(PromptData{Task: task, Step: work.StepTests, Plan: "Edit parser.go."}),
		"prompt-repair.md": Prompt(PromptData{Task: task, Step: work.StepRepair, Failing: new(incomplete().Evidence)}),
		"prompt-review.md": Prompt(PromptData{Task: task, Step: work.StepReview, Code: "Quoted fields parse now."}),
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
