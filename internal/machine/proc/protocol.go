package proc

import (
	"fmt"
	"syscall"
	"time"
)

// The names under which this binary is a keeper.
const (
	keeperName = "salvage-keeper"
	wardenName = "salvage-warden"
)

// The descriptors that a keeper starts with. Its own standard streams are /dev/null.
const (
	ordersFD = 3 + iota
	reportsFD
	stdinFD
	stdoutFD
	stderrFD
)

// order is the first message to a keeper. Any later one is a pace at which to stop, and EOF means that Salvage died.
type order struct {
	// Paths are tried in turn until one starts.
	Paths  []string
	Args   []string
	Script string
	Shell  Shell
	Linger bool
}

// pace is how long each stage of a stop may take, counted from its beginning.
type pace struct {
	// Term is when all descendants get SIGTERM, unless the command itself has ended sooner.
	Term time.Duration
	// Kill is when they get SIGKILL.
	Kill time.Duration
	// GiveUp is when those that cannot be killed, such as a child of sudo, are left and reported.
	GiveUp time.Duration
}

var (
	patient = pace{Term: 2 * time.Second, Kill: 3 * time.Second, GiveUp: 10 * time.Second}
	hurried = pace{Term: 500 * time.Millisecond, Kill: 900 * time.Millisecond, GiveUp: 1500 * time.Millisecond}
)

// report is a message from a keeper. It sends three: started, exited and done.
type report struct {
	// Keeper and Command are process ids. Command is 0 if it could not start.
	Keeper, Command int
	Exited          bool
	Exit            Exit
	Done            bool
	Survivors       []string
}

// Exit is how a command ended.
type Exit struct {
	// Code follows the shell: 128 plus the signal for a command that was killed, and 126 or 127 if it could not start.
	Code int
	// Signal is the signal that killed it, or 0.
	Signal syscall.Signal
	// Lost is true when the keeper was killed first. The command was then killed too, and nothing is known of how it
	// would have ended.
	Lost bool
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// String describes the exit in a lower-case clause.
func (e Exit) String() string {
	switch {
	case e.Lost:
		return "the process that supervised it was killed"
	case e.Signal != 0:
		return fmt.Sprintf("killed by signal %d", e.Signal)
	default:
		return fmt.Sprintf("exit code %d", e.Code)
	}
}
