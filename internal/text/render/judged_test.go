package render

import (
	"salvage/internal/task/policy"
	"salvage/internal/work"
)

func proved() work.Report {
	return with(completed(), func(r *work.Report) {
		r.Evidence.Fresh, r.Evidence.Proof = true, work.Proof{Kind: work.Proved, By: []string{"TestQuoted"}}
	})
}

func judged() work.Report {
	return with(proved(), func(r *work.Report) {
		r.Description = work.Description{
			Title: "fix(parser): keep commas inside quoted fields", ByJudge: true,
			Summary: "A quoted field was split at its first comma, because `Split` ran before quotes were read. " +
				"The parser now reads a field at a time.\n\nAn unclosed quote used to be accepted, and is now an error.",
		}
		r.Judgement = work.Judgement{
			Requirements: []work.Requirement{
				{Text: "Quoted fields may hold commas", Met: true, Test: "TestQuoted", Support: work.FailsWithout},
				{Text: "Plain fields parse as before", Met: true, Test: "TestPlain", Support: work.Passes},
				{Text: "`Parse` documents quoting", Met: true, Support: work.OnlyRead},
			},
			Findings: []work.Finding{{Path: "parser.go", Line: 40, Text: "`field` could reuse its buffer."}},
		}
	})
}

func withOpenPoints() work.Report {
	return with(judged(), func(r *work.Report) {
		r.Outcome, r.Repairs = work.Salvaged, 1
		r.Judgement.Requirements[2] = work.Requirement{Text: "`Parse` documents quoting", Note: "Its comment is unchanged."}
		r.Judgement.Findings[0] = work.Finding{Path: "parser.go", Line: 12, Text: "Prints a debug line.", Blocking: true}
		r.Warnings = []work.Warning{{Kind: work.WarnStrayFiles, Detail: "it adds reproduce_bug.py"}}
	})
}

func unjudged() work.Report {
	return with(proved(), func(r *work.Report) {
		r.Description.Summary = r.Agent.FinalMessage
		noteUnjudged(r, policy.Stop{Reason: policy.JudgeFailed, Detail: "it stalled (no progress for 20m)"})
	})
}

func partOfPlan() work.Report {
	return with(judged(), func(r *work.Report) {
		r.Outcome, r.Parts, r.Rewound = work.Salvaged, work.Parts{Done: 2, Total: 3}, rewound().Rewound
		r.Reason = "The agent finished, and every gate passed on 2 of the plan's 3 parts; " +
			"the next part was not finished."
	})
}

func firstLook() JudgeData {
	r := judged()
	r.Evidence.Gates[0].Cases = map[string]work.TestStatus{
		"TestPlain": work.TestPassed, "TestQuoted": work.TestPassed, "TestWindows": work.TestSkipped,
	}
	return JudgeData{
		PromptData: PromptData{
			Task: r.Task, ReportFile: "/tmp/io/report", Earlier: []policy.Output{{Step: work.StepCode, Text: "All done."}},
		},
		Requirements: []string{"Quoted fields may hold commas", "`Parse` documents quoting"}, Evidence: r.Evidence,
		From: r.Base, Changes: r.Work.Changes, Diff: "+func TestQuoted(t *testing.T) {\n",
		Template: "## Why\n\n<!-- Say why. -->\n", Subjects: []string{"fix(lexer): count lines from 1"},
	}
}

func secondLook() JudgeData {
	d, r := firstLook(), withOpenPoints()
	d.Requirements, d.Earlier = d.Requirements[1:], work.Opinion{Judgement: r.Judgement, Description: r.Description}
	d.Unreadable, d.DiffCut = "its report could not be read, since it lists no requirements", true
	return d
}
