package render

import (
	"time"

	"salvage/internal/work"
)

const (
	baseSHA = "1111111111111111111111111111111111111111"
	workSHA = "a1b2c3d4e5f60718293a4b5c6d7e8f9012345678"
	restSHA = "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432"
	repoURL = "https://github.example/acme/widgets"
)

var (
	site  = work.RunLinks{Run: "1234-1", RunURL: repoURL + "/actions/runs/1234", RepoURL: repoURL}
	night = time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC)
)

func span(kind work.SpanKind, label string, from, to time.Duration) work.Span {
	return work.Span{Kind: kind, Label: label, Start: night.Add(from), End: night.Add(to)}
}

func gateRun(command string, status work.GateStatus, code int, seconds float64, tail string) work.GateRun {
	return work.GateRun{Gate: work.Gate{Command: command, Status: status, ExitCode: code, Seconds: seconds}, Tail: tail}
}

func redGates() []work.GateRun {
	return []work.GateRun{
		gateRun("go vet ./...", work.GatePassed, 0, 3.24, ""),
		gateRun("go test ./...", work.GateFailed, 1, 41.2,
			"--- FAIL: TestQuoted (0.00s)\n    parser_test.go:31: got 2 fields, want 1\n\x1b[31mFAIL\x1b[0m\n"),
	}
}

// salvaged is a stalled run with a draft. The other fixtures are changes to it.
func salvaged() work.Report {
	return work.Report{
		Task: work.Task{Name: "fix-parser", Title: "Fix quoted fields in the parser", Prompt: "Fix quoted fields.", Issue: 12,
			Gates: []string{"go vet ./...", "go test ./..."}},
		Base: baseSHA, BaseBranch: "main", Ref: "refs/salvage/fix-parser/1234-1-1",
		Preserved: []string{"refs/salvage/fix-parser/1234-1-1"},
		Work: work.Snapshot{Commit: workSHA, Changes: []work.Change{
			{Path: "parser.go", Kind: work.FileEdited, Added: 24, Deleted: 6},
			{Path: "quoted_test.go", Kind: work.FileAdded, Added: 40},
		}},
		Delivery: work.Delivery{Branch: "salvage/fix-parser", Pull: 34, PullURL: repoURL + "/pull/34"},
		Facts: work.Facts{
			Outcome: work.Salvaged, Ending: work.Stalled, Verdict: work.Green,
			Reason: "The agent stalled, and its work is green.",
			Usage:  work.Usage{Tokens: new(int64(183000)), CostUSD: new(1.92)},
		},
		Details: work.Details{
			Agent: work.AgentRun{Ending: work.Stalled, Detail: "no progress for 20m",
				FinalMessage: "Quoted fields parse now. Starting the dev server to check.",
				Stall: &work.Stall{LastProgress: night.Add(14 * time.Minute), Quiet: 20 * time.Minute,
					OpenTool: "Bash: make serve", Processes: []string{"make serve"}}},
			Evidence: work.Evidence{Commit: workSHA, Verdict: work.Green, Gates: []work.GateRun{
				gateRun("go vet ./...", work.GatePassed, 0, 3.24, ""),
				gateRun("go test ./...", work.GatePassed, 0, 41.2, "ok  \twidgets/parser\t0.412s\n"),
			}},
			Subjects: []string{"Handle quotes inside fields"}, Attempts: 1,
			Spans: []work.Span{
				span(work.SpanSetup, "setup", 0, time.Minute), span(work.SpanAgent, "code", time.Minute, 14*time.Minute),
				span(work.SpanStall, "code", 14*time.Minute, 34*time.Minute),
				span(work.SpanGates, "", 34*time.Minute, 35*time.Minute),
			},
		},
	}
}

func with(r work.Report, change func(*work.Report)) work.Report {
	change(&r)
	return r
}

func completed() work.Report {
	return with(salvaged(), func(r *work.Report) {
		r.Outcome, r.Ending, r.Agent = work.Completed, work.Finished, work.AgentRun{FinalMessage: "Quoted fields parse now."}
	})
}

func incomplete() work.Report {
	return with(salvaged(), func(r *work.Report) {
		r.Outcome, r.Verdict, r.Delivery = work.Incomplete, work.Red, work.Delivery{}
		r.Reason, r.Repairs = "No repair or checkpoint was green.", 1
		r.Timeline = []string{"Attempt 1 stalled, and was red.", "Repair 1 finished, and was red."}
		r.Evidence = work.Evidence{Commit: workSHA, Verdict: work.Red, Gates: redGates()}
	})
}

func rewound() work.Report {
	return with(salvaged(), func(r *work.Report) {
		r.Rewound = &work.Rewind{Commit: restSHA, Ref: "refs/salvage/fix-parser/1234-1-2",
			Missing: []work.Change{{Path: "escape.go", Kind: work.FileAdded, Added: 11}}}
	})
}

func testsChanged() work.Report {
	return with(completed(), func(r *work.Report) {
		r.Evidence.BaseTests = &work.Evidence{Verdict: work.Red, Gates: redGates()}
		r.Evidence.Warnings = []work.Warning{{Kind: work.WarnTestsChanged, Detail: "deleted parser_test.go"}}
		r.Warnings = r.Evidence.Warnings
		r.Work.LeftOut = []work.LeftOut{{Path: "cache/", Reason: work.LeftTooMany}}
	})
}

func branchOnly() work.Report {
	return with(completed(), func(r *work.Report) {
		r.Delivery = work.Delivery{Branch: "salvage/fix-parser", CompareURL: repoURL + "/compare/main...salvage/fix-parser",
			Problems: []work.Problem{{What: "GitHub Actions may not create pull requests here.",
				Remedy: "Allow it under Settings, Actions, General."}}}
	})
}

func bundled() work.Report {
	return with(completed(), func(r *work.Report) {
		r.Outcome, r.Ref, r.Preserved, r.Reason = work.Incomplete, "", nil, "Every push was refused."
		r.Delivery = work.Delivery{Bundle: "/state/run 1/fix-parser.bundle", BundleRef: "refs/salvage/fix-parser/1234-1-1",
			Bundled:  map[string]string{"refs/salvage/fix-parser/1234-1-1": workSHA},
			Artifact: "salvage-fix-parser", ArtifactURL: repoURL + "/actions/runs/1234/artifacts/7",
			Problems: []work.Problem{{What: "The push was refused.", Remedy: "Give the job contents: write.", Fatal: true}}}
	})
}

func unchanged() work.Report {
	return work.Report{
		Task: salvaged().Task, Base: baseSHA, Work: work.Snapshot{Commit: baseSHA},
		Facts:   work.Facts{Outcome: work.Unchanged, Ending: work.Finished, Verdict: work.NoChanges},
		Details: work.Details{Agent: work.AgentRun{FinalMessage: "This works already."}},
	}
}

func skipped() work.Report {
	return work.Report{
		Task:  work.Task{Name: "bump-deps"},
		Facts: work.Facts{Outcome: work.Skipped, Reason: "It has an open draft."},
	}
}
