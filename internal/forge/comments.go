package forge

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"salvage/internal/text/render"
	"salvage/internal/work"
)

var (
	command          = regexp.MustCompile(`(?i)^[\s\p{Z}\x{FEFF}]*/salvage([\s\p{Z}]|$)`)
	commandWithNotes = regexp.MustCompile(`(?i)^[\s\p{Z}\x{FEFF}]*/salvage[\t\p{Z}]+(run|continue)\b[.,:;!]*[\s\p{Z}]+\S`)
)

// IsCommand reports whether a comment is for the bot.
func IsCommand(c work.Comment) bool { return command.MatchString(c.Body) }

// manyConversations is the number above which one list of the repository's comments is cheaper than a list for each.
const manyConversations = 10

// Comments leaves out the bot's commands, but for those with notes for the agent.
func (g *GitHub) Comments(ctx context.Context, numbers []int, since time.Time) (all []work.Comment, err error) {
	if len(numbers) > manyConversations {
		all, err = g.client.CommentsSince(ctx, since)
	} else {
		all, err = g.client.CommentsOn(ctx, numbers)
	}
	all, unknown := g.client.ByWriters(ctx, slices.DeleteFunc(all, func(c work.Comment) bool {
		bareCommand := IsCommand(c) && !commandWithNotes.MatchString(c.Body)
		return bareCommand || render.IsOwn(c.Body) || !slices.Contains(numbers, c.Issue)
	}))
	return all, cmp.Or(err, unknown)
}

// Reviews leaves out anybody else's, which could steer the agent.
func (g *GitHub) Reviews(ctx context.Context, pull int) ([]work.Comment, error) {
	all, err := g.client.ReviewComments(ctx, pull)
	if err != nil {
		return nil, err
	}
	return g.client.ByWriters(ctx, all)
}
