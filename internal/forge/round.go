package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// answerRound posts a round's replies and its one comment, and notes what is still owed. The caller names the pull
// request, so a report that another job wrote cannot choose where it goes.
func (g *GitHub) answerRound(ctx context.Context, pull int, run string, r work.Report) work.Delivery {
	unreplied := g.replyInThreads(ctx, pull, r)
	comment, err := g.comment(ctx, pull, render.RoundMarker(run), render.Answer(r, g.links))
	d := g.noting(g.noting(r.Delivery, unreplied), err)
	d.CommentURL = comment.URL
	// The bot makes its own try at the reply to a command.
	d.Owed = work.Owed{Replies: unreplied != nil, Comment: err != nil && pull != g.command.Issue}
	return d
}

// replyInThreads posts nothing if the agent has answered only in its closing message.
func (g *GitHub) replyInThreads(ctx context.Context, pull int, r work.Report) (failure error) {
	for _, p := range r.Round.Points[:min(len(r.Round.Points), work.MaxPoints)] {
		if p.Source == work.FromLine && r.Round.HasReplies() {
			err := g.client.ReplyInThread(ctx, pull, p.ID, render.PointMarker(p.ID), render.ThreadReply(r, p, g.links))
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

// PostOwed takes the answers from the records, and then notes there that they are posted.
func (g *GitHub) PostOwed(ctx context.Context, s plan.Status) error {
	draft := s.Draft()
	owing := slices.DeleteFunc(slices.Clone(s.OpenRuns()), func(r history.Record) bool { return r.Owed == work.Owed{} })
	if !draft.Open || len(owing) == 0 {
		return nil
	}
	for _, record := range owing {
		report, links := record.Report(work.Task{Name: record.Task}), g.links
		links.Run, links.RunURL = record.Run, record.RunURL
		if record.Pull != 0 {
			report.Delivery.PullURL = draft.URL
		}
		err := g.replyInThreads(ctx, draft.Number, report)
		if err == nil && record.Owed.Comment {
			_, err = g.client.UpsertComment(ctx, draft.Number, render.RoundMarker(record.Run), render.Answer(report, links))
		}
		if err != nil {
			return fmt.Errorf("for %s, Salvage %w", s.Slug, err)
		}
	}
	return g.amendRecords(ctx, s.Slug, func(r *history.Record) {
		if slices.ContainsFunc(owing, func(posted history.Record) bool { return posted.Run == r.Run }) {
			r.Owed = work.Owed{}
		}
	})
}
