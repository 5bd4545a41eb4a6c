package render

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"salvage/internal/task/policy"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

// This file has what a person sees of a run on the command line, while it goes on and at its end.

// Doing names the step that an action is part of.
func Doing(a policy.Action) string {
	switch a.Kind {
	case policy.RunAgent:
		return string(a.Step.Public())
	case policy.Restore:
		return "setup"
	case policy.CheckBase, policy.Verify:
		return "gates"
	case policy.Wait:
		return "waiting"
	}
	return "saving"
}

// Running returns a line for each task that runs: its step, its time, its cost and its last action.
func Running(tasks []logs.Progress, now time.Time) string {
	var rows [][]string
	for _, t := range tasks {
		last, _, _ := strings.Cut(t.Last, "\n")
		rows = append(rows, []string{
			t.Task, t.Step, elapsed(now.Sub(t.Began)), usage(work.Usage{CostUSD: t.CostUSD}), last,
		})
	}
	return columns(rows)
}

// outcomes returns a table of the tasks that ran. Where only one did, its verdict stands just above.
func outcomes(reports []work.Report) string {
	rows := [][]string{{"TASK", "OUTCOME", "GATES", "TIME", "COST", "WORK"}}
	for _, r := range reports {
		if r.Outcome != work.Skipped {
			rows = append(rows, []string{
				OneLine(r.Task.Name), string(r.Outcome), cmp.Or(string(r.Verdict), "-"), elapsed(r.Spent()),
				cmp.Or(usage(work.Usage{CostUSD: r.Usage.CostUSD}), "-"),
				cmp.Or(r.Delivery.PullURL, r.Delivery.Branch, r.Ref, "-"),
			})
		}
	}
	if len(rows) <= 2 {
		return ""
	}
	return columns(rows)
}

// padding is what a table leaves after the last cell that has any text.
var padding = regexp.MustCompile(` +\n`)

func columns(rows [][]string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row[:len(row)-1], "\t")+"\t"+strings.ReplaceAll(row[len(row)-1], "\t", " "))
	}
	table.Flush()
	return padding.ReplaceAllString(out.String(), "\n")
}
