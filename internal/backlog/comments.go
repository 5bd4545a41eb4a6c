package backlog

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// A command is carried out by the bot, so it makes no task due. One with notes for the agent goes into later prompts.
var (
	command   = regexp.MustCompile(`(?i)^[\s\p{Z}\x{FEFF}]*/salvage([\s\p{Z}]|$)`)
	withNotes = regexp.MustCompile(`(?i)^[\s\p{Z}\x{FEFF}]*/salvage[\t\p{Z}]+(run|continue)\b[.,:;!]*[\s\p{Z}]+\S`)
)

// manyConversations is the number above which one list of the repository's comments is cheaper than a list for each.
const manyConversations = 10

func (g *gitHub) Comments(ctx context.Context, numbers []int, since time.Time) (all []work.Comment, err error) {
	if len(numbers) > manyConversations {
		all, err = g.CommentsSince(ctx, since)
	} else {
		all, err = g.CommentsOn(ctx, numbers)
	}
	all, unknown := g.ByWriters(ctx, slices.DeleteFunc(all, func(c work.Comment) bool {
		bareCommand := command.MatchString(c.Body) && !withNotes.MatchString(c.Body)
		return bareCommand || render.IsOwn(c.Body) || !slices.Contains(numbers, c.Issue)
	}))
	return all, cmp.Or(err, unknown)
}

// readAnswers adds writers' comments to the statuses of the tasks that one would make due.
func (b Backlog) readAnswers(ctx context.Context, requests []plan.Request, statuses map[string]plan.Status) {
	var numbers []int
	since, slugsOf := time.Now(), map[int][]string{}
	for _, r := range requests {
		status := statuses[work.Slug(r.Task.Name)]
		if !r.Swept || plan.NotDue(r.Task, status).AnswerOn == 0 {
			continue
		}
		for _, number := range status.Conversations(r.Task) {
			numbers, slugsOf[number] = append(numbers, number), append(slugsOf[number], status.Slug)
		}
		// An answer may have come while the agent still worked, or before runs that the provider failed.
		since = slices.MinFunc([]time.Time{since, status.Records[0].Time.Add(-24 * time.Hour)}, time.Time.Compare)
	}
	comments, err := b.Tracker.Comments(ctx, numbers, since)
	if err != nil {
		b.Console.Warn("Comments could not be read, so a task that has been answered may be skipped: %s", fault.Explain(err))
	}
	for _, c := range comments {
		for _, slug := range slugsOf[c.Issue] {
			if status := statuses[slug]; !command.MatchString(c.Body) {
				status.Comments = append(status.Comments, c)
				statuses[slug] = status
			}
		}
	}
}
