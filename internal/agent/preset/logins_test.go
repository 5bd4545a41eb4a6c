package preset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/machine/proc"
)

func TestWhichLoginsCanBeProxied(t *testing.T) {
	const anthropic, openAI, google = "ANTHROPIC_API_KEY=k ", "OPENAI_API_KEY=sk-8Ry4Mn0As3 ", "GEMINI_API_KEY=k "
	for _, c := range []struct{ agent, env, args, command, file, text, obstacle string }{
		{agent: "claude", env: anthropic + "CLAUDE_CODE_OAUTH_TOKEN=t CLAUDE_CODE_USE_BEDROCK=0 GROQ_API_KEY=k"},
		{agent: "claude", env: "ANTHROPIC_AUTH_TOKEN=t", file: ".claude/settings.json", text: `{"ANTHROPIC_MODEL":"m"}`},
		{agent: "claude", env: openAI + "CLAUDE_CODE_OAUTH_TOKEN=t", obstacle: "login; set ANTHROPIC_API_KEY"},
		{agent: "claude", env: "ANTHROPIC_AUTH_TOKEN=sk-ant-oat01-x", obstacle: "holds a subscription's token"},
		{agent: "claude", env: anthropic + "CLAUDE_CODE_USE_VERTEX=1", obstacle: "CLAUDE_CODE_USE_VERTEX selects a cloud"},
		{agent: "claude", env: anthropic + "CLAUDE_CODE_USE_MANTLE=1", obstacle: "CLAUDE_CODE_USE_MANTLE selects a cloud"},
		{agent: "claude", env: anthropic + "ANTHROPIC_BASE_URL=gateway", obstacle: "ANTHROPIC_BASE_URL is not an http"},
		{agent: "claude", env: anthropic, args: `--settings {"apiKeyHelper":"x"}`, obstacle: "--settings has a login"},
		{agent: "claude", env: anthropic, args: "--settings=s", file: "s", text: "apiKeyHelper", obstacle: "/s has"},
		{agent: "claude", env: anthropic, file: ".claude/settings.local.json", text: "ANTHROPIC_BASE_URL", obstacle: "local"},

		{agent: "codex", env: openAI},
		{agent: "codex", env: openAI, command: `codex exec -c openai_base_url="$OPENAI_BASE_URL"`},
		{agent: "codex", env: openAI, command: "codex exec", obstacle: "add -c openai_base_url"},
		{agent: "codex", env: openAI, args: "-c model_provider=mine", obstacle: "a provider of its own"},
		{agent: "codex", env: openAI, args: `-c openai_base_url="http://localhost"`, obstacle: "names a base URL"},
		{agent: "codex", env: openAI, file: ".codex/config.toml", text: "openai_base_url =", obstacle: "config.toml has"},
		{agent: "codex", file: ".codex/auth.json", text: "{}", obstacle: "set OPENAI_API_KEY"},

		{agent: "gemini", env: google, file: ".gemini/settings.json", text: `"gemini-api-key"`},
		{agent: "gemini", env: google, file: ".gemini/settings.json", text: "{}", obstacle: "does not select the API key"},
		{agent: "gemini", env: google, file: ".gemini/.env", text: "GOOGLE_GEMINI_BASE_URL=", obstacle: ".env has"},
		{agent: "gemini", env: google + "GOOGLE_GENAI_USE_VERTEXAI=true", obstacle: "selects a cloud"},

		{agent: "opencode", env: anthropic + "GROQ_API_KEY=k", args: "-m anthropic/m"},
		{agent: "opencode", env: anthropic + "GROQ_API_KEY=k", obstacle: "GROQ_API_KEY is a login"},
		{agent: "opencode", env: anthropic, args: "--model groq/m", obstacle: `one of "groq"`},
		{agent: "opencode", env: anthropic, args: "--model=openai/m", obstacle: "set OPENAI_API_KEY"},
		{agent: "opencode", env: anthropic, file: "opencode.json", text: `"baseURL"`, obstacle: "a baseURL"},
		{agent: "opencode", env: anthropic, file: ".local/share/opencode/auth.json", text: "{}", obstacle: "a stored login"},

		{agent: "command", env: openAI + "LLM_API_KEY=sk-8Ry4Mn0As3", command: `agent --base-url "$OPENAI_BASE_URL"`},
		{agent: "command", obstacle: "set ANTHROPIC_API_KEY or OPENAI_API_KEY or GEMINI_API_KEY"},
		{agent: "command", env: openAI + "CLAUDE_CODE_OAUTH_TOKEN=t", obstacle: "CLAUDE_CODE_OAUTH_TOKEN is a login"},
		{agent: "command", env: openAI, command: "OPENAI_BASE_URL=http://localhost agent", obstacle: "names a base URL"},
		{agent: "command", env: openAI, file: ".env", text: "OPENAI_API_BASE=http://localhost", obstacle: ".env has"},
		{agent: "command", env: openAI + "OPENAI_BASE_URL=http://localhost", file: ".env", text: "OPENAI_BASE_URL="},
	} {
		dir := t.TempDir()
		if c.file != "" {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, c.file)), 0o755)
			if err := os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		sh := proc.Shell{Dir: dir, Env: strings.Fields(c.env)}.With("HOME", dir)
		providers, err := Named(c.agent).Providers(Login{sh, c.command, strings.Fields(c.args)})
		if (err == nil) != (c.obstacle == "") || err != nil && !strings.Contains(err.Error(), c.obstacle) ||
			err == nil && len(providers) == 0 {
			t.Errorf("%+v: %d providers, %v", c, len(providers), err)
		}
	}
}

func TestOpencodeKeepsItsSettingsBesideTheProxysAddress(t *testing.T) {
	sh, _ := opencode.Aim(proc.Shell{Env: []string{
		"GEMINI_API_KEY=k", "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:1",
		opencodeSettings + `={"permission":{"bash":{"rm *":"deny","*":"allow"}},"provider":{"google":{"name":"G"}}}`,
	}})
	// The order of its rules matters.
	const want = `{"permission":{"bash":{"rm *":"deny","*":"allow"}},` +
		`"provider":{"google":{"name":"G","options":{"baseURL":"http://127.0.0.1:1/v1beta"}}}}`
	if got := sh.Getenv(opencodeSettings); got != want {
		t.Errorf("got %s", got)
	}
}

func TestEachOfClaudesLoginsCounts(t *testing.T) {
	for _, name := range []string{
		"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_FEDERATION_RULE_ID",
		"ANTHROPIC_AWS_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
	} {
		isKey := strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_TOKEN")
		if !claude.HasLogin(proc.Shell{}.With(name, "1"), nil) || slices.Contains(ModelKeys(), name) != isKey {
			t.Errorf("%s is no login, or is wrongly among the keys", name)
		}
	}
}
