//go:build e2e

package e2e

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// island is a network with nothing but a loopback interface. Real agents run nowhere else, so they reach only the
// servers of their own test.
//
// The test's thread moves in for good and ends with the test: every listener that it opens and every program that it
// starts is there.
type island struct {
	t testing.TB
	// network is the value of the engine's --network, and holder the process that it names. A bare island has neither.
	network        string
	holder, thread int
}

// newBareIsland makes an island for a test that starts no container.
func newBareIsland(t testing.TB) *island {
	t.Helper()
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Fatalf("make a network, which takes root: %v", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	check(t, err)
	loopback.SetUint16(unix.IFF_UP)
	check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	wantNoWayOut(t)
	return &island{t: t, thread: unix.Gettid()}
}

// newIsland has an idle container hold the island, so that others can join it under Docker and Podman alike.
func newIsland(t testing.TB) *island {
	t.Helper()
	name := container(t)
	mustRun(t, engine("run", "--detach", "--rm", "--name", name, "--network", "none",
		"--entrypoint", "sleep", baseImage, "1h"))
	holder, err := strconv.Atoi(mustRun(t, engine("inspect", "--format", "{{.State.Pid}}", name)))
	check(t, err)
	namespace, err := os.Open("/proc/" + strconv.Itoa(holder) + "/ns/net")
	if err == nil {
		defer namespace.Close()
		runtime.LockOSThread()
		err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
	}
	if err != nil {
		t.Fatalf("join a container's network, which takes root and an engine on this machine: %v", err)
	}
	wantNoWayOut(t)
	return &island{t: t, network: "container:" + name, holder: holder, thread: unix.Gettid()}
}

func wantNoWayOut(t testing.TB) {
	t.Helper()
	interfaces, err := net.Interfaces()
	check(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the island has a way out: %s", i.Name)
		}
	}
}

// start starts a program on the island.
func (i *island) start(cmd *exec.Cmd) *process {
	i.t.Helper()
	if unix.Gettid() != i.thread {
		i.t.Fatal("only the goroutine that made an island can start programs on it")
	}
	return start(i.t, cmd)
}

// wantDeserted fails for each process that is still on the island, whatever its parent, session or user.
func (i *island) wantDeserted() {
	i.t.Helper()
	network := func(pid int) string {
		link, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/net") // a process that has ended has none
		return link
	}
	all, err := procfs.AllProcs()
	check(i.t, err)
	for _, p := range all {
		if p.PID != i.holder && network(p.PID) == network(i.thread) {
			args, _ := p.CmdLine()
			i.t.Errorf("process %d is left: %s", p.PID, strings.Join(args, " "))
		}
	}
}
