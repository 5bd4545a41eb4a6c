package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

func TestNewRefuses(t *testing.T) {
	for want, c := range map[string]Config{
		`agent: "cloud" is not an agent; use one of claude, codex, gemini, opencode, acp, command`: {Name: "cloud"},
		`command: it is empty`:       {Command: " "},
		`agent_args: "-v"`:           {Name: "claude", Command: "claude", Args: []string{"-v"}},
		`agent_version: "npm:other"`: {Name: "claude", Version: "npm:other"},
	} {
		if _, err := New(c); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		agent, command, variable, login string
		limits                          work.Limits
		refusal                         string
	}{
		{agent: "claude", variable: "ANTHROPIC_API_KEY=", refusal: "set ANTHROPIC_API_KEY"},
		{agent: "claude", variable: "ANTHROPIC_AUTH_TOKEN=x", limits: work.Limits{MaxTokens: 1, MaxCostUSD: 1}},
		{agent: "claude", variable: "CLAUDE_CODE_USE_BEDROCK=1"},
		{agent: "claude", login: ".claude/.credentials.json"},
		{agent: "claude", command: "./wrapper"},
		{agent: "codex", refusal: "set OPENAI_API_KEY"},
		{agent: "codex", login: ".codex/auth.json", limits: work.Limits{MaxTokens: 1}},
		{agent: "codex", limits: work.Limits{MaxCostUSD: 2.5}, refusal: "max_cost_usd: 2.5 cannot be enforced"},
		{agent: "gemini", variable: "GOOGLE_API_KEY=x", refusal: "set GEMINI_API_KEY"},
		{agent: "gemini", login: ".gemini/oauth_creds.json"},
		{agent: "opencode", refusal: "no model key"},
		{agent: "opencode", variable: "NOVEL_API_KEY=x", limits: work.Limits{MaxCostUSD: 1}},
		{agent: "opencode", login: ".local/share/opencode/auth.json"},
		{agent: "command", command: "true", limits: work.Limits{MaxTokens: 9}, refusal: "max_tokens: 9 cannot be enforced"},
	} {
		r := newRig(t)
		if c.login != "" {
			write(t, filepath.Join(r.home, c.login), "{}")
		}
		r.Shell.Env = append(r.Shell.Env, c.variable)
		err := r.agent(Config{Name: c.agent, Command: c.command}).Check(r.Shell, c.limits)
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestModelKeys(t *testing.T) {
	for _, key := range []string{
		"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY",
	} {
		if !slices.Contains(ModelKeys(), key) {
			t.Errorf("%s is missing", key)
		}
	}
}

func TestDefaultsYieldToTheUsersSettings(t *testing.T) {
	t.Parallel()
	const (
		opencodeSettings = "OPENCODE_CONFIG_CONTENT"
		geminiFile       = ".gemini/settings.json"
		gateway          = "GEMINI_API_KEY=x GOOGLE_GEMINI_BASE_URL=unused"
	)
	for _, c := range []struct{ agent, env, file, text, show, want string }{
		{agent: "codex", env: "OPENAI_API_KEY=one", show: "printf $CODEX_API_KEY", want: "one"},
		{agent: "codex", env: "OPENAI_API_KEY=one CODEX_API_KEY=two", show: "printf $CODEX_API_KEY", want: "two"},
		{agent: "gemini", env: gateway, show: "grep -o gemini-api-key ~/" + geminiFile, want: "gemini-api-key\n"},
		{agent: "gemini", env: gateway, file: geminiFile, text: "{}", show: "cat ~/" + geminiFile, want: "{}"},
		{agent: "opencode", env: opencodeSettings + `={"model":"m"}`, show: "echo $" + opencodeSettings,
			want: `{"model":"m","permission":"allow"}` + "\n"},
		{agent: "opencode", env: opencodeSettings + `={"permission":"ask"}`, show: "echo $" + opencodeSettings,
			want: `{"permission":"ask"}` + "\n"},
		{agent: "opencode", file: ".config/opencode/opencode.jsonc", text: `{"permission": {}}`,
			show: "echo $" + opencodeSettings, want: "\n"},
	} {
		r := newRig(t)
		r.Shell.Env = append(r.Shell.Env, strings.Fields(c.env)...)
		if c.file != "" {
			write(t, filepath.Join(r.home, c.file), c.text)
		}
		if r.script(c.agent, c.show+" > a"); r.written() != c.want {
			t.Errorf("%+v: %q", c, r.written())
		}
	}
}

func TestInstall(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Only these programs are on PATH, so that no real agent or npm can be.
	link := proc.Bash(`for p in bash cat chmod mkdir; do ln -s "$(command -v $p)" ` + r.bin + `; done`)
	if exit, err := r.Shell.Run(t.Context(), link); err != nil || exit.Code != 0 {
		t.Fatal(exit, err)
	}
	r.Shell = r.Shell.With("PATH", r.bin).With("OPENAI_API_KEY", "withheld")
	install := func(version string) (*Agent, string, error) {
		a := r.agent(Config{Name: "codex", Version: version})
		dir, err := a.Install(t.Context(), r.Shell, filepath.Join(t.TempDir(), "prefix"), r.Console)
		return a, dir, err
	}
	if a, _, err := install(""); !strings.Contains(fmt.Sprint(err), "npm is not on PATH") || a.Installed(r.Shell.Env) {
		t.Errorf("without npm: %v", err)
	}

	r.program("npm", `[[ $* != *@0.0.0 ]] || { echo 'npm error no such version'; exit 1; }
		echo "got ${*: -1} [$OPENAI_API_KEY]"; d=$3/node_modules/.bin; mkdir -p $d
		printf '#!/bin/sh\ncat $FIXTURES/codex.jsonl' > $d/codex; chmod +x $d/codex`)
	a, dir, err := install("")
	asked := "got @openai/codex@" + preset.Named("codex").Version + " []"
	if err != nil || dir == "" || !a.Installed(r.Shell.Env) || !strings.Contains(r.log.String(), asked) {
		t.Fatalf("%q, %v, log %s", dir, err, &r.log)
	}
	if run := r.run(t.Context(), a); run.Ending != work.Finished {
		t.Errorf("the installed program: %+v", run)
	}
	if _, _, err := install("0.0.0"); !strings.Contains(fmt.Sprint(err), "no such version") {
		t.Errorf("a bad version: %v", err)
	}

	r.program("codex", "echo codex-cli 1.2.30")
	for version, installs := range map[string]bool{"": false, "1.2.30": false, "1.2.3": true} {
		if _, dir, err := install(version); err != nil || (dir != "") != installs {
			t.Errorf("version %q beside 1.2.30: %q, %v", version, dir, err)
		}
	}
}
