package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// versions ends with the last ABI that adds a right to files.
var versions = []landlock.Config{
	landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9,
}

// rights leaves out making device files, through which root could read a disk.
var rights = map[Access]uint64{
	Read: ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir,
	Write: ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSRefer | ll.AccessFSRemoveDir |
		ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo |
		ll.AccessFSMakeSym,
	Connect: ll.AccessFSResolveUnix,
}

// fileRights are those that the kernel takes for a path which is no directory.
const fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate |
	ll.AccessFSIoctlDev | ll.AccessFSResolveUnix

// Landlock returns the kernel's ABI version, or zero if it has no Landlock.
func Landlock() int {
	version, _ := ll.LandlockGetABIVersion() // an error means that there is none
	return max(version, 0)
}

// raise confines the calling thread for good, and so whatever it starts. The network stays open. So do signals, since
// an agent or a gate may have to restart a server that setup started, between other walls.
func (w Walls) raise() error {
	version := versions[min(w.Landlock, len(versions))-1]
	handled := ll.RulesetAttr{
		HandledAccessFS: uint64(version.HandledAccessFS), Scoped: uint64(version.Scoped) & ll.ScopeAbstractUnixSocket,
	}
	ruleset, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	for _, rule := range w.Rules {
		if err := rule.addTo(ruleset, handled.HandledAccessFS); err != nil {
			return fmt.Errorf("open %s: %w", rule.Path, err)
		}
	}
	if err := errors.Join(dropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

// dropCapabilities leaves root only what builds use. With the others it could read any process's environment.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, left [2]unix.CapUserData
	err := unix.Capget(&header, &held[0])
	left[0].Effective, left[0].Permitted = held[0].Effective&kept, held[0].Permitted&kept
	return errors.Join(err, unix.Capset(&header, &left[0]))
}

// addTo opens the path itself, because the library's own rules would follow a link.
func (r Rule) addTo(ruleset int, handled uint64) error {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, r.Path, &how)
	if err != nil {
		return nil // it stays closed
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
		handled &= fileRights
	}
	allowed := (rights[r.Access&Read] | rights[r.Access&Write] | rights[r.Access&Connect]) & handled
	if allowed == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: allowed, ParentFd: fd}, 0)
}

var began = time.Now()

// OwnSockets lists the paths at which this process's descendants listen.
func OwnSockets() (paths []string) {
	system, _ := procfs.NewDefaultFS()
	sockets, err := system.NetUNIX()
	if err != nil {
		return nil
	}
	// Reading every process takes a while, and mostly no socket is new enough to call for that.
	recent := slices.DeleteFunc(sockets.Rows, func(socket *procfs.NetUNIXLine) bool {
		info, err := os.Lstat(socket.Path)
		return err != nil || info.ModTime().Before(began)
	})
	if len(recent) == 0 {
		return nil
	}
	for _, descendant := range descendants(processTable(), os.Getpid(), 0) {
		p, _ := system.Proc(descendant.pid)
		held, _ := p.FileDescriptorTargets() // it may have ended
		for _, socket := range recent {
			if slices.Contains(held, fmt.Sprintf("socket:[%d]", socket.Inode)) {
				paths = append(paths, socket.Path)
			}
		}
	}
	return paths
}
