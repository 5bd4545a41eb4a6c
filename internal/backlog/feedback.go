package backlog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// readFeedback is the one reader of feedback, for a sweep, the digest and a run. It adds to the statuses of some tasks,
// by slug, what has been said in their conversations, and the reviews and the checks of their open drafts.
func (b Backlog) readFeedback(ctx context.Context, tasks map[string]work.Task, all statuses) {
	var conversations, drafts []int
	since := time.Now()
	for slug, task := range tasks {
		s := all[slug]
		conversations = append(conversations, s.Conversations(task)...)
		if number := s.Draft().Number; number != 0 {
			drafts = append(drafts, number)
		}
		// A comment may have come while the agent still worked, or before runs that the provider failed.
		if len(s.Records) > 0 && s.Records[0].Time.Before(since) {
			since = s.Records[0].Time
		}
	}
	comments, commentsUnread := b.Tracker.Comments(ctx, conversations, since.Add(-24*time.Hour))
	b.warnIf(commentsUnread, "Comments could not be read, so some may go unanswered for now")

	var unread string
	quiet, baseChecks := b.Tracker.Quiet(ctx, drafts), map[string][]work.Check{}
	for _, slug := range slices.Sorted(maps.Keys(tasks)) {
		s := all[slug]
		s.Feedback = work.Feedback{}
		if draft := s.Draft(); draft.Number != 0 && !quiet[draft.Number] {
			s.Feedback = b.FeedbackOn(ctx, draft.Number, cmp.Or(s.BranchHead, draft.HeadSHA))
			b.compareWithBase(ctx, s, baseChecks)
		}
		own := s.Conversations(tasks[slug])
		for _, c := range comments {
			if slices.Contains(own, c.Issue) {
				s.Comments = append(s.Comments, c)
			}
		}
		slices.SortFunc(s.Comments, work.Comment.Compare)
		s.CommentsUnread, unread = commentsUnread != nil, cmp.Or(unread, s.Unread)
		all[slug] = s
	}
	if unread != "" {
		b.Console.Warn("A draft's feedback may go unanswered, since Salvage %s", unread)
	}
}

// FeedbackOn reads the reviews of a pull request, and the checks on its head.
func (b Backlog) FeedbackOn(ctx context.Context, pull int, head string) work.Feedback {
	reviews, reviewsUnread := b.Tracker.Reviews(ctx, pull)
	checks, checksUnread := b.Tracker.Checks(ctx, head)
	f := work.Feedback{Comments: reviews, Checks: checks}
	if err := cmp.Or(checksUnread, reviewsUnread); err != nil {
		f.Unread = fault.Explain(err)
	}
	return f
}

// compareWithBase marks the failed checks that a draft's target fails too. Where the target's tip has no result yet,
// the commit that the draft began on decides. Known holds the checks of the commits that have been read.
func (b Backlog) compareWithBase(ctx context.Context, s plan.Status, known map[string][]work.Check) {
	failsOnBase := func(name string) bool {
		for _, commit := range []string{b.History.Branches[s.Draft().BaseBranch], s.Upstream()} {
			if _, read := known[commit]; !read && commit != "" {
				checks, err := b.Tracker.Checks(ctx, commit)
				if err != nil && s.Unread == "" {
					b.warnIf(err, "A failed check waits for the next run, since the base may fail it too")
					return true
				}
				known[commit] = checks
			}
			in := func(state work.CheckState) bool {
				return slices.ContainsFunc(known[commit], func(c work.Check) bool { return c.Name == name && c.State == state })
			}
			if in(work.CheckFailed) || in(work.CheckPassed) {
				return in(work.CheckFailed)
			}
		}
		return false
	}
	for i, check := range s.Checks {
		s.Checks[i].FailsOnBase = check.State == work.CheckFailed && failsOnBase(check.Name)
	}
}

// ReadFeedback returns the status of a task that is about to run, with its feedback as that is now.
func (b Backlog) ReadFeedback(ctx context.Context, at Location) plan.Status {
	task, all := at.Request.Task, statuses{at.Status.Slug: at.Status}
	b.readFeedback(ctx, map[string]work.Task{at.Status.Slug: task}, all)
	s := all[at.Status.Slug]
	if at.Target.IssueIsPull && task.Issue != at.Target.Draft {
		reviews, err := b.Tracker.Reviews(ctx, task.Issue)
		b.warnIf(err, "Reviews could not be read, so the agent may miss some")
		s.Comments = append(s.Comments, reviews...)
	}
	return s
}

// diagnosed bounds the failed checks of one round whose logs are read. More than that mostly fail for one reason.
const diagnosed = 10

// Diagnose adds to a round's failed checks their annotations and their logs.
func (b Backlog) Diagnose(ctx context.Context, round work.Round) {
	var unread error
	left := diagnosed
	for i, p := range round.Points {
		if p.Source != work.FromCheck {
			continue
		}
		if left--; left < 0 {
			p.Check.Run, p.Check.IsJob = 0, false
		}
		check, err := b.Tracker.Diagnose(ctx, p.Check)
		round.Points[i].Check, unread = check, cmp.Or(unread, err)
	}
	b.warnIf(unread, "The agent is told less of a failed check")
}
