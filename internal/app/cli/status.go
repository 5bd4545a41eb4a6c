package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"salvage/internal/app/wiring"
	"salvage/internal/command/status"
	"salvage/internal/config/settings"
	"salvage/internal/machine/rundir"
	"salvage/internal/text/redact"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// This file has the commands that look at tasks and at this machine's runs: status, show and clean.

// look opens a session for a command that prints, and that succeeds unless it returns an error.
func (t terminal) look(ctx context.Context, use func(*wiring.Session, []rundir.Stored) error) (int, error) {
	folders, err := t.OtherRuns()
	if err != nil {
		return 0, err
	}
	return wiring.With(ctx, t.Invocation, func(_ context.Context, s *wiring.Session) (int, error) {
		return work.ExitOK, use(s, folders)
	})
}

func defineStatus(flags *pflag.FlagSet) runFunc {
	all := flags.Bool("all", false, "Give finished tasks a line each, too.")
	return func(ctx context.Context, t terminal) (int, error) {
		return t.look(ctx, func(s *wiring.Session, folders []rundir.Stored) error {
			statuses, err := status.Status(ctx, s.Backlog, folders)
			if err != nil {
				return err
			}
			statuses = redact.Fields(t.Secrets, statuses)
			return t.print(statuses.JSON(), render.Statuses(statuses.Overview, s.Links, *all))
		})
	}
}

func defineShow(flags *pflag.FlagSet) runFunc {
	run := flags.String("run", "", "An earlier `RUN`, by the start of its name. Default: the newest.")
	diff := flags.Bool("diff", false, "Print only the diff, and all of it.")
	logs := flags.Bool("logs", false, "Print only the logs.")
	transcript := flags.Bool("transcript", false, "Print only what the agent said and did.")
	return func(ctx context.Context, t terminal) (int, error) {
		if *diff && *logs || *transcript && (*diff || *logs) {
			return 0, fault.Refuse("--diff, --logs and --transcript can't be used together; give one of them")
		}
		return t.look(ctx, func(s *wiring.Session, folders []rundir.Stored) error {
			shown, err := status.Show(ctx, s.Backlog, folders, status.Question{Task: t.args[0], Run: *run, Logs: *logs})
			shown = redact.Fields(t.Secrets, shown)
			switch {
			case err != nil:
				return err
			case (*logs || *transcript) && !t.Options.JSON:
				return t.printLogs(shown, *transcript)
			case *diff && !t.Options.JSON:
				return t.printDiff(ctx, s, shown)
			}
			return t.print(status.ShownJSON(shown), render.Show(shown, s.Links))
		})
	}
}

func (t terminal) printLogs(shown render.Shown, asTranscript bool) error {
	switch {
	case shown.Folder == "" && asTranscript && shown.Record.Transcript != "":
		t.out.Print("The transcript is an artifact of the workflow's run: " + shown.Record.Transcript)
	case shown.Folder == "" && shown.Record.Run != "":
		return fault.Refuse("the state folder of run %s is gone, with its logs; "+
			"if the run had a --state-dir, give that", shown.Record.Run)
	case asTranscript:
		text := rundir.Transcript(rundir.Stored{Path: shown.Folder}.Logs(shown.Record.Task), t.Secrets)
		t.out.Print(cmp.Or(text, "No agent ran."))
	default:
		t.out.Print(render.Logs(shown.Logs))
	}
	return nil
}

func (t terminal) printDiff(ctx context.Context, s *wiring.Session, shown render.Shown) error {
	switch record, patch := shown.Record, shown.Patch; {
	case shown.Pruned:
		return fault.Refuse("the commit %.7s of run %s is no longer in the repository", record.Commit, record.Run)
	case patch == nil:
		t.Console.Say("There are no changes to show.")
	case !isTerminal(t.stdout):
		return s.Backlog.Vault.Read().WritePatch(ctx, patch.From, patch.To, t.stdout)
	default:
		t.out.Print(render.Harmless(patch.Text))
		if patch.Cut {
			t.Console.Say("The diff goes on; send it to a file or a pager for all of it.")
		}
	}
	return nil
}

func defineClean(flags *pflag.FlagSet) runFunc {
	days := flags.Uint16("days", 14, "The age in `DAYS` at which a run goes, finished or not.")
	dryRun := flags.Bool("dry-run", false, "Only say what would be deleted.")
	return func(ctx context.Context, t terminal) (int, error) {
		folders, err := t.OtherRuns()
		if err != nil {
			return 0, err
		}
		old := status.Cleaning{Before: time.Now().AddDate(0, 0, -int(*days)), DryRun: *dryRun}
		if inRepository := settings.Root(t.Locate(".")) != ""; inRepository && *days > 0 && len(folders) > 0 {
			old.DealtWith = t.findDealtWith(ctx, folders)
		}
		cleaned, code := status.Clean(ctx, folders, old), work.ExitOK
		if slices.ContainsFunc(cleaned, func(f render.Cleaned) bool { return f.Error != "" }) {
			code = work.ExitFailed
		}
		root, _ := t.StateRoot() // it has just been listed
		record := map[string]any{"schema": 1, "dry_run": *dryRun, "folders": cleaned}
		return code, t.print(record, render.Cleaning(root, cleaned, int(*days), *dryRun))
	}
}

// findDealtWith only warns if it fails: a full disk or a mistake in a task file is no reason not to clean.
func (t terminal) findDealtWith(ctx context.Context, folders []rundir.Stored) map[string]bool {
	found, err := wiring.With(ctx, t.Invocation, func(ctx context.Context, s *wiring.Session) (map[string]bool, error) {
		return status.DealtWith(ctx, s.Backlog, folders)
	})
	if err != nil {
		t.Console.Warn("Going by age alone, since the tasks could not be read: %s", fault.Explain(err))
	}
	return found
}
