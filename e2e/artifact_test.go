//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/github/artifact"
	"salvage/internal/testkit/hub"
)

// The workflow's only step hands its runtime token to this test, and waits while the test uploads as that step.
const lendToken = `on: push
jobs:
  lend:
    runs-on: ubuntu-latest
    steps:
      - run: >
          node -e 'fetch("%s", {headers: {
            url: process.env.ACTIONS_RESULTS_URL, token: process.env.ACTIONS_RUNTIME_TOKEN}})'
`

func TestActsServerTakesAnArtifactOfSeveralBlocks(t *testing.T) {
	content := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	bundle, store := filepath.Join(t.TempDir(), "work.bundle"), t.TempDir()
	check(t, os.WriteFile(bundle, content, 0o644))
	step := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cfg := artifact.Config{ResultsURL: r.Header.Get("url"), Token: r.Header.Get("token")}
		if got, err := artifact.Upload(r.Context(), cfg, "work", bundle); err != nil || got.ID == 0 {
			t.Errorf("Upload = %v, %v", got, err)
		}
	}))
	defer step.Close()

	args := []string{
		"push", "-W", "lend.yml", "-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server",
		"--container-daemon-socket", "-", "-s", "GITHUB_TOKEN=" + hub.Token,
		"--artifact-server-path", store, "--artifact-server-addr", "127.0.0.1", "--artifact-server-port", freePort(t),
	}
	for _, variable := range hub.New(t).Env() {
		args = append(args, "--env", variable)
	}
	act := command(t, "act", args...)
	act.Env = append(act.Env, "ACT_DISABLE_VERSION_CHECK=1")
	check(t, os.WriteFile(filepath.Join(act.Dir, "lend.yml"), fmt.Appendf(nil, lendToken, step.URL), 0o644))
	if out, err := act.CombinedOutput(); err != nil {
		t.Fatalf("act: %v\n%s", err, out)
	}

	archive, err := zip.OpenReader(filepath.Join(store, "1", "work", "work.zip"))
	check(t, err)
	defer archive.Close()
	if got, err := fs.ReadFile(archive, "work.bundle"); err != nil || !bytes.Equal(got, content) {
		t.Errorf("act stored %d bytes that differ from the file's: %v", len(got), err)
	}
}
