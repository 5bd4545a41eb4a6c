package forge

import (
	"context"
	"slices"
	"strings"

	"salvage/internal/backlog/overview"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Occasion is why the digest is brought up to date.
type Occasion int

// The occasions.
const (
	// Quietly is for a report, a command or a lone task. It notifies nobody.
	Quietly Occasion = iota
	// IdleSweep ran no task, and notifies only if the digest changed.
	IdleSweep
	// Sweep ran a task. It also reopens a digest that a person closed.
	Sweep
)

// Digest brings the repository's one digest up to date, and gives its address.
func (g *GitHub) Digest(ctx context.Context, o overview.Overview, why Occasion) (string, error) {
	o = redact.Fields(g.secrets, o)
	page := g.secrets.String(render.DigestMarker + "\n" + render.Digest(o, g.links))
	body := page + render.DigestFooter(g.links)
	issue, opened, err := g.digestIssue(ctx, body)
	old := strings.ReplaceAll(issue.Body, "\r\n", "\n")
	changed, hasNews := !strings.HasPrefix(old, page+"\n---\n"), render.DigestNews(old) != render.DigestNews(body)
	switch {
	case err != nil:
	case !issue.Open && why == Sweep:
		issue.Open, err = true, g.client.EditIssue(ctx, issue.Number, body)
	case changed:
		err = g.client.RewriteIssue(ctx, issue.Number, body)
	}
	if err == nil && issue.Open && (why == Sweep || why == IdleSweep && (hasNews || opened)) {
		_, err = g.client.UpsertComment(ctx, issue.Number, render.NoticeMarker(g.once), render.Notice(o, g.links))
	}
	return issue.URL, err
}

// digestIssue finds the digest, or opens it with a body. Two runs may open one each. Both then look again, so at least
// one sees both, and every run keeps the oldest that is open and closes the others.
func (g *GitHub) digestIssue(ctx context.Context, body string) (_ work.Issue, opened bool, _ error) {
	issues, err := g.client.StandingIssues(ctx, render.DigestLabel, render.DigestMarker)
	opened = err == nil && len(issues) == 0
	if opened {
		var own work.Issue
		own, err = g.client.CreateIssue(ctx, render.DigestTitle, body, render.DigestMarker, render.DigestLabel)
		if err == nil {
			issues, err = g.client.StandingIssues(ctx, render.DigestLabel, render.DigestMarker)
		}
		// A list can lag behind.
		if !slices.ContainsFunc(issues, func(i work.Issue) bool { return i.Number == own.Number }) {
			issues = append(issues, own)
		}
	}
	if err != nil {
		return work.Issue{}, false, err
	}
	kept := max(0, slices.IndexFunc(issues, func(i work.Issue) bool { return i.Open }))
	for _, twin := range issues[kept+1:] {
		if twin.Open {
			_ = g.client.CloseIssue(ctx, twin.Number) // the next run tries again
		}
	}
	return issues[kept], opened, nil
}
