package check

import (
	"context"
	"regexp"
	"strings"

	"salvage/internal/command/setup"
	"salvage/internal/config"
	"salvage/internal/text/logs"
	"salvage/internal/work"
)

// checkFiles looks for what would make a run in a workflow differ from one here.
func (c Command) checkFiles(ctx context.Context, f *Findings, tasks []work.Task, base string) {
	own := []string{config.DefaultFile, ".github/workflows/salvage.yml", ".github/workflows/salvage-bot.yml"}
	for _, task := range tasks {
		own = append(own, task.File)
	}
	space := c.Workspace
	if ignored := space.Git.Ignored(ctx, space.Source, own...); len(ignored) > 0 {
		f.note(Advice, "git", "%s", setup.IgnoredAdvice(ignored))
	}
	if strings.Contains(string(space.Vault.Read().File(ctx, base, ".gitattributes")), "filter=lfs") {
		f.note(Advice, "git", "%s", setup.LFSAdvice)
	}
}

// misuse matches what package managers, build tools and test runners say of a command that no change to the code
// under test can mend.
var misuse = regexp.MustCompile(`(?m)^(` + strings.Join([]string{
	`npm (error|ERR!) Missing script`, `\W*ERROR\W+Unknown options?:`, `\W*ERR_PNPM_NO_SCRIPT`,
	`error (Command ".*" not found|unknown option)`, `Usage Error: Couldn't find a script`, `error: Script not found`,
	`(\w+: )?error: (unexpected argument|unrecognized arguments|no such command|could not find .Cargo.toml)`,
	`\S+: (bad option:|No module named (pytest|tox)$)`, `flag provided but not defined`, `go: .*go.mod file not found`,
	`(no packages to (test|vet)|pattern \S+ directory prefix)`, `=* ?no tests ran in`, `No test(s| files) found`,
	`make: \*\*\* No rule to make target '[^']*'\.`, `\[ERROR\] (Unknown lifecycle phase|.*no POM in this directory)`,
	`Task '.*' not found in`, `Don't know how to build task`,
}, "|") + `).*`)

// cannotPass returns the line in which a failed gate says that it was not understood, or that it found no tests.
func cannotPass(gate work.GateRun) string {
	if len(gate.Cases) > 0 {
		return ""
	}
	return logs.Cut(strings.TrimSpace(misuse.FindString(gate.Tail)), 200)
}
