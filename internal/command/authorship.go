package command

import (
	"context"
	"sync"
	"time"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Account is the one that a token acts as.
type Account interface {
	IsBot() bool
	Author(ctx context.Context) (work.Author, error)
}

// NoAccount is for a repository that is not on GitHub.
type NoAccount struct{}

// IsBot is false.
func (NoAccount) IsBot() bool { return false }

// Author gives nobody.
func (NoAccount) Author(context.Context) (work.Author, error) { return work.Author{}, nil }

// Authorship settles whose name a run's commits bear, and whether GitHub signs them.
type Authorship struct {
	Account   Account
	Options   config.Options
	Obstacles *Obstacles
	Vault     *vault.Vault
	Links     work.RunLinks
	Console   *logs.Console

	named sync.Once
}

// accountWait bounds the lookup of the author, which a run can do without.
const accountWait = 10 * time.Second

// Check refuses a wish for signatures that cannot be met.
func (a *Authorship) Check() error {
	if a.Options.SignCommits != work.On || a.Account.IsBot() || a.Links.Local() || a.Options.HandsOff() {
		return nil
	}
	return fault.Refuse("%s is true, and GitHub signs no commit for a personal token; "+
		"use the job's token or a GitHub App (app_id and app_private_key)", a.Options.Spell("sign_commits"))
}

// Prepare names the author, and reports whether a task's commit is to be signed.
func (a *Authorship) Prepare(ctx context.Context, task work.Task, baseBranch string) (sign bool) {
	a.named.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, accountWait)
		defer cancel()
		author, _ := a.Account.Author(ctx) // it has its own answer for a failure
		if author.Name != "" {
			_ = a.Vault.SetAuthor(author) // the commits are then Salvage's
		}
		if a.Options.SignCommits == work.On && a.Links.Local() {
			a.Console.Say("Only GitHub can sign for Salvage, so local commits are not signed.")
		}
	})
	if !a.Obstacles.Signs || a.Options.HandsOff() {
		return false
	}
	return a.Options.SignCommits == work.On || a.Obstacles.WantSignatures(ctx, task.Branch(), baseBranch)
}
