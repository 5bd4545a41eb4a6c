//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"
)

// The main thread stands for the whole process in /proc, so no test may get it and move it to an island.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	// The tests spend much of their time waiting for stalls, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "5")
	var err error
	scratch, err = os.MkdirTemp("", "salvage-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	defer removeImage()
	m.Run()
}
