package vault

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Git is the git program and the few variables that it needs. The program is found once, before any agent runs,
// so that a `git` planted on the PATH later is never started.
type Git struct {
	path string
	env  []string
	// own locates the user's own configuration, which only Inspect reads.
	own []string
	// skipsLFS is git-lfs's own switch against downloads.
	skipsLFS bool
}

// NewGit finds git. Of the environment it keeps the PATH and the network settings.
func NewGit(environ []string) (Git, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return Git{}, errors.New("git is not on the PATH: install git 2.38 or later")
	}
	g := Git{path: path, env: []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1"}}
	g.skipsLFS = slices.ContainsFunc(environ, skipsLFS)
	for _, pair := range environ {
		name, _, _ := strings.Cut(pair, "=")
		switch {
		case name == "PATH", name == "GIT_EXEC_PATH", strings.HasSuffix(strings.ToLower(name), "_proxy"),
			strings.HasPrefix(name, "SSL_CERT_"), strings.HasPrefix(name, "GIT_SSL_"):
			g.env = append(g.env, pair)
		case name == "HOME", name == "XDG_CONFIG_HOME", name == "GIT_CONFIG_GLOBAL", name == "GIT_CONFIG_NOSYSTEM":
			g.own = append(g.own, pair)
		}
	}
	return g, nil
}

// Error is a git command that failed.
type Error struct {
	Command string
	Status  int
	Stderr  string
	// Cause is set only for an exchange with the remote.
	Cause Cause
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s (exit code %d): %s", e.Command, e.Status, strings.TrimSpace(e.Stderr))
}

// Is lets callers recognise a full disk, which git reports only in words.
func (e *Error) Is(target error) bool {
	return target == syscall.ENOSPC &&
		(strings.Contains(e.Stderr, "No space left on device") || strings.Contains(e.Stderr, "Out of diskspace"))
}

func exitedWith(err error, status int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == status
}

// call is one git command. Config is passed in the environment, where other users cannot read a credential.
type call struct {
	args   []string
	dir    string
	env    []string
	config [][2]string
	stdin  io.Reader
	stdout io.Writer
	// limit, unless zero, is how long it may take.
	limit time.Duration
}

// run returns the command's output, unless the call has a writer for it.
func (g Git) run(ctx context.Context, c call) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.limit, math.MaxInt64))
	defer cancel()
	cmd := exec.CommandContext(ctx, g.path, c.args...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = c.dir, c.stdin, time.Second
	cmd.Env = slices.Concat(g.env, c.env, []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(c.config))})
	for i, setting := range c.config {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]))
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	// In a group of its own, a push outlives the Ctrl-C that asks Salvage to save the work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return stdout.String(), &Error{Command: c.args[0], Status: exit.ExitCode(), Stderr: stderr.String()}
	}
	if err != nil {
		return stdout.String(), fmt.Errorf("git %s: %w", c.args[0], errors.Join(ctx.Err(), err))
	}
	return stdout.String(), nil
}

// isolated keeps git away from every configuration but the repository's.
var isolated = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1"}

// nulTerminated is the input of a command run with -z.
func nulTerminated(items []string) io.Reader {
	var input bytes.Buffer
	for _, item := range items {
		input.WriteString(item)
		input.WriteByte(0)
	}
	return &input
}

// nulFields splits the output of a command run with -z.
func nulFields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}
