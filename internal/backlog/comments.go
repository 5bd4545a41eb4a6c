package backlog

import (
	"context"
	"slices"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/forge"
	"salvage/internal/work"
)

// readAnswers adds writers' comments to the statuses of the tasks that one would make due.
func (b Backlog) readAnswers(ctx context.Context, requests []plan.Request, all statuses) {
	var numbers []int
	slugsOf := map[int][]string{}
	since := time.Now()
	for _, r := range requests {
		status := all.of(r)
		if !r.Swept || plan.NotDue(r.Task, status).AnswerOn == 0 {
			continue
		}
		for _, number := range status.Conversations(r.Task) {
			numbers = append(numbers, number)
			slugsOf[number] = append(slugsOf[number], status.Slug)
		}
		// An answer may have come while the agent still worked, or before runs that the provider failed.
		if dayBefore := status.Records[0].Time.Add(-24 * time.Hour); dayBefore.Before(since) {
			since = dayBefore
		}
	}
	comments, err := b.Tracker.Comments(ctx, numbers, since)
	b.warnIf(err, "Comments could not be read, so a task that has been answered may be skipped")
	// A command is carried out by the bot, so it makes no task due.
	for _, c := range slices.DeleteFunc(comments, forge.IsCommand) {
		for _, slug := range slugsOf[c.Issue] {
			status := all[slug]
			status.Comments = append(status.Comments, c)
			all[slug] = status
		}
	}
}

// Feedback is what writers have said on a task.
type Feedback struct {
	Comments, Reviews []work.Comment
	// LastCommentID is the newest of Comments, or 0. It is nil if they could not all be read.
	LastCommentID *int64
	// Unread says that some could not be read.
	Unread bool
}

// ReadFeedback is the one reader of what an agent is told of people's words, whichever way the run was asked for.
// Reviews are those of the pull request that the task is on, and of the draft that it goes on with.
func (b Backlog) ReadFeedback(ctx context.Context, at Location) (f Feedback) {
	task := at.Request.Task
	comments, err := b.Tracker.Comments(ctx, at.Status.Conversations(task), time.Time{})
	b.warnIf(err, "Comments could not be read, so the agent may miss some")
	f.Comments, f.Unread = comments, err != nil
	if err == nil {
		f.LastCommentID = new(int64)
		for _, c := range comments {
			*f.LastCommentID = max(*f.LastCommentID, c.ID)
		}
	}

	var pulls []int
	if at.Target.IssueIsPull {
		pulls = append(pulls, task.Issue)
	}
	if at.Target.Draft != 0 && at.Request.Intent.UsesKeptWork() {
		pulls = append(pulls, at.Target.Draft)
	}
	for _, pull := range pulls {
		reviews, err := b.Tracker.Reviews(ctx, pull)
		b.warnIf(err, "Reviews could not be read, so the agent may miss some")
		f.Reviews, f.Unread = append(f.Reviews, reviews...), f.Unread || err != nil
	}
	return f
}
