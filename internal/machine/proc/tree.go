package proc

import (
	"os"
	"syscall"
	"time"
)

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
