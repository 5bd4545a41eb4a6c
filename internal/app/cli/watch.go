package cli

import (
	"context"
	"time"

	"salvage/internal/app/live"
	"salvage/internal/command"
	"salvage/internal/machine/host"
	"salvage/internal/text/render"
)

// watch runs a command whose agents may take all night. It keeps the machine awake, and shows a person how the tasks
// get on.
func (t terminal) watch(
	ctx context.Context, run func(context.Context) (command.Result, error),
) (command.Result, error) {
	defer host.StayAwake(ctx, t.Process)()
	if t.Options.Verbose {
		return run(ctx)
	}
	t.Console.BeQuiet()
	if isTerminal(t.stderr) && t.Getenv("TERM") != "dumb" {
		view := live.Start(t.stderr, t.Environ, func() string { return render.Running(t.Console.Running(), time.Now()) })
		defer view.Stop()
		defer t.Console.GoLive(view)()
		if isTerminal(t.stdout) {
			defer t.out.GoLive(view)()
		}
	}
	return run(ctx)
}
