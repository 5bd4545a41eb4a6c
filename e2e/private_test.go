//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const registryToken = "dummy-of-the-registry-51Vq"

func TestSetupUsesThePrivateRegistryOfSetupNode(t *testing.T) {
	t.Parallel()
	r := newRunner(t, onAnIsland, nil)
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		if q.Header.Get("Authorization") != "Bearer "+registryToken {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"username": "the-registrys-user"}`)
	}))
	t.Cleanup(private.Close)
	npmrc := filepath.Join(r.job.Temp, ".npmrc")
	write(t, npmrc, strings.TrimPrefix(private.URL, "http:")+"/:_authToken=${NODE_AUTH_TOKEN}\nregistry="+private.URL+"/")
	check(t, os.Chown(npmrc, runnerID, runnerID))
	r.env = append(r.env, "NPM_CONFIG_USERCONFIG="+npmrc, "NODE_AUTH_TOKEN="+registryToken, "PACKAGES_TOKEN="+hub.Token)
	log := r.main(stage.Inputs{
		"setup":   "npm whoami\nls /github/runner_temp || cat /github/runner_temp/.npmrc || echo still closed",
		"command": writes(fixed), "clean_verify": "false", "prove": "false", "base_check": "off",
	}).exits(work.ExitOK).log()
	wantText(t, log, "| the-registrys-user", "| still closed", "::warning::PACKAGES_TOKEN holds", "only read packages")
	wantNoText(t, log, "NODE_AUTH_TOKEN holds")
	r.wantOwned()
}
