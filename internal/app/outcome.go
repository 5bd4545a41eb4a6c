package app

import (
	"encoding/json"
	"fmt"
	"os"

	"salvage/internal/policy"
	"salvage/internal/work"
)

// tally is what the tasks of a run add up to.
type tally struct {
	reports []work.Report
	// ran counts the tasks that got an agent, and refused those that something in the environment kept from one.
	ran, refused int
	// streak counts incomplete tasks in a row.
	streak int
	// halted says why no more tasks start.
	halted string
}

func (t *tally) add(report work.Report, state policy.State) {
	t.reports = append(t.reports, report)
	switch {
	case len(state.Runs) > 0:
		t.ran++
	case state.Refused():
		t.refused++
	}
	switch {
	case report.Outcome == work.Incomplete:
		t.streak++
	case report.Outcome.Delivered() && report.Rewound == nil:
		t.streak = 0
	}
	switch {
	case state.Saw(work.ProviderError):
		t.halted = "the model's provider failed"
	case !state.Safe():
		t.halted = fmt.Sprintf("the work on %s could not be saved, and the next task would roll it back", report.Task.Name)
	case report.Broken() && state.Blocked != "":
		t.halted = "Salvage itself failed"
	}
}

func (t *tally) skip(task work.Task, reason string) {
	t.reports = append(t.reports, work.Report{Task: task, Outcome: work.Skipped, Reason: reason})
}

// Outcome is the result of a use case that handles tasks.
type Outcome struct {
	Site    work.RunLinks
	Reports []work.Report
	// Halted says why a sweep stopped early, or is empty.
	Halted string
	// Result is the JSON record, and Path the file that holds it.
	Result []byte
	Path   string
	Code   int
}

// Outcome sums up the tasks that the session has run, and writes the record.
func (s *Session) Outcome() Outcome {
	t := s.tally
	o := Outcome{Site: s.Site, Reports: t.reports, Halted: t.halted, Path: s.shown(s.dir.result())}
	result := work.Result{Schema: work.ResultSchema, Run: s.Site.Run, Halted: t.halted != "", Tasks: []work.TaskResult{}}
	for _, report := range t.reports {
		result.Tasks = append(result.Tasks, report.Result())
		if report.Outcome == work.Incomplete && s.Options.FailOnIncomplete {
			o.Code = max(o.Code, work.ExitIncomplete)
		}
		if report.Broken() {
			o.Code = work.ExitFailed
		}
	}
	switch {
	case t.refused > 0 && t.ran == 0:
		o.Code = max(o.Code, work.ExitRefused)
	case t.refused > 0:
		o.Code = max(o.Code, work.ExitIncomplete)
	}
	o.Result, _ = json.MarshalIndent(result, "", "  ") // it holds nothing that JSON cannot spell
	o.Result = append(o.Result, '\n')
	s.dir.freeReserve()
	if err := os.WriteFile(s.dir.result(), o.Result, 0o600); err != nil {
		s.Console.Error("The result could not be written: %v", err)
		o.Path, o.Code = "", work.ExitFailed
	}
	return o
}

// Worst is the report that most needs a person, or the zero Report if there is none.
func (o Outcome) Worst() work.Report {
	rank := map[work.Outcome]int{work.Skipped: 1, work.Unchanged: 2, work.Completed: 3, work.Salvaged: 4, work.Incomplete: 5}
	weigh := func(r work.Report) int {
		if r.Broken() {
			return len(rank) + 1
		}
		return rank[r.Outcome]
	}
	var worst work.Report
	for _, report := range o.Reports {
		if weigh(report) > weigh(worst) {
			worst = report
		}
	}
	return worst
}
