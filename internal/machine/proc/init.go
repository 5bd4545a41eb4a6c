package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// Init must come first in main and in TestMain. In a process that was started as a keeper, or that is PID 1, it does
// that job and exits. In any other it returns, having hidden the process's environment and memory from other
// processes of the same user where the system allows, and begun to watch for pauses.
func Init() {
	hideFromPeers()
	switch {
	case len(os.Args) == 1 && os.Args[0] == keeperName:
		syscall.Exit(keep())
	case len(os.Args) == 1 && os.Args[0] == wardenName:
		syscall.Exit(ward())
	case os.Getpid() == 1:
		syscall.Exit(actAsInit())
	}
	watchForPauses()
}

// failed is the exit code of Salvage's own failures.
const failed = 3

// actAsInit starts the real program, since PID 1 must reap every orphan and the real program must not.
func actAsInit() int {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals,
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	child, err := syscall.ForkExec(executable(), os.Args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		fmt.Fprintln(os.Stderr, "salvage: start under PID 1:", err)
		return failed
	}
	go func() {
		for s := range signals {
			_ = syscall.Kill(child, s.(syscall.Signal))
		}
	}()
	for {
		pid, status, err := wait(-1, 0)
		if err != nil {
			return failed
		}
		if pid == child {
			return exitOf(status).Code
		}
	}
}

// ward guards a keeper whose command runs as the same user, and so could kill or freeze it to set its processes
// free. They fall to the warden instead, which kills them.
func ward() int {
	if becomeKeeper() != nil {
		return failed
	}
	files := []uintptr{0, 1, 2, ordersFD, reportsFD, stdinFD, stdoutFD, stderrFD}
	keeper, err := syscall.ForkExec(executable(), []string{keeperName}, &syscall.ProcAttr{Files: files})
	if err != nil {
		return failed
	}
	// The reports stay open, so that their end means that the warden's work is done too.
	closeAll(ordersFD, stdinFD, stdoutFD, stderrFD)
	if !endsWell(keeper) {
		watchTree(0).stop(pace{GiveUp: hurried.GiveUp}, nil)
	}
	return 0
}

// endsWell waits for a keeper, and returns false if it is killed or stays stopped while this process runs. When all of
// Salvage's processes are stopped and continued, that happens to one after the other.
func endsWell(keeper int) bool {
	// Counting looks, unlike reading a clock, leaves out the time for which this process is stopped too.
	const looks, pause = 20, 100 * time.Millisecond
	for {
		_, status, err := wait(keeper, syscall.WUNTRACED)
		for look := 0; err == nil && status.Stopped() && look < looks; look++ {
			time.Sleep(pause)
			if changed, now, _ := wait(keeper, syscall.WNOHANG|syscall.WCONTINUED); changed == keeper {
				status = now
			}
		}
		if err != nil || !status.Continued() {
			return err == nil && status.Exited() && status.ExitStatus() == 0
		}
	}
}

// becomeKeeper makes this process the parent of its orphans, deaf to signals, and no source of stray descriptors.
func becomeKeeper() error {
	// Catching them, unlike ignoring them, leaves the command with their default handling.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	for fd := ordersFD; fd <= stderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	// Salvage may itself have inherited descriptors that survive an exec.
	inherited, _ := os.ReadDir(descriptors)
	for _, entry := range inherited {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > stderrFD {
			syscall.CloseOnExec(fd)
		}
	}
	return adoptOrphans()
}

func wait(pid, options int) (int, syscall.WaitStatus, error) {
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(pid, &status, options, nil)
		if !errors.Is(err, syscall.EINTR) {
			return reaped, status, err
		}
	}
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		syscall.Close(fd)
	}
}
