//go:build e2e

package e2e

import (
	"bytes"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/model"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// strays leaves two processes behind, one of them in a session of its own.
const strays = "(nohup sleep 900 >/dev/null 2>&1 &); (setsid sleep 901 >/dev/null 2>&1 &); "

// runCLI has `salvage run` drive a real agent, in a local repository, and checks what must hold however it ends.
func runCLI(t *testing.T, c cli, stall time.Duration, code int, script ...model.Step) (work.Result, *model.Server) {
	t.Helper()
	record, server := recordCLI(t, c, stall, code, script...)
	return stage.ParseResult(t, record), server
}

// recordCLI is runCLI for a test that reads the JSON result itself.
func recordCLI(t *testing.T, c cli, stall time.Duration, code int, script ...model.Step) ([]byte, *model.Server) {
	t.Helper()
	program := filepath.Join(released(t), "salvage")
	island, clone := newBareIsland(t), stage.NewLocal(t, project(nil))
	server := model.New(t, script...)
	env, args := c.at(server)
	node, err := exec.LookPath("node")
	check(t, err)
	agents := filepath.Join(nodeModules(t), ".bin")
	if !exists(filepath.Join(agents, c.name)) {
		t.Fatalf("%s is not installed in %s", c.name, agents)
	}

	var record bytes.Buffer
	cmd := command(t, program, "run", "--json", "--agent-args="+args,
		"--name", "fix", "--prompt", prompt, "--verify", "node --test", "--base-check", "off", "--judge=false",
		"--stall-timeout", stall.String(), "--tool-timeout", patience.String())
	switch {
	case c.server != "":
		cmd.Args = append(cmd.Args, "--agent=acp", "--command", c.server)
	case c.command != "":
		cmd.Args = append(cmd.Args, "--agent=command", "--command", c.command)
	default:
		cmd.Args = append(cmd.Args, "--agent", c.name)
	}
	cmd.Args, cmd.Dir, cmd.Stdout = append(cmd.Args, c.flags...), clone.Dir, &record
	path := strings.Join([]string{agents, filepath.Dir(node), repo.Path()}, ":")
	cmd.Env = slices.Concat(clone.Env(), env, []string{"PATH=" + path})
	log := island.start(cmd).exits(code).log()

	island.wantDeserted()
	if c.otherKey == "" {
		wantOnlyModelKey(t, server)
	}
	wantNoText(t, log+record.String(), modelKey, "not recognised")
	if code == work.ExitOK {
		if changed := clone.Git("diff", "--name-only", "main", "salvage/fix"); changed != "slugify.js" {
			t.Errorf("the branch changes %q, want only slugify.js", changed)
		}
	}
	return record.Bytes(), server
}

func TestARealAgentFinishes(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) {
		result, server := runCLI(t, c, patience, work.ExitOK,
			model.Step{Text: "Mending it.", Shell: strays + writes(fixed), Args: c.wait},
			model.Step{Text: done})
		task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
		wantText(t, turn(t, server, 1).Body, prompt)
		if tokens := task.Usage.Tokens; tokens == nil || *tokens != 3750 {
			t.Errorf("the usage is %+v, want the 3750 tokens of two requests", task.Usage)
		}
	})
}

func TestARealAgentWhoseModelHangsIsSalvaged(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "codex")
		result, server := runCLI(t, c, shortStall, work.ExitOK,
			model.Step{Shell: writes(fixed), Args: c.wait}, model.Step{Hang: model.Pinging})
		wantFacts(t, result, work.Stalled, work.Green, work.Salvaged)
		turn(t, server, 2)
	})
}

func TestARealAgentsSilentToolOutlastsTheStallTimeout(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "claude", "codex")
		result, server := runCLI(t, c, shortStall, work.ExitOK,
			model.Step{Shell: writes(fixed) + "; sleep 28", Args: c.wait}, model.Step{Text: done})
		wantFacts(t, result, work.Finished, work.Green, work.Completed)
		if silence := turn(t, server, 2).At.Sub(turn(t, server, 1).At); silence <= shortStall {
			t.Errorf("the agent waited only %s for its tool", silence)
		}
	})
}

func TestARealAgentWithABadKeyIsNotLeftToRetry(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "claude", "codex")
		result, server := runCLI(t, c, patience, work.ExitIncomplete, model.Step{Status: http.StatusUnauthorized})
		wantFacts(t, result, work.ProviderError, work.NoChanges, work.Incomplete)
		// Left alone, Claude Code asks eleven times in three minutes.
		if requests := len(server.Requests()); requests > 10 {
			t.Errorf("the agent made %d requests", requests)
		}
	})
}

func TestGeminisShellHasTheGatesVariablesOnARunner(t *testing.T) {
	t.Parallel()
	c := gemini
	c.env = append(slices.Clone(c.env), "GITHUB_SHA=0123abc", "CI=true", "DATABASE_URL=postgres:///app", "NPM_TOKEN=x")
	const show = `echo "<$GITHUB_SHA $CI $DATABASE_URL $NPM_TOKEN $SALVAGE_STEP ${GEMINI_API_KEY:-no key}>"; `
	_, server := runCLI(t, c, patience, work.ExitOK, model.Step{Shell: show + writes(fixed)}, model.Step{Text: done})
	wantText(t, turn(t, server, 2).Body, "0123abc true postgres:///app x code no key")
}

// In the image no agent is installed, and each runs as the separate user.
func TestAMissingAgentIsInstalledAndItsRepairResumesTheConversation(t *testing.T) {
	forEachCLI(t, func(t *testing.T, c cli) {
		slow.Except(t, c.name, "codex")
		r := newRunner(t, onAnIsland, nil)
		const firstTry = "Underscores-should-do."
		server := model.New(t,
			model.Step{Text: firstTry, Shell: writes(wrong), Args: c.wait}, model.Step{Text: done},
			model.Step{Shell: writes(fixed), Args: c.wait}, model.Step{Text: done})
		env, args := c.at(server)
		downloads, npm := npmDownloads(t)
		r.options, r.env = append(r.options, downloads...), slices.Concat(r.env, env, npm)
		inputs := stage.Inputs{"agent": c.name, "agent_args": args, "base_check": "off", "judge": "false"}
		step := r.main(inputs).exits(work.ExitOK)

		wantText(t, step.log(), "::group::Install ")
		if task := wantFacts(t, r.result(), work.Finished, work.Green, work.Completed); task.Repairs != 1 {
			t.Errorf("%d repairs, want 1", task.Repairs)
		} else if tokens := task.Usage.Tokens; tokens == nil || *tokens != 12_500 {
			t.Errorf("the usage is %+v, want the 12500 tokens of four requests, each counted once", task.Usage)
		}
		// The repair's prompt has the failing output, but only the conversation has what was said before the first call.
		wantText(t, turn(t, server, 3).Body, firstTry, "hello_world")
		wantDraft(t, r.hub, "fix")
		wantOnlyModelKey(t, server)
		conforms(t, r.hub)
	})
}

// turn gives the agent's nth request.
func turn(t *testing.T, server *model.Server, n int) model.Request {
	t.Helper()
	for _, request := range server.Requests() {
		if request.Step == n {
			return request
		}
	}
	t.Fatalf("the agent made no request %d", n)
	return model.Request{}
}
