package proc

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// entry is a row of the system's process table.
type entry struct {
	pid, parent, session int
	// born tells a process from a later one with the same id.
	born uint64
	// cpu is the process's own time, and reapedCPU that of the children it has waited for.
	cpu, reapedCPU time.Duration
	zombie         bool
	name           string
}

// descendants picks, parents first, the processes below root. Those in the given session count as its children:
// a session that a command began holds nothing but that command's descendants. Zero stands for no root or session.
func descendants(table []entry, root, session int) []entry {
	children := map[int][]entry{}
	var found []entry
	for _, e := range table {
		if root != 0 && e.parent == root || session != 0 && e.session == session {
			found = append(found, e)
		} else {
			children[e.parent] = append(children[e.parent], e)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

// signalAll signals each process, unless its id has gone to another since the table was read.
func signalAll(entries []entry, signals ...syscall.Signal) {
	for _, e := range entries {
		// On Linux the handle stays with one process, so that the check cannot go stale.
		handle, err := os.FindProcess(e.pid)
		if err != nil {
			continue
		}
		if now, ok := lookUp(e.pid); ok && now.born == e.born {
			for _, s := range signals {
				_ = handle.Signal(s)
			}
		}
		_ = handle.Release()
	}
}

// commandLines describes the living processes, up to a number that a person would read.
func commandLines(entries []entry) []string {
	const most = 20
	var lines []string
	for _, e := range entries {
		if !e.zombie && len(lines) < most {
			lines = append(lines, commandLine(e))
		}
	}
	return lines
}

// Sample is a look at a command's processes.
type Sample struct {
	// CPU is the time that they have used, those that have ended included. It is 0 where the system does not tell.
	CPU time.Duration
	// Tools are the ids of the processes that the command runs in other sessions, which is how agents start tools.
	// Detached are those in other sessions whose parent has ended, such as a server put in the background.
	Tools, Detached []int

	entries []entry
}

// CPUOf is the time that one of the processes has used, with the children that it has waited for.
func (s Sample) CPUOf(pid int) time.Duration {
	for _, e := range s.entries {
		if e.pid == pid {
			return e.cpu + e.reapedCPU
		}
	}
	return 0
}

// CommandLines returns the command lines of the first living processes: those that the command is running, which
// are the likeliest to have hung, then itself and what was left in the background. They may hold secrets.
func (s Sample) CommandLines() []string { return commandLines(s.entries) }

// Sample reads the process table once. That costs some tens of microseconds for each process on the machine.
func (p *Process) Sample() Sample {
	started := p.started.Load()
	if started == nil || closed(p.done) {
		return Sample{}
	}
	table := processTable()
	s := Sample{entries: descendants(table, started.Keeper, started.Command)}
	if keeper, ok := lookUp(started.Keeper); ok {
		s.CPU = keeper.reapedCPU
	}
	attached := map[int]bool{}
	for _, e := range descendants(table, started.Command, 0) {
		attached[e.pid] = true
	}
	var running, others []entry
	for _, e := range s.entries {
		if attached[e.pid] {
			running = append(running, e)
		} else {
			others = append(others, e)
		}
		s.CPU += e.cpu + e.reapedCPU
		switch {
		case e.zombie || e.session == started.Command:
		case attached[e.pid]:
			s.Tools = append(s.Tools, e.pid)
		default:
			s.Detached = append(s.Detached, e.pid)
		}
	}
	s.entries = slices.Concat(running, others)
	return s
}
