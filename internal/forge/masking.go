package forge

import (
	"context"

	"salvage/internal/github/api"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// maskingClient masks every text on its way to GitHub. It must have each method of the client that takes one.
type maskingClient struct {
	*api.Client
	secrets *redact.Secrets
}

func (m maskingClient) CreateDraft(ctx context.Context, title, body, head, base string) (work.Pull, error) {
	return m.Client.CreateDraft(ctx, m.secrets.String(title), m.secrets.String(body), head, base)
}

func (m maskingClient) EditPull(ctx context.Context, number int, title, body string) error {
	return m.Client.EditPull(ctx, number, m.secrets.String(title), m.secrets.String(body))
}

func (m maskingClient) SetStatus(ctx context.Context, sha, state, description, targetURL string) error {
	return m.Client.SetStatus(ctx, sha, state, m.secrets.String(description), targetURL)
}

func (m maskingClient) UpsertComment(ctx context.Context, number int, marker, body string) (work.Comment, error) {
	return m.Client.UpsertComment(ctx, number, marker, m.secrets.String(body))
}

func (m maskingClient) ReplyInThread(ctx context.Context, number int, comment int64, marker, body string) error {
	return m.Client.ReplyInThread(ctx, number, comment, marker, m.secrets.String(body))
}

func (m maskingClient) CreateIssue(
	ctx context.Context, title, body, marker string, labels ...string,
) (work.Issue, error) {
	return m.Client.CreateIssue(ctx, m.secrets.String(title), m.secrets.String(body), marker, labels...)
}

func (m maskingClient) RewriteIssue(ctx context.Context, number int, body string) error {
	return m.Client.RewriteIssue(ctx, number, m.secrets.String(body))
}

func (m maskingClient) EditIssue(ctx context.Context, number int, body string) error {
	return m.Client.EditIssue(ctx, number, m.secrets.String(body))
}
