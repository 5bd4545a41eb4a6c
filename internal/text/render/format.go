package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

func short(sha string) string { return sha[:min(len(sha), 7)] }

func thousands(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count gives "1 gate" or "2 gates".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(int64(n)) + " " + noun
}

// elapsed keeps two units: 0.4s, 41s, 3m 5s, 2h 10m.
func elapsed(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	minutes := int(d.Round(time.Minute).Minutes())
	switch {
	case seconds < 10:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", max(0, d.Seconds())), ".0") + "s"
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%dm %ds", seconds/60, seconds%60), " 0s")
	}
	return strings.TrimSuffix(fmt.Sprintf("%dh %dm", minutes/60, minutes%60), " 0m")
}

func seconds(s float64) string { return elapsed(time.Duration(s * float64(time.Second))) }

// spent is the time from a task's first span to the end of its last, or "".
func spent(spans []work.Span) string {
	if len(spans) == 0 {
		return ""
	}
	return elapsed(work.Report{Details: work.Details{Spans: spans}}.Spent())
}

// usage names what is known, and is "" if nothing is.
func usage(u work.Usage) string {
	var parts []string
	if u.Tokens != nil {
		parts = append(parts, thousands(*u.Tokens)+" tokens")
	}
	if cost := u.CostUSD; cost != nil && *cost > 0 && *cost < 0.01 {
		parts = append(parts, "under $0.01")
	} else if cost != nil {
		parts = append(parts, fmt.Sprintf("$%.2f", *cost))
	}
	return strings.Join(parts, ", ")
}

// ChangeTotals sums a diffstat up: "2 files, +10 -3".
func ChangeTotals(changes []work.Change) string {
	var added, deleted int64
	for _, c := range changes {
		added, deleted = added+int64(c.Added), deleted+int64(c.Deleted)
	}
	return fmt.Sprintf("%s, +%s -%s", count(len(changes), "file"), thousands(added), thousands(deleted))
}

func (b budget) diffstat(changes []work.Change) string {
	shown := first(changes, b.items)
	sizes, width := make([]string, len(shown.Items)), 0
	for i, c := range shown.Items {
		sizes[i] = fmt.Sprintf("+%d -%d", c.Added, c.Deleted)
		if c.Binary {
			sizes[i] = "binary"
		}
		width = max(width, len(sizes[i]))
	}
	var rows []string
	for i, c := range shown.Items {
		rows = append(rows, fmt.Sprintf("%-7s  %-*s  %s", c.Kind, width, sizes[i], b.line(c.Path)))
	}
	return withMore(rows, shown.More)
}

// lines gives a list of untrusted texts, one a line, for a block.
func (b budget) lines(texts []string) string {
	shown := first(texts, b.items)
	rows := make([]string, len(shown.Items))
	for i, text := range shown.Items {
		rows[i] = b.line(text)
	}
	return withMore(rows, shown.More)
}

func withMore(rows []string, more int) string {
	if more > 0 {
		rows = append(rows, fmt.Sprintf("%s and %s more", ellipsis, thousands(int64(more))))
	}
	return strings.Join(rows, "\n")
}

func whyLeftOut(left work.LeftOut) string {
	if left.Replaced {
		return "only a secret's value, which the file has as REDACTED"
	}
	return cmp.Or(Say("left-out", left.Reason, nil), string(left.Reason))
}

// capital starts a sentence with one of Salvage's own clauses.
func capital(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] }

// Cost gives a price, and says so if it is not all known: "$1.92", "at least $1.92", "cost unknown".
func Cost(c work.Cost) string {
	price := usage(work.Usage{CostUSD: c.CostUSD})
	switch {
	case c.Runs == 0:
		return "no agent ran"
	case c.Unknown == 0:
		return price
	case c.CostUSD == nil && c.Tokens != nil && c.Runs == 1:
		return usage(c.Usage) + ", cost unknown"
	case c.CostUSD == nil:
		return "cost unknown"
	case c.Runs == 1:
		return fmt.Sprintf("at least $%.2f (the rest is unknown)", *c.CostUSD)
	}
	return fmt.Sprintf("at least $%.2f (the cost of %s is unknown)", *c.CostUSD, count(c.Unknown, "run"))
}

// spending is Cost with the tokens.
func spending(c work.Cost) string {
	text := Cost(c)
	if c.CostUSD != nil && c.Unknown == 0 {
		text += " (estimate)"
	}
	if c.Tokens != nil && c.CostUSD != nil {
		return usage(work.Usage{Tokens: c.Tokens}) + ", " + text
	}
	return text
}

// CommandLine returns a line that a person can type next, with the flags that it would otherwise lack.
func CommandLine(name, task, flags string) string {
	return strings.TrimSpace("salvage " + name + " " + taskWord(task) + " " + flags)
}

func taskWord(task string) string {
	if strings.HasPrefix(task, "-") || task != OneLine(task) {
		return work.BranchPrefix + work.Slug(task)
	}
	return ShellWord(task)
}

// Flag spells a flag with its value for a shell.
func Flag(name, value string) string { return "--" + name + " " + ShellWord(value) }

// PathList names the first few of some paths on one line.
func PathList(all []string) string { return OneLine(spell.Few(all)) }

// FailingGates shows the gates that did not pass on a terminal, each with the end of its output.
func FailingGates(e work.Evidence) string {
	return strings.TrimSuffix("  "+terminal.execute("gate-lines", budgets[1], e.Failing()), "  \n")
}
