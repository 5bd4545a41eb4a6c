//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"salvage/internal/work"
)

const releaseVersion = "v1.2.3"

// goEnv lets Go build from the caches that these tests were built from, with no network.
func goEnv() ([]string, error) {
	caches, err := output(exec.Command("go", "env", "GOMODCACHE", "GOCACHE"))
	modules, built, _ := strings.Cut(caches, "\n")
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + scratch,
		"GOMODCACHE=" + modules, "GOCACHE=" + built, "GOPROXY=off", "GOTOOLCHAIN=local",
	}, err
}

// released builds this machine's release archive, checks and unpacks it as a user would, and gives its folder.
var released = aside(func() (dir string, err error) {
	dir = filepath.Join(scratch, "release")
	const script = `.ci/release "$1" "$2" "$3"; cd "$2"; sha256sum --check checksums.txt
			tar -xzf "salvage_$1_${3/\//_}.tar.gz"`
	cmd := exec.Command("bash", "-e", "-c", script, "bash", releaseVersion, dir, runtime.GOOS+"/"+runtime.GOARCH)
	cmd.Env, err = goEnv()
	if err == nil {
		cmd.Dir = root
		_, err = output(cmd)
	}
	return dir, err
})

func wantDemo(t *testing.T, program string) {
	t.Helper()
	demo := command(t, program, "demo")
	demo.Env = append(demo.Env, "TMPDIR="+t.TempDir())
	wantText(t, start(t, demo).exits(work.ExitOK).log(), "Resuming", "Completed", "show salvage/fix-slugify")
}

func TestTheReleaseArchiveSalvagesTheDemo(t *testing.T) {
	t.Parallel()
	program := filepath.Join(released(t), "salvage")
	wantText(t, mustRun(t, command(t, program, "--version")), releaseVersion)
	wantDemo(t, program)
}

func TestInstalledFromAGitURLItSalvagesTheDemo(t *testing.T) {
	t.Parallel()
	source, err := filepath.Abs(root)
	check(t, err)
	env, err := goEnv()
	check(t, err)
	// Under sudo, the checkout is another user's.
	settings, bin := filepath.Join(t.TempDir(), "gitconfig"), t.TempDir()
	write(t, settings, "[safe]\n\tdirectory = *\n")
	install := command(t, "bash", "-e", "-c",
		`git clone --quiet "$0" salvage; (cd salvage; go install ./cmd/salvage); rm -rf salvage`, "file://"+source)
	install.Env = slices.Concat(env, []string{"GOBIN=" + bin, "GIT_CONFIG_GLOBAL=" + settings})
	mustRun(t, install)
	wantDemo(t, filepath.Join(bin, "salvage"))
}
