package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Where the runner mounts its temp folder and a home for Docker actions, and where act shares files between steps.
const (
	containerTemp = "/github/runner_temp"
	containerHome = "/github/home"
	actShared     = "/var/run/act"
)

// runDir is the local state of one run. What is in private/ is removed when the run ends with its work safe.
type runDir string

func (d runDir) path(name ...string) string    { return filepath.Join(string(d), filepath.Join(name...)) }
func (d runDir) private(name ...string) string { return d.path("private", filepath.Join(name...)) }
func (d runDir) journal() string               { return d.path("journal.jsonl") }
func (d runDir) result() string                { return d.path("result.json") }

// note is there for as long as the run is unfinished, and holds what the post step needs to finish it.
func (d runDir) note() string { return d.private("session.json") }

// stateRoot is the folder of all runs. On a runner it must be one that the post step's container gets too.
func (s Setting) stateRoot() (string, error) {
	switch {
	case s.Options.StateDir != "":
		return s.absolute(s.Options.StateDir), nil
	case s.Runner == nil && s.Getenv("XDG_STATE_HOME") != "":
		return filepath.Join(s.Getenv("XDG_STATE_HOME"), "salvage"), nil
	case s.Runner == nil && s.Getenv("HOME") != "":
		return filepath.Join(s.Getenv("HOME"), ".local", "state", "salvage"), nil
	case s.Runner == nil:
		return "", Refuse("HOME is not set, so there is no place for Salvage's state; pass --state-dir")
	case strings.HasPrefix(s.Runner.OutputFile, actShared+"/"):
		return actShared, nil
	case !exists(s.Runner.TempDir) && exists(containerHome): // older runners do not mount their temp folder
		return containerHome, nil
	}
	return cmp.Or(s.Runner.TempDir, os.TempDir()), nil
}

func (s Setting) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// shown gives a path as the job's later steps see it. The runner translates paths on the way into a container, but
// not on the way out. Its temp folder lies beside the folder that holds the workspace.
func (s Setting) shown(path string) string {
	hostTemp := filepath.Join("..", "..", "_temp")
	if parent := s.Getenv("RUNNER_WORKSPACE"); parent != "" {
		hostTemp = filepath.Join(filepath.Dir(parent), "_temp")
	}
	if rest, ok := strings.CutPrefix(path, containerTemp+"/"); ok {
		return filepath.Join(hostTemp, rest)
	}
	if rest, ok := strings.CutPrefix(path, containerHome+"/"); ok {
		return filepath.Join(hostTemp, "_github_home", rest)
	}
	return path
}

func runPrefix(run string) string { return "salvage-" + run + "-" }

func newRunDir(root, run string) (runDir, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	path, err := os.MkdirTemp(root, runPrefix(run))
	if err != nil {
		return "", err
	}
	dir := runDir(path)
	return dir, errors.Join(os.Mkdir(dir.private(), 0o700), os.Mkdir(dir.path("logs"), 0o700))
}

// reserve sets aside enough space to commit and push ordinary work after the agent has filled the disk.
func (d runDir) reserve() error {
	return os.WriteFile(d.private("reserve"), make([]byte, 8<<20), 0o600)
}

func (d runDir) freeReserve() { _ = os.Remove(d.private("reserve")) }

// lock makes this process the one that works on the run, waiting as long as ctx allows. The lock goes with the
// process, and is seen from other containers, where a process id would mean nothing.
func (d runDir) lock(ctx context.Context) (*os.File, error) {
	file, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			return file, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return file, nil
}

// askToStop tells a main step that has outlived its signals to stop.
func (d runDir) askToStop() error { return os.WriteFile(d.private("stop"), nil, 0o600) }

// untilAsked gives a context that ends when the post step asks the run to stop.
func (d runDir) untilAsked(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for !exists(d.private("stop")) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(500 * time.Millisecond):
			}
		}
	}()
	return ctx, cancel
}

// giveTo makes the run's files those of a directory's owner, so that later steps can read them and the runner can
// clean them up.
func (d runDir) giveTo(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return filepath.WalkDir(string(d), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}
