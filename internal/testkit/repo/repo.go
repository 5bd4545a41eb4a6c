// Package repo gives tests a real git repository, a folder to share and a way to wait. It imports nothing of the
// program, so the tests of a low package neither link the rest nor run again when the rest changes.
package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Path is a PATH with the system's programs and git.
func Path() string {
	git, _ := exec.LookPath("git")
	return filepath.Dir(git) + ":/usr/local/bin:/usr/bin:/bin"
}

// Shared makes a directory that agents and gates can write to, whichever user they run as.
func Shared(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "stage-")
	if err == nil {
		err = os.Chmod(dir, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Patience is how long a test waits for what must happen. It guards against a hang, and asserts no speed.
const Patience = 4 * time.Minute

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("%s never came", what)
		}
	}
}
