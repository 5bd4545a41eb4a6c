package render

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"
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

// shownLines is how much of a diff is printed unasked.
const shownLines = 200

// Show is what `salvage show` prints.
func Show(s Shown, links work.RunLinks) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s. %s\n", OneLine(s.Task.Name), s.Task.State, Standing(s.Task))
	if s.Record.Run == "" {
		return out.String() + "It has not run yet.\n"
	}
	fmt.Fprintf(&out, "\nRun %s, %s\n\n%s", OneLine(s.Record.Run), localTime(s.Record.Time), s.verdict(links))
	if len(s.Steps) > 0 {
		out.WriteString("\nTimeline\n" + s.timeline())
	}
	switch {
	case s.Unreadable != "":
		fmt.Fprintf(&out, "\nThe journal in %s cannot be read, so there is no timeline: %s\n",
			s.Folder, OneLine(s.Unreadable))
	case s.Folder == "":
		out.WriteString("\nThis run's state folder is gone, with its timeline and logs: it was deleted, or the run had " +
			"another machine or --state-dir.\n")
	case len(s.Logs) > 0:
		fmt.Fprintf(&out, "\nLogs, in %s (--logs prints them)\n", filepath.Dir(s.Logs[0].Path))
		for _, log := range s.Logs {
			fmt.Fprintf(&out, "  %8s  %s\n", byteSize(log.Bytes), filepath.Base(log.Path))
		}
	}
	if len(s.Runs) > 1 {
		out.WriteString("\nAll runs (--run shows another)\n")
		for _, r := range s.Runs {
			fmt.Fprintf(&out, "  %s  %-10s  %s\n", OneLine(r.Run), OneLine(string(r.Outcome)), Cost(r.Cost()))
		}
	}
	return out.String() + s.diff()
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

func (s Shown) verdict(links work.RunLinks) string {
	r := s.Record
	switch {
	case s.Live:
		return "The run is still at work, so it has no verdict yet.\n"
	case s.Killed:
		return fmt.Sprintf("The run was killed before its verdict. Its worktree is under %s, and its last backup is %s.\n",
			filepath.Join(s.Folder, "private"), cmp.Or(r.Ref, "none"))
	case s.Report != nil:
		return Terminal(*s.Report, links)
	}
	text := OneLine(r.Reason) + "\n"
	if r.Question != "" {
		text += quoted(wrap(r.Question)) + "\n"
	}
	story := strings.TrimSpace(terminal.execute("record-story", budgets[1], r.Story))
	if r.Verdict.Drafts() && story != "" {
		text += "\n" + story + "\n"
	}
	text += "\n"
	spent := Cost(r.Cost())
	if r.Seconds > 0 {
		spent = elapsed(time.Duration(r.Seconds*float64(time.Second))) + ", " + spent
	}
	for _, row := range [][2]string{
		{"ending", string(r.Ending)}, {"verdict", string(r.Verdict)}, {"outcome", string(r.Outcome)},
		{"proof", r.Proved().Label()}, {"commit", r.Commit}, {"branch", r.Branch}, {"kept at", r.Ref}, {"spent", spent},
		{"run", r.RunURL},
	} {
		if row[1] != "" {
			text += fmt.Sprintf("  %-8s %s\n", row[0], OneLine(row[1]))
		}
	}
	for _, w := range r.Warnings {
		text += fmt.Sprintf("  warning  %s\n", OneLine(string(w.Kind)+": "+w.Detail))
	}
	if len(r.Failing) > 0 {
		text += "\nGates that did not pass\n  " + terminal.execute("gate-lines", budgets[1], r.Failing)
	}
	return text
}

func (s Shown) timeline() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, step := range s.Steps {
		name, result, cost := string(step.Kind), step.Result, ""
		if step.Label != "" && step.Label != name {
			name += " (" + step.Label + ")"
		}
		if step.Usage != nil {
			result, cost = cmp.Or(result, "not ended"), spending(work.CostOf(*step.Usage, false))
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", step.Start.Local().Format(time.TimeOnly), OneLine(name),
			elapsed(time.Duration(step.Seconds*float64(time.Second))), OneLine(result), cost)
	}
	if s.Report.Spent() > 0 {
		fmt.Fprintf(table, "  \tin all\t%s\t\t%s\n", elapsed(s.Report.Spent()), spending(s.Report.Cost()))
	}
	table.Flush()
	text := ""
	for line := range strings.Lines(out.String()) {
		text += strings.TrimRight(line, " \n") + "\n"
	}
	return text
}

func (s Shown) diff() string {
	if s.Pruned {
		return "\nIts commit is no longer in the repository, so there is no diff.\n"
	} else if s.Patch == nil {
		return ""
	}
	lines := strings.SplitAfter(strings.TrimSuffix(clean(s.Patch.Text), "\n"), "\n")
	text := fmt.Sprintf("\nDiff from %.7s to %.7s: %s\n", s.Patch.From, s.Patch.To, ChangeTotals(s.Patch.Changes))
	for _, line := range lines[:min(len(lines), shownLines)] {
		text += clip(strings.TrimSuffix(line, "\n"), 500) + "\n"
	}
	if len(lines) > shownLines || s.Patch.Cut {
		text += ellipsis + " and more; --diff prints all of it.\n"
	}
	return text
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

// Cleaned is what `salvage clean` did with the folder of one run.
type Cleaned struct {
	Path    string    `json:"path"`
	Run     string    `json:"run"`
	Changed time.Time `json:"changed"`
	Bytes   int64     `json:"bytes"`
	// Kept is the code of why it stays, or empty.
	Kept  string `json:"kept"`
	Error string `json:"error,omitempty"`
}

// Why a folder stays, besides the holds of package rundir.
const (
	KeptRecent = "recent"
	KeptFailed = "failed"
)
