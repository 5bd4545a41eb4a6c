package host

import (
	"context"
	"runtime"

	"salvage/internal/machine/proc"
)

// StayAwake keeps a laptop from going to sleep until stop is called, or Salvage dies. Where the system has no way to
// ask for that, or refuses, a sleep only pauses the run.
func StayAwake(ctx context.Context, p Process) (stop func()) {
	args := []string{"systemd-inhibit", "--what=idle:sleep", "--who=Salvage", "--why=Tasks run", "sleep", "infinity"}
	if runtime.GOOS == "darwin" {
		args = []string{"caffeinate", "-i"}
	}
	// Ctrl-C does not end it, since the work is still to be saved.
	holding, cancel := context.WithCancel(context.WithoutCancel(ctx))
	inhibitor, err := proc.Shell{Dir: "/", Env: p.Environ}.Start(holding, proc.Command{Args: args})
	return func() {
		cancel()
		if err == nil {
			inhibitor.Wait()
		}
	}
}
