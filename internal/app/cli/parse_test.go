package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"salvage/internal/config"
)

func TestWhatIsTyped(t *testing.T) {
	for typed, want := range map[string]config.Values{
		"run a.md":                          {"tasks": "a.md"},
		"run --clean-verify a.md":           {"tasks": "a.md", "clean_verify": "true"},
		"run --clean-verify=auto a.md":      {"tasks": "a.md", "clean_verify": "auto"},
		"run --no-clean-verify a.md":        {"tasks": "a.md", "clean_verify": "false"},
		"run --clean-verify=1 --prove=0":    {"tasks": "", "clean_verify": "true", "prove": "false"},
		"run --clean-verify=no":             {"tasks": "", "clean_verify": "no"},
		"run b.md --tasks a.md c.md":        {"tasks": "a.md\nb.md\nc.md"},
		"run --verify a,b --verify=c":       {"tasks": "", "verify": "a,b\nc"},
		"run --agent-args --model -- -a.md": {"tasks": "-a.md", "agent_args": "--model"},
		"merge a --base next b":             {"base": "next"},
	} {
		if line, err := parse(strings.Fields(typed)); err != nil || !maps.Equal(line.values, want) {
			t.Errorf("%q gives %q and %v, want %q", typed, line.values, err, want)
		}
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for typed, want := range map[string]string{
		"mrege a":               "did you mean merge?",
		"run --stall-timout 5s": "did you mean --stall-timeout?",
		"list --stall-timeout":  "unknown flag: --stall-timeout",
		"run --prompt":          "--prompt",
		"show a b":              "unexpected argument b",
		"clean --days=-1":       "--days",
	} {
		if _, err := parse(strings.Fields(typed)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", typed, err, want)
		}
	}
}

func TestEachCommandsHelpListsItsOptions(t *testing.T) {
	for _, c := range subcommands() {
		line, err := parse([]string{"help", c.name})
		if err != nil || !strings.Contains(line.answer, c.summary) {
			t.Errorf("%s: %v\n%s", c.name, err, line.answer)
		}
		for _, o := range config.Declared() {
			if listed := slices.Contains(strings.Fields(line.answer), "--"+o.Flag()); c.options.has(o) && !listed {
				t.Errorf("the help of %s lacks --%s", c.name, o.Flag())
			}
		}
	}
}
