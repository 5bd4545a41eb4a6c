//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// root is the repository, seen from this package.
const root = ".."

// scratch holds what is made once for all tests.
var scratch string

// nodeModules gives the folder in which .ci/package.json is installed. Whoever asked for these tests wants them
// run, so a missing part fails them and does not skip them.
func nodeModules(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("SALVAGE_E2E_NODE_MODULES")
	if dir == "" {
		t.Fatal("SALVAGE_E2E_NODE_MODULES is not set: run `.ci/run e2e`, or `. .ci/tools && need_npm` before go test")
	}
	return dir
}

// patience is how long a program may run. It guards against a hang, and asserts no speed.
const patience = 15 * time.Minute

// command prepares a program that gets an empty HOME, PATH, and no other variable of this process.
func command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), 10*time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return cmd
}

// output runs a program that should succeed, and gives its trimmed stdout.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func mustRun(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := output(cmd)
	check(t, err)
	return out
}

// aside makes a thing once, and away from the island of whichever test asks first.
func aside(build func() (string, error)) func(testing.TB) string {
	var (
		made        string
		err         error
		asked, done = make(chan struct{}, 1), make(chan struct{})
	)
	go func() {
		<-asked
		made, err = build()
		close(done)
	}()
	return func(t testing.TB) string {
		t.Helper()
		select {
		case asked <- struct{}{}:
		default:
		}
		<-done
		check(t, err)
		return made
	}
}

// unique gives a name that no other test, or run of the tests, has on the engine.
func unique() string { return "salvage-e2e-" + strings.ToLower(rand.Text()[:10]) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(text)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

// replace changes a text that must be there.
func replace(t testing.TB, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("there is no %q in:\n%s", old, text)
	}
	return strings.Replace(text, old, replacement, 1)
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

func wantNoText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unwanted %q in:\n%.3000s", part, text)
		}
	}
}

func glob(t testing.TB, pattern ...string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	check(t, err)
	return paths
}
