package check

import (
	"context"
	_ "embed"
	"strings"

	"salvage/internal/command/setup"
	"salvage/internal/config"
	"salvage/internal/text/logs"
	"salvage/internal/text/table"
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

//go:embed misuse.yml
var misuseFile []byte

var misuse = table.Of[table.Pattern](misuseFile)

// cannotPass returns the line in which a failed gate says that it was not understood.
func cannotPass(gate work.GateRun) string {
	if len(gate.Cases) > 0 {
		return ""
	}
	return logs.Cut(strings.TrimSpace(misuse().FindString(gate.Tail)), 200)
}
