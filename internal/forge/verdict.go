package forge

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// PostVerdict sets the commit's status, and puts the verdict where the task's people look: on its issue, else on its
// draft, else in an issue of its own.
//
// Two runs of one task may end at once. Each looks for the other's draft or issue after it has opened its own, so at
// least one of them sees both, and closes the issue.
func (g *GitHub) PostVerdict(ctx context.Context, r work.Report, t work.Target) work.Delivery {
	// A status says something of the commit, so the base, which stands in for no changes, must never get one.
	if r.Work.Commit != r.Base && (r.Ref != "" || r.Delivery.Branch != "") {
		r.Delivery = g.noting(r.Delivery, g.setStatus(ctx, r.Evidence))
	}
	// Without a route the task's draft was never looked for, and one that is open is no news.
	mayLose := r.Delivery.Pull == 0 && t.Draft == 0 && r.Question == "" && t.PublishBlocker == ""
	if d, lost := g.tellWinner(ctx, r, mayLose); lost {
		return d
	}
	if r.Delivery.Pull != 0 && t.Draft == 0 && r.Task.Issue == 0 && !t.IssueOpen {
		// A token that may not read issues has opened none.
		if issue, found, _ := g.client.FindRecentIssue(ctx, render.Marker(r.Task.Name), g.began); found {
			t.OwnIssue, t.IssueOpen = issue.Number, true
		}
	}
	d, ownIssueOpen := g.tell(ctx, r, t)
	r.Delivery = d
	if d, lost := g.tellWinner(ctx, r, mayLose && ownIssueOpen); lost {
		return g.noting(d, g.client.CloseIssue(ctx, d.Issue))
	}
	return d
}

// tellWinner puts the verdict on a draft that another run has opened since this one began, if it is to look for one.
func (g *GitHub) tellWinner(ctx context.Context, r work.Report, look bool) (_ work.Delivery, found bool) {
	if !look {
		return r.Delivery, false
	}
	draft := g.OpenDraft(ctx, r.Task.Branch())
	if !draft.Open {
		return r.Delivery, false
	}
	comment, err := g.comment(ctx, draft.Number, render.Marker(r.Task.Name), render.Verdict(r, g.links))
	r.Delivery.CommentURL = cmp.Or(comment.URL, r.Delivery.CommentURL)
	return g.noting(r.Delivery, err), true
}

// tell posts the verdict, and reports whether it is in an open issue of Salvage's own.
func (g *GitHub) tell(ctx context.Context, r work.Report, t work.Target) (_ work.Delivery, inOwnIssue bool) {
	d, marker, body := r.Delivery, render.Marker(r.Task.Name), render.Comment(r, g.links)
	needsPerson := r.Question != "" || d.Pull == 0 && !r.FoundNothingToDo()
	// A question is asked on an issue, where it stays open when the draft is merged.
	asksElsewhere := r.Question != "" && r.Task.Issue == 0
	// A draft's own body is its verdict, until a later run has something else to say.
	number := cmp.Or(r.Task.Issue, t.Draft)
	if pull := cmp.Or(d.Pull, t.Draft); pull != 0 && r.AnswersRound() {
		d, needsPerson = g.answerRound(ctx, pull, t.Run, r), asksElsewhere
		// The verdict on the issue is still true after a round that changed nothing.
		if number == pull || r.Outcome == work.Unchanged {
			number = 0
		}
	}
	if number != 0 {
		comment, err := g.comment(ctx, number, marker, render.Verdict(r, g.links))
		d.CommentURL, needsPerson = comment.URL, needsPerson && (api.IsNotFound(err) || asksElsewhere)
		d = g.noting(d, err)
	}
	if !needsPerson && !t.IssueOpen {
		return d, false
	}
	issue, err := g.editOwnIssue(ctx, t.OwnIssue, marker, body)
	switch {
	case err != nil:
	case issue.Number == 0 && needsPerson:
		issue, err = g.client.CreateIssue(ctx, render.IssueTitle(r), body, marker)
	case issue.Number != 0 && !needsPerson:
		err = g.client.CloseIssue(ctx, issue.Number)
	}
	d.Issue = issue.Number
	if needsPerson && issue.Number != 0 {
		d.CommentURL = issue.URL
	}
	return g.noting(d, err), needsPerson && issue.Number != 0
}

// editOwnIssue writes the verdict into the issue that Salvage opened for the task. It gives the zero Issue if there is
// none.
func (g *GitHub) editOwnIssue(ctx context.Context, known int, marker, body string) (work.Issue, error) {
	if known != 0 {
		if err := g.client.EditIssue(ctx, known, body); !api.IsNotFound(err) {
			return work.Issue{Number: known, URL: fmt.Sprintf("%s/issues/%d", g.links.RepoURL, known)}, err
		}
	}
	issue, found, err := g.client.FindIssue(ctx, marker)
	if err != nil || !found {
		return work.Issue{}, err
	}
	return issue, g.client.EditIssue(ctx, issue.Number, body)
}

// RecordVerdict replaces the stored verdict on a pull request's head, and sets the commit's status.
func (g *GitHub) RecordVerdict(ctx context.Context, pull int, e work.Evidence) error {
	stored := g.storeVerdict(ctx, pull, e)
	if stored != nil {
		stored = fmt.Errorf("store the verdict, without which this head cannot be merged by a comment: %w", stored)
	}
	return cmp.Or(g.setStatus(ctx, e), stored)
}

func (g *GitHub) storeVerdict(ctx context.Context, pull int, e work.Evidence) error {
	ref := history.VerdictRef(pull)
	old, err := g.Vault.RemoteRefs(ctx, ref)
	if err != nil {
		return err
	}
	verdict := history.Verdict{Format: history.Format, Time: time.Now().UTC(), Commit: e.Commit, Verdict: e.Verdict}
	commit, err := g.Vault.EmptyCommit(ctx, verdict.Message())
	if err == nil {
		_, err = g.Vault.Push(ctx, vault.Update{Ref: ref, Old: old[ref], New: commit})
	}
	return err
}

// setStatus shows a verdict on its commit.
func (g *GitHub) setStatus(ctx context.Context, e work.Evidence) error {
	state, description := render.Status(redact.Fields(g.secrets, e))
	return g.client.SetStatus(ctx, e.Commit, state, description, g.links.RunURL)
}

// comment puts a text into a conversation: into the reply to a command, or else into the comment with a marker.
func (g *GitHub) comment(ctx context.Context, number int, marker, text string) (work.Comment, error) {
	if number == g.command.Issue {
		return g.reply(ctx, number, text)
	}
	return g.client.UpsertComment(ctx, number, marker, text)
}
