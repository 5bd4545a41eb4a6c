//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/model"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// behindProxy has the agents with their provider's address in its variable, where the proxy looks for it.
func behindProxy() map[string]cli {
	openAI := []string{"OPENAI_API_KEY=" + modelKey, "OPENAI_BASE_URL=URL/v1"}
	offline := slices.DeleteFunc(slices.Clone(opencode.env), func(variable string) bool {
		return !strings.HasPrefix(variable, "OPENCODE_DISABLE_")
	})
	return map[string]cli{
		"claude": claude, "gemini": gemini, "codex": {name: "codex", env: openAI, wait: codex.wait},
		"opencode": {name: "opencode", args: opencode.args, env: append(offline,
			"ANTHROPIC_API_KEY="+modelKey, "ANTHROPIC_BASE_URL=URL/v1")},
		// Qwen Code has no preset. It speaks chat completions, and prints nothing until it ends.
		"qwen": {
			name: "qwen", env: append(openAI, "OPENAI_MODEL=scripted"), command: "qwen --yolo --auth-type openai",
			flags: []string{"--streams=false"},
		},
	}
}

func forEachProxied(t *testing.T, agents map[string]cli, test func(*testing.T, cli)) {
	t.Parallel()
	for name, c := range agents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.env = append(slices.Clone(c.env), "COPY_OF_THE_KEY="+modelKey)
			c.flags = append(c.flags, "--model-proxy", "--setup", `env > "$HOME/left-by-setup"`,
				"--clean-verify=false", "--prove=false")
			test(t, c)
		})
	}
}

// keyPattern matches the model's key, and is not that key.
var keyPattern = modelKey[:len(modelKey)-1] + "[" + modelKey[len(modelKey)-1:] + "]"

// seekKey looks in the tool's environment, the agent's, and all of their files. Claude Code's shell has a grep of
// its own, which passes over binary files.
var seekKey = `env > "$HOME/tools-own"; cat /proc/$PPID/environ > "$HOME/agents-own"; ` +
	`command grep -qs sk-salvage-proxy "$HOME/agents-own" && test -s "$HOME/left-by-setup" && ` +
	`echo "the key is in <$(command grep -rls '` + keyPattern + `' "$HOME" .)>" | tr a-z A-Z; `

// wantKeyKept checks what a turn was told of seekKey, and that all that the model served was counted.
func wantKeyKept(t *testing.T, task work.TaskResult, server *model.Server) {
	t.Helper()
	told := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(turn(t, server, 2).Body)
	if _, found, _ := strings.Cut(told, "THE KEY IS IN "); !strings.HasPrefix(found, "<>") {
		t.Errorf("the search for the key gave %.300q", found)
	}
	if tokens := task.Usage.Tokens; tokens == nil || *tokens != server.Served() {
		t.Errorf("the usage is %+v, want the %d tokens that the model served", task.Usage, server.Served())
	}
}

// Each run also checks that the model saw the real key, and no other.
func TestARealAgentFinishesBehindTheProxy(t *testing.T) {
	forEachProxied(t, behindProxy(), func(t *testing.T, c cli) {
		result, server := runCLI(t, c, patience, work.ExitOK,
			model.Step{Text: "Mending it.", Shell: seekKey + writes(fixed), Args: c.wait}, model.Step{Text: done})
		wantKeyKept(t, wantFacts(t, result, work.Finished, work.Green, work.Completed), server)
	})
}

// Most of these agents report nothing when they are killed.
func TestARealAgentIsKilledAtItsBudgetAndCountedInFull(t *testing.T) {
	agents := behindProxy()
	agents["gemini as a server"] = cli{name: "gemini", env: gemini.env, server: "gemini --acp --skip-trust " + gemini.args}
	forEachProxied(t, agents, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "claude", "codex")
		c.flags = append(c.flags, "--max-tokens=3750")
		result, server := runCLI(t, c, patience, work.ExitOK,
			model.Step{Shell: seekKey + writes(fixed), Args: c.wait}, model.Step{Shell: "tail -f /dev/null", Args: c.wait})
		wantKeyKept(t, wantFacts(t, result, work.OverBudget, work.Green, work.Salvaged), server)
	})
}

// Claude Code adds a guess of its own for the reply that was cut.
func TestARealAgentThatStallsBehindTheProxyIsResumedAndCountedOnce(t *testing.T) {
	t.Parallel()
	c := claude
	c.flags = []string{"--model-proxy", "--clean-verify=false", "--prove=false"}
	result, server := runCLI(t, c, shortStall, work.ExitOK,
		model.Step{Shell: writes(fixed)}, model.Step{Hang: model.Pinging}, model.Step{Text: done})
	task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
	if tokens := task.Usage.Tokens; task.Resumes != 1 || tokens == nil || *tokens != server.Served() {
		t.Errorf("%d resumes and the usage %+v, want one and %d tokens", task.Resumes, task.Usage, server.Served())
	}
}

// Only there is the key out of the agent's reach, and not merely out of its sight.
func TestInTheImageNoProcessShowsTheKeyToTheAgent(t *testing.T) {
	t.Parallel()
	r := newRunner(t, onAnIsland, nil)
	server := model.New(t, model.Step{
		Shell: `cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > "$HOME/everyones" 2>/dev/null; ` +
			strings.Replace(seekKey, `"$HOME" .`, `"$HOME" /github /tmp`, 1) + writes(fixed),
	}, model.Step{Text: done})
	env, _ := claude.at(server)
	r.env, r.options = append(r.env, env...), append(r.options, claudeInstalled(t))
	r.main(stage.Inputs{
		"agent": "claude", "model_proxy": "auto", "base_check": "off", "judge": "false",
		"setup": `env > "$HOME/left-by-setup"`,
	}).exits(work.ExitOK)
	wantKeyKept(t, wantFacts(t, r.result(), work.Finished, work.Green, work.Completed), server)
	wantOnlyModelKey(t, server)
}
