package render

import (
	"strings"

	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// CommandLine returns a line that a person can type next, with the flags that it would otherwise lack.
func CommandLine(name, task, flags string) string {
	return strings.TrimSpace("salvage " + name + " " + taskWord(task) + " " + flags)
}

func taskWord(task string) string {
	if strings.HasPrefix(task, "-") || task != OneLine(task) {
		return work.BranchPrefix + work.Slug(task)
	}
	return ShellWord(task)
}

// Flag spells a flag with its value for a shell.
func Flag(name, value string) string { return "--" + name + " " + ShellWord(value) }

// PathList names the first few of some paths on one line.
func PathList(all []string) string { return OneLine(spell.Few(all)) }

// FailingGates shows the gates that did not pass on a terminal, each with the end of its output.
func FailingGates(e work.Evidence) string {
	return strings.TrimSuffix("  "+terminal.execute("gate-lines", budgets[1], e.Failing()), "  \n")
}
