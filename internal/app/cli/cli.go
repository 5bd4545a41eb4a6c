// Package cli reads the command line, and turns a command's result into output and an exit code. commands.go lists the
// commands.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/term"

	"salvage/internal/app/action"
	"salvage/internal/machine/host"
	"salvage/internal/task/journal"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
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

// Main runs the program and returns its exit code.
func Main(p Process) int {
	// The runner follows SIGINT with SIGTERM, and closes the pipes of a step that it gives up on. None of them may
	// end the process while it saves the work, so they stay caught to the end.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	args := p.Args[1:]
	// A Docker action's post step is one executable, which gets the main step's arguments.
	if filepath.Base(p.Args[0]) == "salvage-post" {
		args = []string{postStep}
	}
	line, err := parse(args)
	switch {
	case err != nil:
		fmt.Fprintf(p.Stderr, "salvage: error: %v; see salvage --help\n", err)
		return work.ExitRefused
	case line.answer != "":
		fmt.Fprint(p.Stdout, line.answer)
		return work.ExitOK
	case line.name == mainStep:
		return action.Main(ctx, p.logTo(p.Stdout, logs.Options{Runner: true}))
	case line.name == postStep:
		return action.Post(ctx, p.logTo(p.Stdout, logs.Options{Runner: true}))
	}
	interrupted, forget := signal.NotifyContext(context.Background(), syscall.SIGINT)
	defer forget()
	process := p.logTo(p.Stderr, p.colours(p.Stderr))
	process.ByHand = func() bool { return interrupted.Err() != nil }
	t, err := newTerminal(process, line, p.Stdout, p.colours(p.Stdout))
	t.stderr = p.Stderr
	code := work.ExitOK
	if err == nil {
		code, err = line.run(ctx, t)
	}
	if err != nil {
		return t.Fail(err)
	}
	return code
}

func (p Process) logTo(log io.Writer, style logs.Options) host.Process {
	h := host.Process{Environ: p.Environ, Secrets: redact.OfEnv(p.Environ), Observe: p.Observe}
	h.Timing = p.Timing
	if h.Observe == nil {
		h.Observe = func(journal.Entry) {}
	}
	h.Dir, _ = os.Getwd() // if it is gone, opening the repository says so
	h.Console = logs.NewConsole(log, h.Secrets, style)
	h.Timing.Retry.OnWait = func(wait time.Duration, why error) {
		h.Console.Say("Trying again in %s: %s", wait.Round(time.Second), logs.Brief(h.Secrets, why.Error(), 300))
	}
	h.Verdicts, h.ByHand = h.Console, func() bool { return false }
	return h
}

func (p Process) colours(w io.Writer) logs.Options {
	env := host.Process{Environ: p.Environ}
	wanted := env.Getenv("NO_COLOR") == "" && env.Getenv("TERM") != "dumb"
	inWorkflow := env.Getenv("GITHUB_ACTIONS") == "true"
	return logs.Options{Colour: wanted && isTerminal(w), Matchers: inWorkflow, Times: !inWorkflow}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
