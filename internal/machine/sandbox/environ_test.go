package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/text/redact"
)

func TestEnviron(t *testing.T) {
	kept := []string{
		"PATH=/bin", "ANTHROPIC_API_KEY=the-agents-own", "GITHUB_REPOSITORY=acme/widgets", "MY_INPUT_X=1", "EMPTY=",
	}
	withheld := []string{
		"INPUT_PROMPT=x", "INPUT_GITHUB-TOKEN=x", "ACTIONS_RUNTIME_TOKEN=x", "ACTIONS_ID_TOKEN_REQUEST_URL=x", "STATE_a=x",
		"SALVAGE_APP_PRIVATE_KEY=x", "GITHUB_TOKEN=x", "GH_TOKEN=x",
		"GITHUB_ENV=x", "GITHUB_OUTPUT=x", "GITHUB_PATH=x", "GITHUB_STATE=x",
		"GITHUB_STEP_SUMMARY=x", "GIT_DIR=x", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=x",
		"RENAMED=" + token, "REMOTE=https://x:" + token + "@git.test/a", "HEADER=" + header,
	}
	all := slices.Concat(withheld, kept)
	if diff := cmp.Diff(kept, Environ(all, redact.New(token))); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(all, slices.Concat(withheld, kept)) {
		t.Error("Salvage's own environment was changed")
	}
}

func TestMissedVariables(t *testing.T) {
	environ := []string{
		"NODE_AUTH_TOKEN=" + token, "NPM_TOKEN=another", "INPUT_GITHUB_TOKEN=" + token, "GITHUB_TOKEN=" + token,
		"GH_TOKEN=" + token, "INDEX=https://x:" + token + "@index.test",
	}
	for uses, want := range map[string][]string{
		"npm ci":                                 {"INDEX", "NODE_AUTH_TOKEN"},
		"//hub.test/:_authToken=${GITHUB_TOKEN}": {"GITHUB_TOKEN", "INDEX", "NODE_AUTH_TOKEN"},
		`login "$GH_TOKEN" $NPM_TOKEN`:           {"GH_TOKEN", "INDEX", "NODE_AUTH_TOKEN"},
	} {
		if diff := cmp.Diff(want, Missed(environ, redact.New(token), uses)); diff != "" {
			t.Errorf("%s: %s", uses, diff)
		}
	}
}

func TestAVariableThatNamesTheWorkspaceNamesTheCheckoutAtHand(t *testing.T) {
	for before, want := range map[string]string{
		"GITHUB_WORKSPACE=/app":                  "/new$1/app",
		"PYTHONPATH=/app:/app/src:/usr/app:/app": "/new$1/app:/new$1/app/src:/usr/app:/new$1/app",
		"NODE_PATH=/alias/lib":                   "/new$1/app/lib",
		"NODE_OPTIONS=--require /app/a.js":       "--require /new$1/app/a.js",
		"CFLAGS=-I/app/include --sysroot=/app":   "-I/new$1/app/include --sysroot=/new$1/app",
		"DB=sqlite:////app/db":                   "sqlite:////new$1/app/db",
		"INDEX=file:///app/wheels":               "file:///new$1/app/wheels",
		"PATH=/app/.venv/bin:/bin":               "/new$1/app/.venv/bin:/app/.venv/bin:/bin",
		"DB=postgres:///app":                     "",
		"URL=https://host/app":                   "",
		"OTHER=/application:/app.old":            "",
		"HOME=/app":                              "",
		"NODE_EXTRA_CA_CERTS=/app/ca.pem":        "",
		"GOOGLE_APPLICATION_CREDENTIALS=/app/k":  "",
	} {
		name, value, _ := strings.Cut(before, "=")
		if want == "" {
			want = value
		}
		if got := Rebase([]string{before}, []string{"/app", "/alias"}, "/new$1/app"); got[0] != name+"="+want {
			t.Errorf("%s became %s, want %s", before, got[0], want)
		}
	}
}
