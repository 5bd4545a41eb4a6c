package cli

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"salvage/internal/app/wiring"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/discard"
	"salvage/internal/command/setup"
	"salvage/internal/command/status"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// This file carries out the commands that change or check something.

func runTasks(ctx context.Context, t terminal) (int, error)    { return t.endWith(t.watch(ctx, t.Run)) }
func rescueWork(ctx context.Context, t terminal) (int, error)  { return t.endWith(t.Rescue(ctx)) }
func reportWork(ctx context.Context, t terminal) (int, error)  { return t.endWith(t.Report(ctx)) }
func publishWork(ctx context.Context, t terminal) (int, error) { return t.endWith(t.Publish(ctx)) }

func continueTask(ctx context.Context, t terminal) (int, error) {
	folders, err := t.OtherRuns()
	if err != nil {
		return 0, err
	}
	goOn := func(ctx context.Context, s *wiring.Session) (command.Result, error) {
		return s.Runner.Continue(ctx, t.args[0], strings.Join(t.args[1:], " "), folders)
	}
	return t.endWith(t.watch(ctx, func(ctx context.Context) (command.Result, error) {
		return wiring.With(ctx, t.Invocation, goOn)
	}))
}

func defineMerge(flags *pflag.FlagSet) runFunc {
	force := flags.Bool("force", false, "Merge over a draft's checks and reviews. The gates must still pass.")
	ready := flags.Bool("ready", false, "Merge every task that salvage status calls ready, in its order.")
	return func(ctx context.Context, t terminal) (int, error) {
		if *ready == (len(t.args) > 0) {
			return 0, fault.Refuse("merge needs a task, or else --ready: salvage merge TASK...")
		}
		return wiring.With(ctx, t.Invocation, func(ctx context.Context, s *wiring.Session) (_ int, err error) {
			if *ready {
				t.args, err = status.Ready(ctx, s.Backlog)
			}
			if err != nil {
				return 0, err
			}
			merge := s.Merge()
			merge.Force = *force
			merges, err := merge.ToBranch(ctx, s.Backlog.Vault.User(t.Environ), t.args)
			if err != nil {
				return 0, err
			}
			merges = redact.Fields(t.Secrets, merges)
			return merges.Code(), t.print(merges.JSON(s.Links), merges.Text(s.Links))
		})
	}
}

func discardTask(ctx context.Context, t terminal) (int, error) {
	return t.look(ctx, func(s *wiring.Session, folders []rundir.Stored) error {
		result, err := discard.Task(ctx, s.Backlog, s.Backlog.Vault.User(t.Environ), t.args[0], folders)
		if err != nil {
			return err
		}
		return t.print(result, result.Text(s.Links))
	})
}

func listTasks(ctx context.Context, t terminal) (int, error) {
	listing, err := t.List(ctx)
	if err != nil {
		return 0, err
	}
	return work.ExitOK, t.print(listing, listing.String())
}

func checkSetup(ctx context.Context, t terminal) (int, error) {
	findings := t.Check(ctx)
	return findings.Code(), t.print(map[string]any{"schema": 1, "findings": findings}, findings.String())
}

func initRepository(ctx context.Context, t terminal) (int, error) {
	git, err := vault.NewGit(t.Environ)
	if err != nil {
		return 0, fault.Refusal(err)
	}
	source, err := t.Host.Inspect(ctx, git, true)
	if err != nil {
		return 0, err
	}
	return work.ExitOK, setup.Init(ctx, git, source, t.Getenv, t.stdout)
}

func runDemo(ctx context.Context, t terminal) (int, error) {
	example, options, err := setup.Demo(ctx, t.Process)
	if err != nil {
		return 0, err
	}
	in := wiring.Invocation{Process: example, Host: host.Local(example), Command: "run", Options: options}
	result, err := in.Run(ctx)
	if branch := plan.Worst(result.Reports).Delivery.Branch; branch != "" {
		t.Console.Say("On GitHub this would be a draft pull request. To see the work: git -C %s show %s", example.Dir, branch)
	}
	return result.Code, err
}
