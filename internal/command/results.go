package command

import (
	"encoding/json"
	"os"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/task/policy"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Result is the result of a command that handles tasks.
type Result struct {
	Links   work.RunLinks
	Reports []work.Report
	// Halted says why a sweep stopped early, or is empty.
	Halted string
	// JSON is the record, and Path the file that holds it.
	JSON []byte
	Path string
	Code int
	// Verified is what a report says of the work that it verified.
	Verified string
	// Overview is where all tasks stand, if that was looked at.
	Overview *overview.Overview
}

// Results gathers what became of a run's tasks.
type Results struct {
	plan.Totals
	Process host.Process
	Host    host.Host
	Folder  *rundir.Dir
	Links   work.RunLinks
}

// Ended counts a task that the engine has taken to its end, and shows its verdict.
func (r *Results) Ended(report work.Report, state policy.State) work.Report {
	report = r.Show(report)
	r.Add(report, state)
	if state.Refused() {
		r.Host.Annotate([]work.Problem{{What: report.Task.Name + ": " + report.Reason, Fatal: true}})
	}
	return report
}

// Show prints a task's verdict, and returns the report with its secrets masked.
func (r *Results) Show(report work.Report) work.Report {
	report = redact.Fields(r.Process.Secrets, report)
	r.Process.Verdicts.Print(render.Terminal(report, r.Links) + render.RepliesForTerminal(report))
	r.Host.Annotate(report.Delivery.Problems)
	return report
}

// Skipped counts a task that is passed over, and returns its report.
func (r *Results) Skipped(task work.Task, why plan.Skip) work.Report {
	report := work.SkippedReport(task, render.Skip(task, why))
	if why.AnswerOn == 0 { // a merged draft's question may still be open
		report.Fate = string(overview.Fate(why.Reason))
	}
	if why.Reason != plan.CannotStart { // which is logged as an error
		r.Process.Console.Say("Skipping %s. %s", task.Name, report.Reason)
	}
	r.AddSkipped(report, why)
	return report
}

// Write writes the record of tasks that were no sweep.
func (r *Results) Write() Result { return r.WriteOf(r.Reports, "", r.ExitCode(false)) }

// WriteOf writes the record of some reports. Halted is why a sweep stopped early, or "".
func (r *Results) WriteOf(reports []work.Report, halted string, code int) Result {
	reports, path := redact.Fields(r.Process.Secrets, reports), r.Folder.Path("result.json")
	record := work.Result{Schema: work.ResultSchema, Run: r.Links.Run, Halted: halted != "", Tasks: []work.TaskResult{}}
	for _, report := range reports {
		record.Tasks = append(record.Tasks, report.Result())
	}
	text, _ := json.MarshalIndent(record, "", "  ") // it holds nothing that JSON cannot spell
	result := Result{
		Links: r.Links, Reports: reports, Halted: halted, JSON: append(text, '\n'), Path: r.Host.Shown(path), Code: code,
	}
	r.Folder.FreeReserve()
	if err := os.WriteFile(path, result.JSON, 0o600); err != nil {
		r.Process.Console.Error("The result could not be written: %v", err)
		result.Path, result.Code = "", work.ExitFailed
	}
	return result
}
