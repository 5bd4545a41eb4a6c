package render

import (
	"cmp"
	"slices"
	"strings"

	"salvage/internal/backlog/overview"
	"salvage/internal/work"
)

// The issue that holds the digest is known by its first line, and found by its label.
const (
	DigestTitle  = "Salvage digest"
	DigestLabel  = "salvage-digest"
	DigestMarker = "<!-- salvage:digest: -->"
)

// NoticeMarker is the first line of a sweep's one comment on the digest. The jobs of a matrix share it.
func NoticeMarker(run string) string { return "<!-- salvage:digest:" + work.Slug(run) + " -->" }

// page is an overview, with the questions that its template asks.
type page struct {
	overview.Overview
	Links    work.RunLinks
	Markdown bool
	// most is the length of a section, and width the bytes of a question or a reason.
	most, width int
	byName      map[string]overview.Task
	roots       map[string]bool
}

// Digest is the overview as the body of an issue. If it does not fit, each section says how much it leaves out.
func Digest(o overview.Overview, s work.RunLinks) string { return markdown.page(o, s, bodyLimit) }

// DigestForSummary is Digest with the room of a job summary.
func DigestForSummary(o overview.Overview, s work.RunLinks) string {
	return "## Salvage digest\n\n" + markdown.page(o, s, summaryLimit)
}

// DigestForTerminal is Digest as plain text, with every task.
func DigestForTerminal(o overview.Overview, s work.RunLinks) string {
	plain := terminal
	plain.code = Code // commands stand in the midst of sentences
	return plain.page(o, s, 1<<30)
}

// DigestFooter ends the digest's issue.
func DigestFooter(s work.RunLinks) string {
	return "\n---\n\nLast changed by Salvage's " + markdown.execute("run", budgets[0], s) +
		"Answer and give commands on the linked pages: this one is overwritten.\n"
}

// Notice is the comment that tells the digest's subscribers of a sweep.
func Notice(o overview.Overview, s work.RunLinks) string {
	return "After " + strings.TrimSpace(markdown.execute("run", budgets[0], s)) + ": " + headline(o) + "."
}

func (m medium) page(o overview.Overview, s work.RunLinks, limit int) string {
	p := &page{Overview: o, Links: s, Markdown: m.bold("") != "", most: len(o.Tasks), width: 1500}
	p.byName, p.roots = map[string]overview.Task{}, map[string]bool{}
	for _, t := range o.Tasks {
		p.byName[work.Slug(t.Name)] = t
		if t.Draft != nil && t.Draft.Parent == "" {
			p.roots[t.Draft.Target] = true
		}
	}
	// Long texts give way before tasks do.
	for b := budgets[0]; ; b, p.width = budgets[2], 300 {
		text := m.execute("overview.tmpl", b, p)
		if len(text) <= limit || p.most == 0 {
			return text
		} else if b == budgets[2] {
			p.most = min(p.most, limit/100) * 9 / 10
		}
	}
}

func headline(o overview.Overview) string {
	var parts []string
	for _, lead := range overview.Leads {
		if n := len(o.Under(lead)); n > 0 && lead != overview.LeadFinished {
			parts = append(parts, thousands(int64(n))+" "+string(lead))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing awaits you")
}

// Headline counts the tasks that are not finished.
func (p *page) Headline() string { return capital(headline(p.Overview)) + "." }

// Spent is the cost of all the work that awaits a person.
func (p *page) Spent() (total work.Cost) {
	for _, t := range p.Tasks {
		if !t.State.Finished() {
			total = total.Plus(t.Cost)
		}
	}
	return total
}

// lastMonth begins the digest's last paragraph, in its template.
const lastMonth = "In the last 30 days: "

// DigestNews returns the part of a digest's issue that does not change by time alone.
func DigestNews(body string) string {
	body, _, _ = strings.Cut(body, "\n---\n")
	body, _, _ = strings.Cut(body, "\n"+lastMonth)
	return strings.TrimSpace(body)
}

// Section gives the first of the tasks with a lead.
func (p *page) Section(lead overview.Lead) some[entry] {
	var all []entry
	for _, t := range p.Under(lead) {
		all = append(all, entry{t, p})
	}
	return first(all, p.most)
}

// Heading starts a section.
func (p *page) Heading(text string) string {
	if p.Markdown {
		return "### " + text + "\n"
	}
	return text
}

// MergeAll is the command that merges the ready drafts on a laptop.
func (p *page) MergeAll() string {
	words := []string{"salvage", "merge"}
	for _, t := range p.Under(overview.LeadReady) {
		words = append(words, taskWord(t.Name))
	}
	return strings.TrimSpace(strings.Join(append(words, p.Links.MergeFlags), " "))
}

// fates is the finished tasks of one kind.
type fates struct {
	State overview.State
	Names some[string]
}

func (f fates) Word() string { return Say("fates", f.State, nil) }

func finished(names map[overview.State][]string, most int) (all []fates) {
	for _, state := range overview.States {
		if state.Finished() && len(names[state]) > 0 {
			all = append(all, fates{state, first(names[state], most)})
		}
	}
	return all
}

// Finished names the tasks that need nothing more, the most recently run first.
func (p *page) Finished() []fates {
	names := map[overview.State][]string{}
	for _, t := range slices.SortedStableFunc(slices.Values(p.Tasks), func(a, b overview.Task) int {
		return b.Last.Time.Compare(a.Last.Time)
	}) {
		names[t.State] = append(names[t.State], t.Name)
	}
	return finished(names, p.most)
}

// Mixed reports whether the drafts go into more than one branch.
func (p *page) Mixed() bool { return len(p.roots) > 1 }
