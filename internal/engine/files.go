package engine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/logs"
	"salvage/internal/redact"
	"salvage/internal/work"
	"salvage/internal/worktree/confined"
)

// The files through which Salvage and the agent talk.
const (
	promptFile  = "prompt.md"
	doneFile    = "done"
	blockedFile = "blocked"
)

// longestQuestion is in bytes.
const longestQuestion = 4000

// agentFiles is the directory of those files. A task keeps one, since a conversation that goes on remembers the paths.
// It is the agent's to change, so it is held open and never found by its path again.
type agentFiles struct {
	makeDir func() (string, error)
	root    *os.Root
}

func (f *agentFiles) path(name string) string { return filepath.Join(f.root.Name(), name) }

// clear removes what an earlier run left, and makes a new directory if there is none or the agent has wrecked it.
func (f *agentFiles) clear() error {
	if f.root != nil {
		held, _ := f.root.Stat(".")
		named, _ := os.Lstat(f.root.Name())
		err := errors.Join(f.root.RemoveAll(promptFile), f.root.RemoveAll(doneFile), f.root.RemoveAll(blockedFile))
		if err == nil && os.SameFile(held, named) && held.Mode().Perm()&0o700 == 0o700 {
			return nil
		}
		f.close()
	}
	dir, err := f.makeDir()
	if err == nil {
		f.root, err = os.OpenRoot(dir)
	}
	return err
}

func (f *agentFiles) close() {
	if f.root != nil {
		f.root.Close()
		f.root = nil
	}
}

func (f *agentFiles) has(name string) bool {
	_, err := f.root.Lstat(name)
	return err == nil
}

// declaration reads what the agent declared, in a file or in its closing message, and reports whether that was done.
// An agent that is blocked is not done, whatever else it says, and is not to be started again however it ended.
func (f *agentFiles) declaration(run *work.AgentRun, secrets *redact.Secrets) (done bool) {
	if !f.has(blockedFile) && run.Declared != work.DeclaredBlocked {
		return f.has(doneFile) || run.Declared == work.DeclaredDone
	}
	if run.Ending == work.Cancelled || run.Ending == work.OverBudget {
		return false
	}
	// What is read beyond the limit is there so that no secret is cut before it is masked.
	written, _ := confined.ReadRegular(f.root, blockedFile, 16*longestQuestion)
	why := strings.TrimSpace(strings.TrimPrefix(string(written), "\uFEFF"))
	why = cmp.Or(why, run.Question, run.FinalMessage, "It gave no reason.")
	run.Ending, run.Question = work.Blocked, logs.Cut(secrets.String(why), longestQuestion)
	run.Detail, run.Stall, run.Fault = "", nil, nil
	return false
}
