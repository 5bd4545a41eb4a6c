package engine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"salvage/internal/git/worktree/confined"
	"salvage/internal/task/reportfile"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// The files through which Salvage and the agent talk.
const (
	promptFile  = "prompt.md"
	doneFile    = "done"
	blockedFile = "blocked"
	reportFile  = "report"
)

// longestQuestion is the most bytes that are kept of why an agent is blocked.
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
		var err error
		for _, name := range []string{promptFile, doneFile, blockedFile, reportFile} {
			err = errors.Join(err, f.root.RemoveAll(name))
		}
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

// text returns the start of what the agent wrote to a file, with secrets masked. It is "" if there is no such file.
func (f *agentFiles) text(name string, longest int, secrets *redact.Secrets) string {
	// What is read beyond the limit is there so that no secret is cut before it is masked.
	written, _ := confined.ReadRegular(f.root, name, 16*int64(longest))
	return logs.Cut(secrets.String(strings.TrimSpace(strings.TrimPrefix(string(written), "\uFEFF"))), longest)
}

// report returns what a step has written to its report file.
func (f *agentFiles) report(secrets *redact.Secrets) string {
	return f.text(reportFile, reportfile.Longest, secrets)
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
	why := cmp.Or(f.text(blockedFile, longestQuestion, secrets), run.Question, run.FinalMessage, "It gave no reason.")
	run.Ending, run.Question = work.Blocked, logs.Cut(secrets.String(why), longestQuestion)
	run.Detail, run.Stall, run.Fault = "", nil, nil
	return false
}
