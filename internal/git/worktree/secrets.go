package worktree

import (
	"context"
	"path"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/text/redact"
)

// SecretsIn returns those that the env files among some paths of a directory hold.
func SecretsIn(dir string, names ...string) (secrets []string) {
	for _, name := range names {
		if redact.IsEnvFile(name) {
			text, _ := confined.ReadIn(dir, name, snapshot.MaxPrivateSize) // a folder such as .env/ holds none
			secrets = append(secrets, redact.FromFile(name, string(text))...)
		}
	}
	return secrets
}

// learnSecrets makes known those of the env files that are no work: ignored ones, whoever wrote them, and untracked
// ones of earlier steps. It returns them.
func (b *Baseline) learnSecrets(disk *scan.Result) []string {
	names := pathset.Of(b.state.Foreign)
	for name := range disk.Ignored {
		names = append(append(names, name), namesIn(b.dir.Path, name)...)
	}
	secrets := SecretsIn(b.dir.Path, names...)
	b.builder.Secrets.Add(secrets...)
	return secrets
}

// learnUsersSecrets is learnSecrets for the user's own checkout, which setup or an agent may read from another.
func (b *Baseline) learnUsersSecrets() {
	own := b.dir.Vault.Source().Root
	if own == b.dir.Path {
		return
	}
	for _, dir := range append(pathset.Of(b.state.TrackedDirs), ".") {
		b.builder.Secrets.Add(SecretsIn(own, slices.DeleteFunc(namesIn(own, dir), b.state.Tracks)...)...)
	}
}

// namesIn returns the paths of what a directory holds.
func namesIn(top, dir string) []string {
	names := confined.NamesIn(top, dir)
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return names
}

// exemptWords keeps the project's own words from being masked. That must precede the gates, whose output is compared.
func (b *Baseline) exemptWords(ctx context.Context) {
	if b.builder.Secrets.TakeUncheckedWords() {
		_ = b.builder.ExemptBase(ctx) // they then stay masked
	}
}
