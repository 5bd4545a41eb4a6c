// Package gate runs the commands that judge an agent's work, and the setup that prepares for them. Both run code
// that the agent may have written, so both get the agent's treatment: a keeper, masking and capped logs.
package gate

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"salvage/internal/machine/proc"
	"salvage/internal/task/slot"
	"salvage/internal/task/testreport"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Runner runs gates in one place, as one user.
type Runner struct {
	Shell proc.Shell
	Slot  slot.Slot
	// Timeout bounds each command. Zero means none.
	Timeout time.Duration
	Console *logs.Console
	Secrets *redact.Secrets
	// Reports are globs of JUnit XML files, relative to Shell.Dir.
	Reports []string
	// PassBegan, if set, is when the first of several gates started. A report written since then belongs to an
	// earlier gate, and is not named as stale.
	PassBegan time.Time
}

// NoReport is among a gate's ReportNotes if Reports is set and matches nothing of that gate's, new or stale.
const NoReport = testreport.NoReport

// Run runs one gate and stores its output at logPath. Nothing that it started is alive when Run returns.
// The error is ctx's, or a failure of Salvage's own; whatever the gate does is in the result.
func (r Runner) Run(ctx context.Context, command, logPath string) (work.GateRun, error) {
	reports := testreport.Watch(r.Shell.Dir, r.Reports)
	defer reports.Close()
	tests := testreport.New(r.Secrets, r.Shell.Dir)
	result, p, err := r.run(ctx, "Gate: "+command, command, logPath, tests)
	if err != nil {
		return work.GateRun{}, err
	}
	r.stop(p)
	tests.Read(ctx, reports, r.PassBegan)
	tests.Fill(&result)
	return result, ctx.Err()
}

// Setup runs a script as Run does, but if it passes, the servers that it started live until stop is called, even
// past the end of ctx. Their output is thrown away. Stop is never nil, and may be called more than once.
func (r Runner) Setup(ctx context.Context, script, logPath string) (result work.GateRun, stop func(), err error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, end)
	defer release()
	if ctx.Err() != nil {
		return work.GateRun{}, end, ctx.Err()
	}
	result, p, err := r.run(life, "Setup", script, logPath, testreport.New(r.Secrets, r.Shell.Dir))
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		end()
		return work.GateRun{}, end, err
	}
	// Ending its life first makes the stop a quick one, which a cancelled run has no time to do without.
	stop = func() {
		end()
		r.stop(p)
	}
	if result.Status != work.GatePassed {
		stop()
	}
	return result, stop, nil
}

// run runs a script until it ends or its time is up. Unless there is an error, the caller must stop the process.
func (r Runner) run(
	ctx context.Context, title, script, logPath string, tests *testreport.Results,
) (work.GateRun, *proc.Process, error) {
	if ctx.Err() != nil {
		return work.GateRun{}, nil, ctx.Err()
	}
	defer r.Console.Group(title)()
	output := logs.NewCapture(r.Secrets, logPath, r.Console.RelayUnlessQuiet())
	output.Translate(tests.Stream)
	command := proc.Bash(script, "-e", "-o", "pipefail")
	// Lingering keeps the time that leftovers take to die out of the gate's own.
	command.Stdout, command.Linger = output, true

	began := time.Now()
	p, err := r.Shell.Start(ctx, command)
	if err != nil {
		output.Close()
		return work.GateRun{}, nil, fmt.Errorf("run %s: %w", logs.Brief(r.Secrets, script, 80), err)
	}
	var timeout <-chan struct{}
	if r.Timeout > 0 {
		timed, cancel := proc.WithTimeout(context.WithoutCancel(ctx), r.Timeout)
		defer cancel()
		timeout = timed.Done()
	}
	gate := work.Gate{Command: r.Secrets.String(script)}
	r.Slot.Aside(func() {
		select {
		case <-p.Exited():
			gate.Status = status(p.Wait())
		case <-timeout:
			gate.Status = work.GateTimedOut
		}
		gate.Seconds = float64(proc.Awake(began).Milliseconds()) / 1000
	})
	if gate.Status == work.GateTimedOut || ctx.Err() != nil {
		p.Stop()
	}
	gate.ExitCode = p.Wait().Code
	if err := output.Close(); err != nil {
		r.Console.Warn("%v", err)
	}
	if ctx.Err() != nil {
		r.stop(p)
		return work.GateRun{}, nil, ctx.Err()
	}
	result := work.GateRun{Gate: gate, Tail: output.Tail()}
	if gate.Status != work.GatePassed {
		r.Console.ShowIfQuiet(result.Tail, logPath)
		result.Closed = r.Shell.Explain(gate.Command + "\n" + result.Tail)
	}
	return result, p, nil
}

func (r Runner) stop(p *proc.Process) {
	for _, survivor := range p.Stop() {
		r.Console.Warn("could not end a process that a command left behind: %s", logs.Brief(r.Secrets, survivor, 200))
	}
}

// status tells a command that said no from one that never got to say anything. Bash reports a child that was killed,
// as by the kernel for want of memory, as 128 plus the signal.
func status(exit proc.Exit) work.GateStatus {
	killed := exit.Signal != 0 || exit.Code == 128+int(syscall.SIGKILL) || exit.Code == 128+int(syscall.SIGTERM)
	switch {
	case exit.Code == 0:
		return work.GatePassed
	case killed || work.Gate{ExitCode: exit.Code}.NeverStarted():
		return work.GateCouldNotRun
	default:
		return work.GateFailed
	}
}
