package proc

import (
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	// keepsOrphans says that no descendant can leave a keeper's tree.
	keepsOrphans = true
	descriptors  = "/proc/self/fd"
	// clockTick is the unit of CPU time in /proc on every architecture that Go supports.
	clockTick = 10 * time.Millisecond
)

// executable names this binary, even if its file has since been replaced or removed.
func executable() string { return "/proc/self/exe" }

func hideFromPeers() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func processTable() []entry {
	all, _ := procfs.AllProcs()
	table := make([]entry, 0, len(all))
	for _, p := range all {
		if e, ok := entryOf(p); ok {
			table = append(table, e)
		}
	}
	return table
}

func lookUp(pid int) (entry, bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return entry{}, false
	}
	return entryOf(p)
}

func entryOf(p procfs.Proc) (entry, bool) {
	s, err := p.Stat()
	return entry{
		pid: s.PID, parent: s.PPID, session: s.Session, born: s.Starttime, zombie: s.State == "Z", name: s.Comm,
		cpu: time.Duration(s.UTime+s.STime) * clockTick, reapedCPU: time.Duration(s.CUTime+s.CSTime) * clockTick,
	}, err == nil
}

func commandLine(e entry) string {
	if p, err := procfs.NewProc(e.pid); err == nil {
		if args, _ := p.CmdLine(); len(args) > 0 {
			return strings.Join(args, " ")
		}
	}
	return e.name
}
