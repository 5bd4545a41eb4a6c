package cli

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/pflag"

	"salvage/internal/config"
)

// subcommand is one of the command line's commands.
type subcommand struct {
	name, summary, examples string
	words                   words
	options                 scope
	// define adds the flags that are no options, and returns the function that carries the command out.
	define func(*pflag.FlagSet) runFunc
}

// runFunc carries a command out, and returns its exit code.
type runFunc func(ctx context.Context, t terminal) (int, error)

// words are a command's arguments that are no flags.
type words struct {
	usage       string
	least, most int
	// areTaskFiles says that they add to the option `tasks`, as files or as names.
	areTaskFiles bool
}

// scope is the options that a command has flags for.
type scope struct {
	// mode is the action's mode whose options it reads. Only the command line has a command with another name.
	mode          string
	without, only []string
}

func (s scope) has(o config.Option) bool {
	listed := s.only == nil || slices.Contains(s.only, o.Name)
	return s.mode != "" && o.For(s.mode) && listed && !slices.Contains(s.without, o.Name)
}

func withNoFlags(run runFunc) func(*pflag.FlagSet) runFunc {
	return func(*pflag.FlagSet) runFunc { return run }
}

// subcommands returns all commands, in the order of the help.
func subcommands() []subcommand {
	taskFiles := words{usage: "[TASK...]", most: math.MaxInt, areTaskFiles: true}
	whereToLook := scope{mode: "list", only: []string{"config", "tasks", "base", "repo", "app_id", "state_dir", "json"}}
	return []subcommand{{
		name: "run", summary: "Run an agent on tasks, in a checkout of Salvage's own.",
		words: taskFiles, options: scope{mode: "run"}, define: withNoFlags(runTasks),
		examples: `
  salvage run fix-parser add-docs
  salvage run --agent claude --prompt 'Fix the flaky parser test' --verify 'go test ./...'
  salvage run --agent codex --setup 'npm ci' --verify 'npm test' .salvage/tasks/*.md
  GITHUB_TOKEN=... salvage run --repo OWNER/NAME --issue 12 --command ./my-agent --verify 'make check'`,
	}, {
		name: "rescue", summary: "Save, verify and publish what another tool left in the worktree.",
		words: taskFiles, options: scope{mode: "rescue"}, define: withNoFlags(rescueWork),
		examples: `
  salvage rescue --name parser --verify 'go test ./...'
  salvage rescue --since origin/main --setup 'npm ci' --verify 'npm test'`,
	}, {
		name: "report", summary: "Verify kept work again, and print a digest with commands to merge it.",
		words: taskFiles, options: scope{mode: "report"}, define: withNoFlags(reportWork),
		examples: `
  salvage report --verify 'go test ./...'
  GITHUB_TOKEN=... salvage report --repo OWNER/NAME --setup 'npm ci' --verify 'npm test'`,
	}, {
		name: "publish", summary: "Deliver what a run with --handoff has left, and run none of the repository's code.",
		words: taskFiles, options: scope{mode: "publish"}, define: withNoFlags(publishWork),
		examples: `
  GITHUB_TOKEN=READS salvage run --repo OWNER/NAME --handoff ../handoff
  GITHUB_TOKEN=WRITES salvage publish --repo OWNER/NAME --handoff ../handoff`,
	}, {
		name: "status", summary: "Say where every task stands, and what to do next.",
		options: scope{mode: "list", without: []string{"handoff", "prompt", "name", "issue"}}, define: defineStatus,
		examples: `
  salvage status
  salvage status --all --json`,
	}, {
		name: "show", summary: "Show a task's last run: verdict, timeline, logs and diff.",
		words: words{usage: "TASK", least: 1, most: 1}, options: whereToLook, define: defineShow,
		examples: `
  salvage show fix-parser
  salvage show fix-parser --diff | less
  salvage show fix-parser --transcript
  salvage show fix-parser --run 20260114 --logs`,
	}, {
		name: "continue", summary: "Have the agent go on from a task's draft or kept work, and resolve its conflicts.",
		words: words{usage: "TASK [NOTES...]", least: 1, most: math.MaxInt}, define: withNoFlags(continueTask),
		options: scope{mode: "run", without: []string{
			"handoff", "prompt", "name", "issue", "issue_label", "max_runs", "halt_after", "update_drafts", "tend", "digest",
		}},
		examples: `
  salvage continue fix-parser
  salvage continue fix-parser 'Keep the old flag as an alias'`,
	}, {
		name: "merge", summary: "Verify each task's work together with your branch, then fast-forward that.",
		words: words{usage: "[TASK...]", most: math.MaxInt}, define: defineMerge,
		options: scope{mode: "report", without: []string{"handoff", "base_check", "prove"}},
		examples: `
  salvage merge --ready
  salvage merge fix-parser add-docs
  salvage merge fix-parser --base release --verify 'go test ./...'

It stops at a conflict or a result that is not green, and never commits or discards your own edits.
With --repo it refuses a draft with a failed or running check, or a request for changes.

Exit codes:
  0  the branch has every task
  1  it stopped at a conflict or at the gates, or after merging some
  2  refused, with nothing merged
  3  Salvage itself failed`,
	}, {
		name: "discard", summary: "Delete a task's draft and all work that is kept for it.",
		words: words{usage: "TASK", least: 1, most: 1}, options: whereToLook, define: withNoFlags(discardTask),
		examples: `
  salvage discard fix-parser`,
	}, {
		name: "clean", summary: "Delete the logs and journals of old runs. Never the only copy of any work.",
		options: whereToLook, define: defineClean,
		examples: `
  salvage clean --dry-run
  salvage clean --days 0`,
	}, {
		name: "list", summary: "Say which tasks are due, and why the others are not.",
		words: taskFiles, options: scope{mode: "list"}, define: withNoFlags(listTasks),
		examples: `
  salvage list .salvage/tasks/*.md
  GITHUB_TOKEN=... salvage list --repo OWNER/NAME --issue-label agent --json`,
	}, {
		name: "check", summary: "Find what would stop a run, without starting an agent.",
		words: taskFiles, options: scope{mode: "check"}, define: withNoFlags(checkSetup),
		examples: `
  salvage check --agent claude --setup 'npm ci' --verify 'npm test' .salvage/tasks/*.md`,
	}, {
		name: "init", summary: "Write the configuration, workflows and a sample task for this repository.",
		define: withNoFlags(initRepository),
	}, {
		name: "demo", summary: "See a stalled agent through a built-in example. Needs no key or network.",
		define: withNoFlags(runDemo),
	}, {
		name: mainStep, summary: "The GitHub Action's entry point. Reads INPUT_* and the runner's variables.",
		define: withNoFlags(nil),
	}, {
		name: postStep, summary: "The GitHub Action's post step. Finishes a run that was killed.",
		define: withNoFlags(nil),
	}}
}

// The commands that a runner calls. They have no terminal.
const (
	mainStep = "action"
	postStep = "post"
)

func findSubcommand(name string) (subcommand, bool) {
	all := subcommands()
	if i := slices.IndexFunc(all, func(c subcommand) bool { return c.name == name }); i >= 0 {
		return all[i], true
	}
	return subcommand{}, false
}
