package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"salvage/internal/config"
)

const helpWidth = 110

const introduction = `Usage: salvage COMMAND [FLAGS]

Run a coding agent, stop it for stalling (never for being slow), and keep what it built.

Commands:
`

const afterCommands = `
"salvage COMMAND --help" lists a command's flags, and "salvage --version" prints the version.
Options that are not given as flags come from .salvage/config.yml, if there is one.

Examples:
  salvage demo
  salvage init && salvage check && salvage run
  salvage run --agent claude --prompt 'Fix the flaky parser test' --verify 'go test ./...'
  salvage status && salvage show TASK && salvage merge TASK

Exit codes:
  0  no task is incomplete
  1  some task is incomplete
  2  refused before any agent ran
  3  Salvage itself failed, or could not publish
`

func generalHelp() string {
	text := introduction
	for _, c := range subcommands() {
		text += fmt.Sprintf("  %-10s%s\n", c.name, c.summary)
	}
	return text + afterCommands
}

// help lists the command's own flags, and then its options by their groups.
func (c subcommand) help() string {
	usage := strings.TrimSpace(c.name + " " + c.words.usage)
	text := fmt.Sprintf("Usage: salvage %s [FLAGS]\n\n%s\n", usage, c.summary)
	if c.words.most > 0 {
		text += "Name a task by its name, its branch or its file.\n"
	}
	text += section("Flags", func(flags *pflag.FlagSet) { c.define(flags) })
	var groups []string
	namesIn := map[string][]string{}
	for _, o := range slices.DeleteFunc(config.Declared(), func(o config.Option) bool { return !c.options.has(o) }) {
		if namesIn[o.Group()] == nil {
			groups = append(groups, o.Group())
		}
		namesIn[o.Group()] = append(namesIn[o.Group()], o.Name)
	}
	for _, group := range groups {
		inGroup := scope{mode: c.options.mode, only: namesIn[group]}
		text += section(group, func(flags *pflag.FlagSet) { addOptions(flags, inGroup, config.Values{}) })
	}
	if len(groups) > 0 {
		text += "\nTurn a switch off with --no-NAME or --NAME false.\n"
	}
	if c.examples != "" {
		text += "\nExamples:" + c.examples + "\n"
	}
	return text
}

func section(title string, define func(*pflag.FlagSet)) string {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	flags.SortFlags = false
	if define(flags); !flags.HasFlags() {
		return ""
	}
	return "\n" + title + ":\n" + flags.FlagUsagesWrapped(helpWidth)
}
