package cli

import (
	"fmt"

	"github.com/alecthomas/kong"
)

const description = "Run a coding agent, stop it for stalling (never for being slow), and keep what it built."

const overview = `
Examples:
  salvage demo
  salvage init && salvage check && salvage run
  salvage run --agent claude --prompt 'Fix the flaky parser test' --verify 'go test ./...'
  salvage status && salvage show TASK && salvage merge TASK

Options that are not given as flags come from .salvage/config.yml, if there is one.

Exit codes:
  0  no task is incomplete
  1  some task is incomplete
  2  refused before any agent ran
  3  Salvage itself failed, or could not publish
`

var commands = []struct{ name, summary, examples string }{
	{"run", "Run an agent on tasks, in a checkout of Salvage's own.", `
  salvage run --agent claude --prompt 'Fix the flaky parser test' --verify 'go test ./...'
  salvage run --agent codex --setup 'npm ci' --verify 'npm test' .salvage/tasks/*.md
  GITHUB_TOKEN=... salvage run --repo OWNER/NAME --issue 12 --command ./my-agent --verify 'make check'`},
	{"rescue", "Save, verify and publish what another tool left in the worktree.", `
  salvage rescue --name parser --verify 'go test ./...'
  salvage rescue --since origin/main --setup 'npm ci' --verify 'npm test'`},
	{"report", "Verify kept work again, and print a digest with commands to merge it.", `
  salvage report --verify 'go test ./...'
  GITHUB_TOKEN=... salvage report --repo OWNER/NAME --setup 'npm ci' --verify 'npm test'`},
	{"publish", "Deliver what a run with --handoff has left, and run none of the repository's code.", `
  GITHUB_TOKEN=READS  salvage run     --repo OWNER/NAME --handoff ../handoff
  GITHUB_TOKEN=WRITES salvage publish --repo OWNER/NAME --handoff ../handoff`},
	{"status", "Say where every task stands, and what to do next.", `
  salvage status
  salvage status --all --json`},
	{"show", "Show a task's last run: verdict, timeline, logs and diff.", `
  salvage show fix-parser
  salvage show fix-parser --diff | less
  salvage show fix-parser --run 20260114 --logs`},
	{"continue", "Have the agent go on from a task's draft or kept work, and resolve its conflicts.", `
  salvage continue fix-parser
  salvage continue fix-parser 'Keep the old flag as an alias'`},
	{"merge", "Verify each task's work together with your branch, then fast-forward that.", `
  salvage merge fix-parser add-docs
  salvage merge fix-parser --base release --verify 'go test ./...'

It stops at a conflict or a result that is not green, and never commits or discards your own edits.

Exit codes:
  0  the branch has every task
  1  it stopped at a conflict or at the gates, or after merging some
  2  refused, with nothing merged
  3  Salvage itself failed`},
	{"clean", "Delete the logs and journals of old runs. Never the only copy of any work.", `
  salvage clean --dry-run
  salvage clean --days 0`},
	{"list", "Say which tasks are due, and why the others are not.", `
  salvage list .salvage/tasks/*.md
  GITHUB_TOKEN=... salvage list --repo OWNER/NAME --issue-label agent --json`},
	{"check", "Find what would stop a run, without starting an agent.", `
  salvage check --agent claude --setup 'npm ci' --verify 'npm test' .salvage/tasks/*.md`},
	{"init", "Write the configuration, workflows and a sample task for this repository.", ""},
	{"demo", "See a stalled agent through a built-in example. Needs no key or network.", ""},
	{"action", "The GitHub Action's entry point. Reads INPUT_* and the runner's variables.", ""},
	{"post", "The GitHub Action's post step. Finishes a run that was killed.", ""},
}

func withExamples(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	if ctx.Selected() == nil {
		fmt.Fprint(ctx.Stdout, overview)
		return nil
	}
	for _, c := range commands {
		if c.name == ctx.Selected().Name && c.examples != "" {
			fmt.Fprintf(ctx.Stdout, "\nExamples:%s\n", c.examples)
		}
	}
	return nil
}
