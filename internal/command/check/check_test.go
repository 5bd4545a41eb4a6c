package check_test

import (
	"slices"
	"strings"
	"testing"

	"salvage/internal/command/check"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

func TestCheckRefusesExactlyWhatARunDoes(t *testing.T) {
	frontMatter := func(line string) string { return `printf -- '---\n` + line + `\n---\nWork\n' > tasks/fix.md` }
	for name, c := range map[string]struct {
		options inprocess.Options
		main    string
		// fault is a part of the finding, or "" if nothing is wrong.
		fault string
	}{
		"a red base":                       {},
		"no gates":                         {options: inprocess.Options{"verify": ""}},
		"a task that wants them green":     {inprocess.Options{"verify": ""}, frontMatter("base_check: green"), "no gates"},
		"a red base that must be green":    {inprocess.Options{"base_check": "green"}, "", "the base is red"},
		"a gate that cannot start":         {inprocess.Options{"verify": "no-such-tool"}, "", "cannot start"},
		"which the agent is to create":     {options: inprocess.Options{"verify": "./new", "base_check": "off"}},
		"a gate that changes a file":       {inprocess.Options{"verify": "echo x >> a"}, "", "a changed"},
		"setup that fails":                 {inprocess.Options{"setup": "false"}, "", "setup"},
		"a preset with no key":             {inprocess.Options{"agent": "codex", "command": ""}, "", "no model key"},
		"a budget that cannot be kept":     {nil, frontMatter("max_cost_usd: 1"), "max_cost_usd"},
		"a branch in the way":              {nil, "git branch salvage/fix/x", "salvage/fix/x"},
		"a branch in the way of all tasks": {nil, "git branch salvage", "Salvage's own"},
		"a mistake in a task file":         {nil, frontMatter("resumes: three"), "resumes"},
		"a base that does not exist":       {inprocess.Options{"base": "next"}, "", `"next"`},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a red base", "a task that wants them green", "a branch in the way")
			p := inprocess.OnLaptop(t)
			p.Options["base_check"], p.Options["command"] = "report", inprocess.SavePrompt
			p.MoveMain(c.main)
			findings := p.Invocation("check", c.options).Check(t.Context())
			named := slices.ContainsFunc(findings, func(f check.Finding) bool {
				return f.Level == check.Fault && strings.Contains(f.Text, c.fault)
			})
			if named != (c.fault != "") || p.Prompt() != "" {
				t.Errorf("want the fault %q, and no agent:\n%s", c.fault, findings)
			}
			result, err := p.Invocation("run", c.options).Run(t.Context())
			refused := result.Code == work.ExitRefused || err != nil && fault.ExitCode(err) == work.ExitRefused
			if refused != (findings.Code() == work.ExitRefused) || refused != (p.Prompt() == "") {
				t.Errorf("check exits %d, and the run %d with the error %v", findings.Code(), result.Code, err)
			}
		})
	}
}

func TestCheckChangesNothingOnGitHubOrInTheHandoff(t *testing.T) {
	p := inprocess.OnGitHub(t)
	first, _ := p.TwoJobs("check", nil)
	for _, findings := range []check.Findings{first.Check(t.Context()), p.Invocation("check", nil).Check(t.Context())} {
		if findings.Code() != work.ExitOK {
			t.Error(findings)
		}
	}
	if refs := p.Hub.Refs("refs/"); len(refs) != 1 || len(p.Hub.Pulls())+len(p.Hub.Issues()) > 0 {
		t.Errorf("the hub has the refs %v, or an issue", refs)
	}
	p.Want("ls -A "+first.Options.Handoff, "")
}

func TestARulesetIsAFaultUnlessTheTokenMayBypassIt(t *testing.T) {
	for bypass, want := range map[string]int{"somebody": work.ExitRefused, hub.Bot: work.ExitOK} {
		t.Run(bypass, func(t *testing.T) {
			p := inprocess.OnGitHub(t)
			rules := map[string]map[string]any{"creation": nil}
			p.Hub.AddRuleset(hub.Ruleset{Branches: "salvage/**", Rules: rules, Bypass: []string{bypass}})
			if findings := p.Invocation("check", nil).Check(t.Context()); findings.Code() != want {
				t.Error(findings)
			}
		})
	}
}

func TestCheckFindsWhatTheFirstNightWould(t *testing.T) {
	says := func(line string) string { return "echo \"" + line + "\"; false" }
	for name, c := range map[string]struct {
		main, gate, want string
		code             int
	}{
		"ignored files": {
			"echo '.*' > .gitignore; git add -f .gitignore; mkdir .salvage; touch .salvage/config.yml", "true",
			"git ignores .salvage/config.yml, which", work.ExitOK,
		},
		"LFS":              {"echo '*.psd filter=lfs' > .gitattributes", "true", "GIT_LFS_SKIP_SMUDGE", work.ExitOK},
		"an unknown flag":  {"", says(" ERROR  Unknown option: 'outputFile'"), "cannot pass", work.ExitRefused},
		"a missing script": {"", says("npm error Missing script: test"), "Missing script: test)", work.ExitRefused},
		"pytest's flag":    {"", says("python -m pytest: error: unrecognized arguments"), "cannot pass", work.ExitRefused},
		"no tests yet":     {"", says("=== no tests ran in 0.01s ==="), "mends that", work.ExitOK},
		"a missing source": {"", says("make: *** No rule to make target 'a.c', needed by 'a'."), "mends that", work.ExitOK},
		"a test of flags":  {"", says("FAIL: want error: unexpected argument"), "mends that", work.ExitOK},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "ignored files", "an unknown flag")
			p := inprocess.OnLaptop(t)
			p.MoveMain(c.main)
			findings := p.Invocation("check", inprocess.Options{"verify": c.gate, "base_check": "report"}).Check(t.Context())
			if findings.Code() != c.code || !strings.Contains(findings.String(), c.want) {
				t.Error(findings)
			}
		})
	}
}
