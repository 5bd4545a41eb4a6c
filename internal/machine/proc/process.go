package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Process is a command and all that it starts.
type Process struct {
	// child is Salvage's own child: the keeper, or the warden above it.
	child *exec.Cmd
	pipes *pipes
	// started is the report that names the keeper and the command, once it has come.
	started atomic.Pointer[report]

	mu     sync.Mutex
	orders *gob.Encoder

	// exit may be read once exited is closed, and survivors and stdinUnread once done is.
	exit        Exit
	survivors   []string
	stdinUnread bool
	exited      chan struct{}
	done        chan struct{}
}

// Start runs a command under a keeper. Cancelling ctx ends the whole tree within two seconds. A command that cannot
// be started is no error: as in a shell, it says why on stderr and exits with 126 or 127.
func (s Shell) Start(ctx context.Context, c Command) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("start a command: no program named")
	}
	pipes, err := openPipes(c, s.User)
	if err != nil {
		return nil, fmt.Errorf("open pipes for %s: %w", c.Args[0], err)
	}
	// A command of another user cannot touch its keeper, which then needs no warden.
	name := keeperName
	if keepsOrphans && (s.User == nil || s.User.UID == 0) {
		name = wardenName
	}
	p := &Process{
		child: &exec.Cmd{
			Path: executable(), Args: []string{name}, Env: []string{}, ExtraFiles: pipes.theirs,
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		},
		pipes: pipes, orders: gob.NewEncoder(pipes.orders), exited: make(chan struct{}), done: make(chan struct{}),
	}
	if err := p.child.Start(); err != nil {
		pipes.close()
		return nil, fmt.Errorf("start a keeper for %s: %w", c.Args[0], err)
	}
	pipes.pump(c)
	s.Env, s.Sandbox = s.environ(), nil
	p.send(order{Paths: s.candidates(c.Args[0]), Args: c.Args, Script: c.Script, Shell: s, Linger: c.Linger})

	release := context.AfterFunc(ctx, func() { p.stop(hurried) })
	go func() {
		defer release()
		p.follow()
	}()
	return p, nil
}

// Run runs a command to its end and ends whatever it left behind.
func (s Shell) Run(ctx context.Context, c Command) (Exit, error) {
	p, err := s.Start(ctx, c)
	if err != nil {
		return Exit{}, err
	}
	return p.Wait(), nil
}

// follow reads the keeper's reports to their end. Only a report counts as an exit, so a keeper that dies is never
// taken for a command that succeeded.
func (p *Process) follow() {
	p.exit = Exit{Code: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL, Lost: true}
	exited := sync.OnceFunc(func() {
		p.pipes.flush()
		close(p.exited)
	})
	for reports := gob.NewDecoder(p.pipes.reports); ; {
		var r report
		if reports.Decode(&r) != nil {
			break
		}
		if r.Command != 0 {
			p.started.CompareAndSwap(nil, &r)
		}
		p.survivors = r.Survivors
		if r.Exited && !closed(p.exited) {
			p.exit = r.Exit
			if !r.Done {
				exited()
			}
		}
	}
	if err, started := p.child.Wait(), p.started.Load(); err != nil && p.exit.Lost && started != nil {
		// Nobody was left to adopt the orphans. Those that stayed in the command's session can still be told apart.
		signalAll(descendants(processTable(), 0, started.Command), syscall.SIGKILL)
	}
	exited()
	p.stdinUnread = p.pipes.stdinUnread()
	p.pipes.close()
	close(p.done)
}

func (p *Process) send(message any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.orders.Encode(message) // A keeper that is gone shows in its reports.
}

// Exited is closed when the command has ended and its output has been delivered. Unless the command lingers, the
// rest of its tree has ended by then too.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for Exited and says how the command ended.
func (p *Process) Wait() Exit {
	<-p.exited
	return p.exit
}

// Stop ends the tree: SIGINT to the command, then SIGTERM and at last SIGKILL to every descendant. It returns when
// none is left, with the command lines of any that Salvage has no power to kill. It may be called more than once.
func (p *Process) Stop() (survivors []string) {
	p.stop(patient)
	return p.survivors
}

// KillSession sends SIGKILL to the command and to its descendants in its own session, so that they cannot tidy up.
// Those in other sessions are left to Stop.
func (p *Process) KillSession() {
	if started := p.started.Load(); started != nil {
		own := slices.DeleteFunc(p.Sample().entries, func(e entry) bool { return e.session != started.Command })
		// All are frozen first, or a child could see its parent die and act on that.
		signalAll(own, syscall.SIGSTOP)
		signalAll(own, syscall.SIGKILL)
	}
}

// StdinUnread reports whether the command is known to have read none of its Stdin. Call it after Stop.
func (p *Process) StdinUnread() bool { return closed(p.done) && p.stdinUnread }

func (p *Process) stop(at pace) {
	if closed(p.done) {
		return
	}
	p.send(at)
	const slack = 200 * time.Millisecond
	select {
	case <-p.done:
	case <-time.After(at.GiveUp + slack):
		// The keeper is frozen. Its tree can still be found, for as long as it lives.
		if p.child.Process.Signal(syscall.Signal(0)) == nil {
			signalAll(descendants(processTable(), p.child.Process.Pid, 0), syscall.SIGKILL)
			_ = p.child.Process.Kill()
		}
		<-p.done
	}
}
