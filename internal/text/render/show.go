package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/overview"
	"salvage/internal/work"
)

// Shown is all that is known of one run of a task.
type Shown struct {
	Task overview.Task
	// Runs are the task's, oldest first, and Record is the one that is shown. It is zero if there is none.
	Runs   []history.Record
	Record history.Record
	// Folder is the run's state folder, or "" if this machine has none. Unreadable is what is wrong with its journal.
	Folder     string `mask:"-"`
	Unreadable string
	// Report, Steps and Logs come from that folder.
	Report *work.Report
	Steps  []TimedStep
	Logs   []Log
	// Live and Killed are for a run that has not ended.
	Live, Killed bool
	// Patch is nil if there is no work, or if it is Pruned from the repository.
	Patch  *Patch
	Pruned bool
}

// Show is what `salvage show` prints.
func Show(s Shown, links work.RunLinks) string {
	facts := struct {
		Shown
		Standing, Verdict, Story string
	}{Shown: s, Standing: Standing(s.Task)}
	if s.Report != nil {
		facts.Verdict = strings.TrimSpace(Terminal(*s.Report, links))
	}
	facts.Story = strings.TrimSpace(terminal.execute("record-story", budgets[1], s.Record.Story))
	return terminal.execute("show.txt.tmpl", budgets[0], facts)
}

// Timeline is the table of a run's steps.
func (s Shown) Timeline() string {
	var rows [][]string
	for _, step := range s.Steps {
		name, result, cost := string(step.Kind), step.Result, ""
		if step.Label != "" && step.Label != name {
			name += " (" + step.Label + ")"
		}
		if step.Usage != nil {
			result, cost = cmp.Or(result, "not ended"), spending(work.CostOf(*step.Usage, false))
		}
		start := step.Start.Local().Format(time.TimeOnly)
		rows = append(rows, []string{"", start, OneLine(name), seconds(step.Seconds), OneLine(result), cost})
	}
	if s.Report.Spent() > 0 {
		rows = append(rows, []string{"", "", "in all", elapsed(s.Report.Spent()), "", spending(s.Report.Cost())})
	}
	return strings.TrimSuffix(columns(rows), "\n")
}

// startOfDiff is as much as is printed unasked.
func startOfDiff(text string) some[string] {
	shown := first(strings.Split(strings.TrimSuffix(clean(text), "\n"), "\n"), 200)
	for i, line := range shown.Items {
		shown.Items[i] = clip(line, 500)
	}
	return shown
}

// Logs gives the text of some logs, each under its path.
func Logs(logs []Log) string {
	var out strings.Builder
	for _, log := range logs {
		fmt.Fprintf(&out, "==> %s <==\n%s\n", log.Path, strings.TrimRight(clean(log.Text), "\n"))
	}
	return out.String()
}

// Harmless gives another party's text without what a terminal would obey.
func Harmless(text string) string { return clean(text) }

func byteSize(bytes int64) string {
	switch size := float64(bytes); {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.0f KiB", size/(1<<10))
	case bytes < 1<<30:
		return fmt.Sprintf("%.1f MiB", size/(1<<20))
	default:
		return fmt.Sprintf("%.1f GiB", size/(1<<30))
	}
}

// TimedStep is one row of a run's timeline.
type TimedStep struct {
	Kind    work.SpanKind `json:"kind"`
	Label   string        `json:"label"`
	Start   time.Time     `json:"start"`
	Seconds float64       `json:"seconds"`
	// Result is an agent's ending or the gates' verdict. It is empty for other steps, and for one that has not ended.
	Result string `json:"result"`
	// Usage is set for an agent.
	Usage *work.Usage `json:"usage"`
}

// Log is one file of a run's output.
type Log struct {
	Path  string `json:"path" mask:"-"`
	Bytes int64  `json:"bytes"`
	// Text is all of it, if it was asked for.
	Text string `json:"text,omitempty"`
}

// Patch is the difference between two commits.
type Patch struct {
	From    string        `json:"from" mask:"-"`
	To      string        `json:"to" mask:"-"`
	Changes []work.Change `json:"changes"`
	Text    string        `json:"text"`
	// Cut says that Text is only the start.
	Cut bool `json:"cut"`
}
