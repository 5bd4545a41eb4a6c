//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/model"
)

// modelKey opens nothing but the scripted model server.
const modelKey = "dummy-model-key-7Qx3Lm9Zr2"

// done is the model's closing message. One that declares nothing would have the agent asked again.
const done = "Mended.\n\nSALVAGE: done"

// cli says how to point a real agent at the scripted model server, whose address takes the place of "URL".
type cli struct {
	name string
	env  []string
	args string
	// server, if set, is the command that starts it as an Agent Client Protocol server, in place of its preset.
	server string
	// command, if set, starts one that has no preset.
	command string
	// flags are further ones for Salvage, and outrank the others.
	flags []string
	// otherKey, if set, is the key of a second agent that those flags name.
	otherKey string
	// wait has the arguments that keep its shell tool from returning while a command runs.
	wait map[string]any
	// outage is the failed requests after which it gives up on its provider soonest.
	outage []model.Step
}

var (
	claude = cli{name: "claude", outage: slices.Repeat([]model.Step{{Status: 529}}, 3), env: []string{
		"ANTHROPIC_API_KEY=" + modelKey, "ANTHROPIC_BASE_URL=URL", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}}
	codex = cli{
		name: "codex", env: []string{"OPENAI_API_KEY=" + modelKey}, wait: map[string]any{"yield_time_ms": 30_000},
		args: `-c model_provider=scripted -c 'model_providers.scripted=` +
			`{name="scripted",base_url="URL/v1",env_key="OPENAI_API_KEY",wire_api="responses"}'`,
		outage: []model.Step{{Status: http.StatusTooManyRequests}},
	}
	gemini = cli{
		name: "gemini", env: []string{"GEMINI_API_KEY=" + modelKey, "GOOGLE_GEMINI_BASE_URL=URL"},
		args:   "--model gemini-2.5-pro",
		outage: []model.Step{{Status: http.StatusRequestTimeout}},
	}
	opencode = cli{name: "opencode", args: "--model anthropic/claude-sonnet-4-5", env: []string{
		"ANTHROPIC_API_KEY=" + modelKey,
		`OPENCODE_CONFIG_CONTENT={"provider": {"anthropic": {"options": {"baseURL": "URL/v1"}}}}`,
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	}, outage: slices.Repeat([]model.Step{{Status: 500, Header: http.Header{"Retry-After-Ms": {"10"}}}}, 6)}
)

// at gives the variables and the agent_args for a server.
func (c cli) at(server *model.Server) (env []string, args string) {
	address := strings.NewReplacer("=URL", "="+server.URL, `"URL`, `"`+server.URL)
	for _, variable := range c.env {
		env = append(env, address.Replace(variable))
	}
	return env, address.Replace(c.args)
}

// forEachCLI runs a test for each preset, in parallel.
func forEachCLI(t *testing.T, test func(*testing.T, cli)) {
	t.Parallel()
	for _, c := range []cli{opencode, gemini, codex, claude} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// shortStall is the stall timeout of the tests that wait it out. An agent that is slow to start uses the CPU, and so
// has patience, which is every test's tool timeout.
const shortStall = 20 * time.Second

// claudeInstalled is the engine's option that puts Claude Code on a container's PATH.
func claudeInstalled(t testing.TB) string {
	t.Helper()
	program, err := filepath.EvalSymlinks(filepath.Join(nodeModules(t), ".bin", "claude"))
	check(t, err)
	return "--volume=" + program + ":/usr/local/bin/claude:ro"
}

// npmDownloads gives the engine's options and the variables with which npm installs the agents in a container that has
// no network, from what was downloaded beforehand.
func npmDownloads(t *testing.T) (options, env []string) {
	t.Helper()
	prefix, cache := filepath.Dir(nodeModules(t)), t.TempDir()
	downloads := filepath.Join(prefix, "downloads", "_cacache")
	// npm writes to its index even when it only reads.
	check(t, os.CopyFS(filepath.Join(cache, "_cacache", "index-v5"), os.DirFS(filepath.Join(downloads, "index-v5"))))
	mustRun(t, command(t, "chmod", "-R", "a+rwX", cache))
	options = []string{
		"--volume=" + cache + ":/npm-cache", "--volume=" + downloads + "/content-v2:/npm-cache/_cacache/content-v2:ro",
	}
	registry := strings.TrimSpace(read(t, prefix, "registry"))
	return options, []string{
		"npm_config_cache=/npm-cache", "SALVAGE_SANDBOX_ALLOW=/npm-cache", "npm_config_offline=true",
		"npm_config_registry=" + registry,
	}
}

func wantOnlyModelKey(t *testing.T, server *model.Server) {
	t.Helper()
	if keys := server.Keys(); len(keys) != 1 || keys[0] != modelKey {
		t.Errorf("the model server saw %d keys, want only the dummy", len(keys))
	}
}
