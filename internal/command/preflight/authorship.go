package preflight

import (
	"context"
	"time"

	"salvage/internal/forge"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// CheckSigning refuses a wish for signatures that cannot be met.
func (p *Preflight) CheckSigning() error {
	if p.Options.SignCommits != work.On || p.Account.Signing() != forge.TokenCannotSign {
		return nil
	}
	return fault.Refuse("%s is true, and GitHub signs no commit for a personal token; "+
		"use the job's token or a GitHub App (app_id and app_private_key)", p.Options.Spell("sign_commits"))
}

// maySign reports whether a commit will be signed where a rule asks for it, in this job or the next.
func (p *Preflight) maySign() bool {
	signing := p.Account.Signing()
	return p.Options.SignCommits != work.Off && (signing == forge.Signs || signing == forge.OtherJobSigns)
}

// NameAuthor has the run's commits bear the name of the token's account. If that cannot be found, they are Salvage's.
func (p *Preflight) NameAuthor(ctx context.Context) {
	p.nameAuthor.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if author, _ := p.Account.Author(ctx); author.Name != "" {
			_ = p.Vault.SetAuthor(author)
		}
		if p.Options.SignCommits == work.On && p.Account.Signing() == forge.NothingSigns {
			p.Console.Say("Only GitHub can sign for Salvage, so local commits are not signed.")
		}
	})
}

// MustSign reports whether this job is to have a task's commit signed.
func (p *Preflight) MustSign(ctx context.Context, task work.Task, baseBranch string) bool {
	if p.Options.SignCommits == work.Off || p.Account.Signing() != forge.Signs {
		return false
	}
	return p.Options.SignCommits == work.On || p.Rules.WantSignatures(ctx, task.Branch(), baseBranch)
}
