package vault_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/git/vault"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// sh runs a script in a directory, which is also its home.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(environ(dir), "GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@localhost",
		"GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@localhost")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func environ(home string) []string {
	return []string{"PATH=" + repo.Path(), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
}

func inspect(t *testing.T, dir string) (vault.Git, vault.Source) {
	t.Helper()
	git, err := vault.NewGit(environ(dir))
	must(t, err)
	source, err := git.Inspect(t.Context(), dir)
	must(t, err)
	return git, source
}

// fixture is a vault and the checkout that it was made from.
type fixture struct {
	*vault.Vault
	t                   *testing.T
	checkout, dir, base string
}

func newFixture(t *testing.T, checkout string, remote vault.Remote) fixture {
	t.Helper()
	git, source := inspect(t, checkout)
	f := fixture{t: t, checkout: checkout, dir: filepath.Join(t.TempDir(), "vault"), base: source.Head}
	var err error
	f.Vault, err = vault.Create(t.Context(), git, f.dir, source, remote)
	must(t, err)
	return f
}

// local starts a parallel test whose work goes to the user's own repository.
func local(t *testing.T, files map[string]string) fixture {
	t.Helper()
	t.Parallel()
	dir := repo.New(t, files).Dir
	return newFixture(t, dir, vault.Remote{URL: dir})
}

// onHub is the vault of a new job.
func onHub(t *testing.T, h *hub.Hub) fixture {
	t.Helper()
	return newFixture(t, h.NewJob(h.ScheduleEvent(), hub.CheckoutNoToken).Workspace, remoteOf(h))
}

func remoteOf(h *hub.Hub) vault.Remote {
	return vault.Remote{URL: h.RepoURL, Token: func(context.Context) (string, error) { return hub.Token, nil }}
}

func newHub(t *testing.T) *hub.Hub {
	t.Helper()
	t.Parallel()
	h := hub.New(t)
	h.Commit(hub.DefaultBranch, hub.Files{"a": "old\n", "b": "old\n"})
	return h
}

// commit makes a commit with files changed, and removed where the content is empty.
func (f fixture) commit(parent string, files map[string]string) string {
	f.t.Helper()
	entries := map[string]vault.Entry{}
	for path, content := range files {
		entries[path] = vault.Entry{}
		if content != "" {
			oid, err := f.Store(f.t.Context(), []byte(content))
			must(f.t, err)
			entries[path] = vault.Entry{Mode: vault.Regular, OID: oid}
		}
	}
	tree, err := f.Patch(f.t.Context(), parent, entries)
	must(f.t, err)
	commit, err := f.Commit(f.t.Context(), tree, "Work\n", parent)
	must(f.t, err)
	return commit
}
