package publish

import (
	"context"
	"time"

	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Forge is what publishing needs of GitHub.
type Forge interface {
	PullsFrom(ctx context.Context, branch string) ([]work.Pull, error)
	AddLabels(ctx context.Context, number int, labels []string) error
	RequestReviewers(ctx context.Context, number int, reviewers []string) error
	FindIssue(ctx context.Context, marker string) (work.Issue, bool, error)
	FindRecentIssue(ctx context.Context, marker string, since time.Time) (work.Issue, bool, error)
	StandingIssues(ctx context.Context, label, marker string) ([]work.Issue, error)
	CloseIssue(ctx context.Context, number int) error
	ClosePull(ctx context.Context, number int) error
	RetargetPull(ctx context.Context, number int, base string) error

	// Each of these takes text, and so maskingForge must have it.
	CreateDraft(ctx context.Context, title, body, head, base string) (work.Pull, error)
	EditPull(ctx context.Context, number int, title, body string) error
	SetStatus(ctx context.Context, sha, state, description, targetURL string) error
	UpsertComment(ctx context.Context, number int, marker, body string) (work.Comment, error)
	CreateIssue(ctx context.Context, title, body, marker string, labels ...string) (work.Issue, error)
	RewriteIssue(ctx context.Context, number int, body string) error
	EditIssue(ctx context.Context, number int, body string) error
}

// maskingForge masks every text on its way to GitHub.
type maskingForge struct {
	Forge
	secrets *redact.Secrets
}

func (m maskingForge) CreateDraft(ctx context.Context, title, body, head, base string) (work.Pull, error) {
	return m.Forge.CreateDraft(ctx, m.secrets.String(title), m.secrets.String(body), head, base)
}

func (m maskingForge) EditPull(ctx context.Context, number int, title, body string) error {
	return m.Forge.EditPull(ctx, number, m.secrets.String(title), m.secrets.String(body))
}

func (m maskingForge) SetStatus(ctx context.Context, sha, state, description, targetURL string) error {
	return m.Forge.SetStatus(ctx, sha, state, m.secrets.String(description), targetURL)
}

func (m maskingForge) UpsertComment(ctx context.Context, number int, marker, body string) (work.Comment, error) {
	return m.Forge.UpsertComment(ctx, number, marker, m.secrets.String(body))
}

func (m maskingForge) CreateIssue(
	ctx context.Context, title, body, marker string, labels ...string,
) (work.Issue, error) {
	return m.Forge.CreateIssue(ctx, m.secrets.String(title), m.secrets.String(body), marker, labels...)
}

func (m maskingForge) RewriteIssue(ctx context.Context, number int, body string) error {
	return m.Forge.RewriteIssue(ctx, number, m.secrets.String(body))
}

func (m maskingForge) EditIssue(ctx context.Context, number int, body string) error {
	return m.Forge.EditIssue(ctx, number, m.secrets.String(body))
}
