package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"salvage/internal/backlog/overview"
	"salvage/internal/work"
)

type summary struct {
	Links    work.RunLinks
	Halted   string
	Tally    string
	Cost     work.Cost
	Finished []fates
	// Rows are the tasks that ran, and Notes those of them about which there is more to say.
	Rows, Notes, Skipped some[view]
	Gantt                string
}

// Summary is the job summary. halted says why the sweep stopped early, or is empty.
func Summary(reports []work.Report, s work.RunLinks, halted string) string {
	data := summary{Links: s, Halted: halted, Tally: tally(reports), Gantt: gantt(reports)}
	var ran, notes, skipped []view
	over := map[overview.State][]string{}
	for _, r := range reports {
		v := newView(r, s)
		data.Cost = data.Cost.Plus(r.Cost())
		if fate := overview.State(r.Fate); fate != "" {
			over[fate] = append(over[fate], r.Task.Name)
		} else if r.Outcome == work.Skipped {
			skipped = append(skipped, v)
		} else {
			ran = append(ran, v)
		}
		needsPerson := r.Outcome == work.Incomplete || r.Outcome.Delivered() && r.Delivery.PullURL == ""
		if needsPerson || len(r.Delivery.Problems)+len(r.Resumed) > 0 || r.Question != "" || r.Undeclared() {
			notes = append(notes, v)
		}
	}
	return fit(summaryLimit, func(b budget) string {
		const rowsPerItem, notesPerItem = 100, 10
		data.Rows, data.Skipped = first(ran, b.items*rowsPerItem), first(skipped, b.items*rowsPerItem)
		data.Notes, data.Finished = first(notes, b.items*notesPerItem), finished(over, b.items*rowsPerItem)
		return markdown.execute("summary.md.tmpl", b, data)
	})
}

func tally(reports []work.Report) string {
	counts := map[work.Outcome]int{}
	for _, r := range reports {
		counts[r.Outcome]++
	}
	var parts []string
	for _, o := range []work.Outcome{work.Completed, work.Salvaged, work.Incomplete, work.Unchanged, work.Skipped} {
		if counts[o] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[o], o))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no tasks")
}

// ganttLimit stays under the 50,000 characters above which Mermaid draws nothing.
const ganttLimit = 40_000

var (
	notForMermaid = regexp.MustCompile(`[^\pL\pN_.-]+`)
	ganttTags     = map[work.SpanKind]string{
		work.SpanSetup: "done, ", work.SpanAgent: "active, ", work.SpanStall: "crit, ", work.SpanWait: "crit, ",
	}
)

func mermaidName(name string) string {
	return clip(strings.TrimSpace(notForMermaid.ReplaceAllString(name, " ")), 60)
}

// gantt draws where the time went, for as many tasks as fit.
func gantt(reports []work.Report) string {
	var chart strings.Builder
	var times []time.Time
	for _, r := range reports {
		if len(r.Spans) == 0 {
			continue
		}
		section := "  section " + cmp.Or(mermaidName(r.Task.Name), work.Slug(r.Task.Name)) + "\n"
		for _, span := range r.Spans {
			// A bar begins with its kind, so that no label is taken for one of Mermaid's keywords.
			label := string(span.Kind)
			if name := mermaidName(span.Label); name != "" && name != label {
				label += " (" + name + ")"
			}
			seconds := max(1, int(span.End.Sub(span.Start).Round(time.Second).Seconds()))
			start := span.Start.UTC().Format("2006-01-02T15:04:05")
			section += fmt.Sprintf("  %s :%s%s, %ds\n", label, ganttTags[span.Kind], start, seconds)
			times = append(times, span.Start, span.End)
		}
		if chart.Len()+len(section) > ganttLimit {
			break
		}
		chart.WriteString(section)
	}
	if chart.Len() == 0 {
		return ""
	}
	axis := "%H:%M"
	if slices.MaxFunc(times, time.Time.Compare).Sub(slices.MinFunc(times, time.Time.Compare)) < 10*time.Minute {
		axis += ":%S"
	}
	return "gantt\n  dateFormat YYYY-MM-DDTHH:mm:ss\n  axisFormat " + axis + "\n  todayMarker off\n" + chart.String()
}
