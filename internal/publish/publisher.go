// Package publish gets work and verdicts to where people find them. When one way fails it goes on to the next
// (a draft, a branch with a compare link, a bundle), and says what happened and what mends it.
package publish

import (
	"context"

	"salvage/internal/redact"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// Forge is what publishing needs of GitHub.
type Forge interface {
	PullsFrom(ctx context.Context, branch string) ([]work.Pull, error)
	CreateDraft(ctx context.Context, title, body, head, base string) (work.Pull, error)
	EditPull(ctx context.Context, number int, title, body string) error
	AddLabels(ctx context.Context, number int, labels []string) error
	RequestReviewers(ctx context.Context, number int, reviewers []string) error
	SetStatus(ctx context.Context, sha, state, description, targetURL string) error
	UpsertComment(ctx context.Context, number int, marker, body string) (work.Comment, error)
	FindIssue(ctx context.Context, marker string) (work.Issue, bool, error)
	CreateIssue(ctx context.Context, title, body, marker string) (work.Issue, error)
	EditIssue(ctx context.Context, number int, body string) error
	CloseIssue(ctx context.Context, number int) error
}

// Config is what all tasks of a run share.
type Config struct {
	Vault *vault.Vault
	// Forge is nil when work goes to the user's own repository.
	Forge   Forge
	Secrets *redact.Secrets
	Site    work.RunLinks
	// BundleDir is where bundles are written, and Shown turns such a path into the one that people are told.
	BundleDir string
	Shown     func(path string) string
	// Upload stores a file as an artifact of the run, and gives its address. It is nil off a runner.
	Upload            func(ctx context.Context, name, path string) (url string, err error)
	Labels, Reviewers []string
}

// Target is where one task's work goes, as seen before its agent started. It is written to the journal.
type Target struct {
	// Run names this run's refs.
	Run        string `json:"run"`
	BaseBranch string `json:"base_branch"`
	// BranchHead is the commit that the task's branch had, or empty. The branch is only moved from there.
	BranchHead string `json:"branch_head,omitempty"`
	// Draft is the task's open pull request, or 0.
	Draft       int  `json:"draft,omitempty"`
	IssueIsPull bool `json:"issue_is_pull,omitempty"`
	// OwnIssue is the issue that an earlier run opened, and IssueOpen says that one may be open, known or not.
	OwnIssue  int  `json:"own_issue,omitempty"`
	IssueOpen bool `json:"issue_open,omitempty"`
	// Obstacle says why the work cannot go on the task's branch even if it is green.
	Obstacle string `json:"obstacle,omitempty"`
	// Inherited are the warnings about earlier commits of the open draft, and Preface begins the story.
	Inherited []work.Warning `json:"inherited,omitempty"`
	Preface   string         `json:"preface,omitempty"`
}

// Publisher delivers one task.
type Publisher struct {
	Config
	target Target
	// pushed gives the commit of each ref that this run has pushed.
	pushed map[string]string
	// changes keeps the diffstats, which every report of the task asks for again.
	changes map[[2]string][]work.Change
}

// New returns the publisher of one task.
func New(c Config, target Target) *Publisher {
	return &Publisher{Config: c, target: target, pushed: map[string]string{}, changes: map[[2]string][]work.Change{}}
}

// Complete adds to a report what only the publisher knows, and the diffstats.
func (p *Publisher) Complete(ctx context.Context, r work.Report) work.Report {
	r.BaseBranch, r.IssueIsPull = p.target.BaseBranch, p.target.IssueIsPull
	if p.target.Preface != "" && r.Outcome != work.Skipped {
		r.Timeline = append([]string{p.target.Preface}, r.Timeline...)
	}
	if r.Outcome.Delivered() && p.target.Draft != 0 {
		r.Timeline = append([]string{"This run added one commit to the draft. The changes listed here are only that commit's."}, r.Timeline...)
	}
	if r.Outcome.Delivered() {
		r.Warnings = append(r.Warnings[:len(r.Warnings):len(r.Warnings)], p.target.Inherited...)
	}
	if r.Work.Commit != "" && r.Work.Commit != r.Base {
		r.Work.Changes = p.diffstat(ctx, r.Base, r.Work.Commit)
	}
	if r.Rewound != nil {
		r.Rewound.Missing = p.diffstat(ctx, r.Work.Commit, r.Rewound.Commit)
	}
	return r
}

func (p *Publisher) diffstat(ctx context.Context, from, to string) []work.Change {
	key := [2]string{from, to}
	if p.changes[key] == nil {
		p.changes[key], _ = p.Vault.Read().Changes(ctx, from, to) // a report without it is still worth giving
	}
	return p.changes[key]
}
