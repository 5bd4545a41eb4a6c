package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"
)

// keep is the whole life of a keeper. It obeys its orders and nothing else.
func keep() int {
	// The command is killed when the thread that started it ends, and is confined as that thread is.
	runtime.LockOSThread()
	orders, reports := gob.NewDecoder(os.NewFile(ordersFD, "orders")), gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	var o order
	if becomeKeeper() != nil || orders.Decode(&o) != nil {
		return failed
	}
	// A report that cannot be sent means that Salvage is gone, which the orders will show.
	tell := func(r report) { _ = reports.Encode(r) }

	pid, err := o.start()
	if err != nil {
		tell(report{Exited: true, Exit: o.explain(err), Done: true})
		return 0
	}
	closeAll(stdinFD, stdoutFD, stderrFD)
	tell(report{Keeper: os.Getpid(), Command: pid})

	stops := make(chan pace)
	go func() {
		for {
			var p pace
			if orders.Decode(&p) != nil {
				stops <- hurried
				return
			}
			stops <- p
		}
	}()

	t := watchTree(pid)
	p := patient
	select {
	case p = <-stops:
	case <-t.exited:
		if o.Linger {
			tell(report{Exited: true, Exit: t.exit})
			select {
			case p = <-stops:
			case <-t.childless:
				if !keepsOrphans {
					p = <-stops
				}
			}
		}
	}
	last := report{Done: true, Survivors: t.stop(p, stops)}
	if closed(t.exited) {
		last.Exited, last.Exit = true, t.exit
	}
	tell(last)
	return 0
}

// start starts the command in a session of its own, so that what it sends to its process group misses the keeper.
func (o order) start() (pid int, err error) {
	if o.Shell.Walls.Landlock > 0 {
		if err := o.Shell.Walls.raise(); err != nil {
			return 0, fmt.Errorf("confine it: %w", err)
		}
	}
	attr := &syscall.ProcAttr{
		Dir: o.Shell.Dir, Env: o.Shell.Env, Files: []uintptr{stdinFD, stdoutFD, stderrFD}, Sys: commandAttributes(),
	}
	if u := o.Shell.User; u != nil {
		attr.Sys.Credential = &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID)}
	}
	script := o.Script
	// Linux takes no argument over 128 KiB. A longer script is read from a pipe, which is closed before it runs.
	const longestArgument = 100_000
	if len(script) > longestArgument {
		r, w, err := os.Pipe()
		if err != nil {
			return 0, err
		}
		defer r.Close()
		go feed(w, script+"\x00")
		attr.Files = append(attr.Files, r.Fd())
		script = `IFS= read -r -d '' -u 3 salvage_script || exit 126; exec 3<&-; eval "$salvage_script"`
	}
	args := o.Args
	if script != "" {
		args = append(args, "-c", "--", script)
	}
	err = syscall.ENOENT
	for _, path := range o.Paths {
		pid, err = syscall.ForkExec(path, args, attr)
		if !errors.Is(err, syscall.EACCES) {
			break
		}
	}
	return pid, err
}

// explain answers a failure to start as a shell would: with a line on stderr, and 126 or 127.
func (o order) explain(err error) Exit {
	reason := err.Error()
	if len(o.Paths) == 0 {
		reason = "command not found"
	}
	fmt.Fprintf(os.NewFile(stderrFD, "stderr"), "cannot start %s in %s: %s\n", o.Args[0], o.Shell.Dir, reason)
	if errors.Is(err, fs.ErrNotExist) {
		return Exit{Code: 127}
	}
	return Exit{Code: 126}
}

// tree is a keeper's view of its descendants.
type tree struct {
	command int
	// exit may be read once exited is closed.
	exit   Exit
	exited chan struct{}
	// childless is closed when there is no child left to wait for.
	childless chan struct{}
}

// watchTree reaps all children from now on. Command is the one whose exit matters, or 0.
func watchTree(command int) *tree {
	t := &tree{command: command, exited: make(chan struct{}), childless: make(chan struct{})}
	go func() {
		defer close(t.childless)
		for {
			pid, status, err := wait(-1, 0)
			if err != nil {
				return
			}
			if pid == command && !closed(t.exited) {
				t.exit = exitOf(status)
				close(t.exited)
			}
		}
	}()
	return t
}

func (t *tree) members() []entry {
	session := t.command
	if keepsOrphans {
		session = 0
	}
	return descendants(processTable(), os.Getpid(), session)
}

func (t *tree) empty() bool { return closed(t.childless) && (keepsOrphans || len(t.members()) == 0) }

// stop ends the tree and returns as soon as it is empty, or else the command lines of what could not be killed.
// A pace that arrives meanwhile can only bring the stages forward.
func (t *tree) stop(p pace, sooner <-chan pace) (survivors []string) {
	const poll = 10 * time.Millisecond
	began, termed, childless := time.Now(), false, t.childless
	if t.command != 0 && !closed(t.exited) {
		// Agents end their tools and report their cost on SIGINT, but only if it goes to them alone.
		_ = syscall.Kill(t.command, syscall.SIGINT)
	}
	for !t.empty() {
		switch spent := time.Since(began); {
		case spent >= p.GiveUp:
			signalAll(t.members(), syscall.SIGKILL)
			return commandLines(t.members())
		case spent >= p.Kill:
			signalAll(t.members(), syscall.SIGKILL)
		case !termed && (spent >= p.Term || closed(t.exited)):
			signalAll(t.members(), syscall.SIGTERM, syscall.SIGCONT)
			termed = true
		}
		select {
		case <-childless:
			childless = nil
		case q := <-sooner:
			spent := time.Since(began)
			p = pace{Term: min(p.Term, spent+q.Term), Kill: min(p.Kill, spent+q.Kill), GiveUp: min(p.GiveUp, spent+q.GiveUp)}
		case <-time.After(poll):
		}
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
