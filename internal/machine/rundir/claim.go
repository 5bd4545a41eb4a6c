package rundir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"salvage/internal/work"
)

// Claims is how the runs on one repository of this machine share its tasks. Each task has a file in the repository's
// git directory. The run that is at work on the task holds a lock on that, which ends with its process.
type Claims struct {
	// GitDir is empty where a run has the repository to itself.
	GitDir string
	Run    string
	// Began is before the run read the tasks' records.
	Began time.Time
}

// Take claims a task. It fails if another run has the task, or has had it since this one read its records. Where the
// file cannot be made, no run can claim anything, and the task is free.
func (c Claims) Take(task work.Task) (release func(), taken bool) {
	if c.GitDir == "" {
		return func() {}, true
	}
	path := filepath.Join(c.GitDir, "salvage", work.Slug(task.Name)+".claim")
	_ = os.Mkdir(filepath.Dir(path), 0o755) // it may be there already
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return func() {}, true
	}
	isHeld := errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	lastRun, _ := io.ReadAll(file) // a new file names none
	info, err := file.Stat()
	hasJustEnded := err == nil && info.ModTime().After(c.Began) && info.ModTime().Before(time.Now())
	if isHeld || hasJustEnded && len(lastRun) > 0 && string(lastRun) != c.Run {
		file.Close()
		return nil, false
	}
	return func() {
		_ = os.WriteFile(path, []byte(c.Run), 0o644) // without this, the task may only be run once more
		_ = os.Chtimes(path, time.Now(), time.Now()) // the kernel's own stamp lags
		file.Close()
	}, true
}
