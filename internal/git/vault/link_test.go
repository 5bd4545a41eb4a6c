package vault_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"salvage/internal/git/vault"
)

// Git starts `gc` in the background after a large commit, just when a user starts Salvage.
func TestAVaultIsWholeThoughGitRepacksMeanwhile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sh(t, dir, "git init -q -b main; for i in $(seq 400); do echo $i > $i; done; git add -A; git commit -qm files")
	git, source := inspect(t, dir)
	repack := exec.CommandContext(t.Context(), "sh", "-ec", "git repack -q; git prune-packed; git repack -adfq --depth=1")
	repack.Dir, repack.Env = dir, environ(dir)
	must(t, repack.Start())
	ended := make(chan error, 1)
	go func() { ended <- repack.Wait() }()

	var vaults []string
	for len(vaults) == 0 || len(ended) == 0 {
		vaults = append(vaults, filepath.Join(t.TempDir(), "vault"))
		_, err := vault.Create(t.Context(), git, vaults[len(vaults)-1], source, vault.Remote{URL: dir})
		must(t, err)
	}
	must(t, <-ended)
	for _, made := range vaults {
		sh(t, made, "git rev-list --objects --quiet "+source.Head)
	}
}
