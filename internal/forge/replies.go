package forge

import (
	"context"
	"strings"

	"salvage/internal/github/api"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// Replies is a run's voice on GitHub. It needs no repository, so the bot can refuse a command before it opens one.
type Replies struct {
	client  maskingClient
	secrets *redact.Secrets
	links   work.RunLinks
	// command is the comment that the run answers, if it answers one.
	command work.Comment
	// once names the run in the markers of what it posts only once.
	once string
}

// NewReplies makes the run's verdict its reply to a command, where both belong in one conversation. If the run is
// repeatable, each attempt of the workflow's run edits what the one before has posted.
func NewReplies(c *api.Client, s *redact.Secrets, links work.RunLinks, command work.Comment, repeatable bool) Replies {
	once := links.Run
	if repeatable {
		once, _, _ = strings.Cut(links.Run, "-")
	}
	return Replies{client: maskingClient{c, s}, secrets: s, links: links, command: command, once: once}
}

// Reply answers the run's command. It has one reply, so each text replaces the one before.
func (r Replies) Reply(ctx context.Context, number int, text string) error {
	_, err := r.reply(ctx, number, text)
	return err
}

func (r Replies) reply(ctx context.Context, number int, text string) (work.Comment, error) {
	marker := render.CommandMarker(r.once, r.command.ID)
	return r.client.UpsertComment(ctx, number, marker, marker+"\n"+text)
}
