// Package cli turns a command line into a use case, and its result into output and an exit code.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"salvage/action"
	"salvage/internal/app"
	"salvage/internal/journal"
	"salvage/internal/logs"
	"salvage/internal/redact"
)

// Process is what the program was started with.
type Process struct {
	Args, Environ  []string
	Stdout, Stderr io.Writer
	// Observe, if set, hears of each journal entry once it is written.
	Observe func(journal.Entry)
}

// Main runs the program and gives its exit code.
func Main(p Process) int {
	// The runner follows SIGINT with SIGTERM, and closes the pipes of a step that it gives up on. None of them may
	// end the process while it saves the work, so they stay caught to the end.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	args := p.Args[1:]
	// A Docker action's post step is one executable, which gets the main step's arguments.
	if filepath.Base(p.Args[0]) == "salvage-post" {
		args = []string{"post"}
	}
	invocation, code, done := parse(args, p.Stdout, p.Stderr)
	if done {
		return code
	}
	switch invocation.command {
	case "action":
		return action.Main(ctx, p.host(p.Stdout, true))
	case "post":
		return action.Post(ctx, p.host(p.Stdout, true))
	}
	c := command{invocation: invocation, host: p.host(p.Stderr, false)}
	c.out, c.stdout = logs.NewConsole(p.Stdout, c.host.Secrets, logs.Options{Colour: colours(c.host, p.Stdout)}), p.Stdout
	code, err := c.run(ctx)
	if err != nil {
		return c.host.Fail(err)
	}
	return code
}

func (p Process) host(log io.Writer, runner bool) app.Host {
	h := app.Host{Environ: p.Environ, Secrets: redact.New(redact.FromEnv(p.Environ)...), Observe: p.Observe}
	h.Dir, _ = os.Getwd() // if it is gone, opening the repository says so
	h.Console = logs.NewConsole(log, h.Secrets, logs.Options{Runner: runner, Colour: !runner && colours(h, log)})
	return h
}

func colours(h app.Host, w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && h.Getenv("NO_COLOR") == "" && h.Getenv("TERM") != "dumb"
}
