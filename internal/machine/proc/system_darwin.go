package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no subreapers. An orphan is found only while it stays in the command's session, and CPU time is not read.
const (
	keepsOrphans = false
	descriptors  = "/dev/fd"
)

func executable() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
}

func hideFromPeers() {}

func adoptOrphans() error { return nil }

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func processTable() []entry {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]entry, len(all))
	for i := range all {
		table[i] = entryOf(&all[i])
	}
	return table
}

func lookUp(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, false
	}
	return entryOf(info), true
}

func entryOf(info *unix.KinfoProc) entry {
	const zombie = 5
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return entry{
		pid: pid, parent: int(info.Eproc.Ppid), session: session, born: uint64(info.Proc.P_starttime.Nano()),
		zombie: info.Proc.P_stat == zombie, name: unix.ByteSliceToString(info.Proc.P_comm[:]),
	}
}

func commandLine(e entry) string { return e.name }

// Landlock returns zero, since macOS has none.
func Landlock() int { return 0 }

func (Walls) raise() error { return syscall.ENOSYS }

// OwnSockets is needed only between walls.
func OwnSockets() []string { return nil }
