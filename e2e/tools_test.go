//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"testing"
)

// nodeModules gives the folder in which .ci/package.json is installed. Whoever asked for these tests wants them
// run, so a missing part fails them and does not skip them.
func nodeModules(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("SALVAGE_E2E_NODE_MODULES")
	if dir == "" {
		t.Fatal("SALVAGE_E2E_NODE_MODULES is not set: run `.ci/run e2e`, or `. .ci/tools && need_npm` before go test")
	}
	return dir
}

// command prepares a program that gets an empty HOME, PATH, and no other variable of this process.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return cmd
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
