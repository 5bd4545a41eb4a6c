// Package cli reads the command line, builds what a command needs, and turns its result into output and an exit code.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/term"

	"salvage/internal/machine/host"
	"salvage/internal/task/journal"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
)

// Process is what the program was started with.
type Process struct {
	Args, Environ  []string
	Stdout, Stderr io.Writer
	// Observe, if set, hears of each journal entry once it is written.
	Observe func(journal.Entry)
	// Timing is set only by tests.
	Timing host.Timing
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
	line, code, done := parse(args, p.Stdout, p.Stderr)
	switch {
	case done:
		return code
	case line.command == "action":
		return mainStep(ctx, p.logTo(p.Stdout, logs.Options{Runner: true}))
	case line.command == "post":
		return postStep(ctx, p.logTo(p.Stdout, logs.Options{Runner: true}))
	}
	interrupted, forget := signal.NotifyContext(context.Background(), syscall.SIGINT)
	defer forget()
	t := terminal{Process: p.logTo(p.Stderr, p.colours(p.Stderr)), stdout: p.Stdout, began: time.Now()}
	t.ByHand = func() bool { return interrupted.Err() != nil }
	t.out = logs.NewConsole(p.Stdout, t.Secrets, p.colours(p.Stdout))
	code, err := t.run(ctx, line)
	if err != nil {
		return t.Fail(err)
	}
	return code
}

func (p Process) logTo(log io.Writer, style logs.Options) host.Process {
	h := host.Process{Environ: p.Environ, Secrets: redact.New(redact.FromEnv(p.Environ)...), Observe: p.Observe}
	h.Timing = p.Timing
	if h.Observe == nil {
		h.Observe = func(journal.Entry) {}
	}
	h.Dir, _ = os.Getwd() // if it is gone, opening the repository says so
	h.Console = logs.NewConsole(log, h.Secrets, style)
	h.Verdicts, h.ByHand = h.Console, func() bool { return false }
	return h
}

func (p Process) colours(w io.Writer) logs.Options {
	env := host.Process{Environ: p.Environ}
	wanted := env.Getenv("NO_COLOR") == "" && env.Getenv("TERM") != "dumb"
	return logs.Options{Colour: wanted && isTerminal(w), Matchers: env.Getenv("GITHUB_ACTIONS") == "true"}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
