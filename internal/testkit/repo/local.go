package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Local is a user's own repository, with a home of its own.
type Local struct {
	Dir, Home string
	t         testing.TB
}

// New makes a repository whose branch main has one commit with the files.
func New(t testing.TB, files map[string]string) *Local {
	t.Helper()
	l := In(t, t.TempDir())
	l.Git("init", "-q", "-b", "main")
	l.Commit(files)
	return l
}

// In is a user who works in a directory.
func In(t testing.TB, dir string) *Local { return &Local{Dir: dir, Home: t.TempDir(), t: t} }

// Env is the user's environment, less the PATH.
func (l *Local) Env() []string {
	return []string{"HOME=" + l.Home, "GIT_CONFIG_NOSYSTEM=1", NoSystemBus}
}

// NoSystemBus keeps a run from asking this machine to stay awake.
const NoSystemBus = "DBUS_SYSTEM_BUS_ADDRESS=unix:path=/dev/null"

// Write writes files in the worktree. One that starts with "#!" is executable.
func (l *Local) Write(files map[string]string) {
	l.t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(l.Dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			l.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			l.t.Fatal(err)
		}
	}
}

// Commit writes files and commits everything.
func (l *Local) Commit(files map[string]string) {
	l.t.Helper()
	l.Write(files)
	l.Git("add", "-A")
	l.Git("commit", "-q", "--allow-empty", "-m", "Change files")
}

// Git runs git in the repository and gives its trimmed output.
func (l *Local) Git(args ...string) string {
	l.t.Helper()
	identity := []string{"-c", "user.name=Maintainer", "-c", "user.email=maintainer@localhost"}
	cmd := exec.Command("git", append(identity, args...)...)
	cmd.Dir, cmd.Env = l.Dir, append(l.Env(), "PATH="+Path())
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}
