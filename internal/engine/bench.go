package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"salvage/internal/gate"
	"salvage/internal/logs"
	"salvage/internal/proc"
	"salvage/internal/redact"
	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Place is where untrusted code runs.
type Place interface {
	// Lay puts the run's worktree at a commit.
	Lay(ctx context.Context, commit, branch string) (*worktree.CheckedOut, error)
	// Fresh makes another checkout, with nothing in it but the commit.
	Fresh(ctx context.Context, commit, branch string) (tree *worktree.CheckedOut, remove func(), err error)
	// AgentShell has the model's keys. GateShell, which setup uses too, has not.
	AgentShell(dir string) proc.Shell
	GateShell(dir string) proc.Shell
	// Exchange makes a directory that the agent can write to, outside the worktree.
	Exchange() (string, error)
}

// Bench is what the tasks of a run share.
type Bench struct {
	Vault     *vault.Vault
	Place     Place
	Console   *logs.Console
	Secrets   *redact.Secrets
	Setup     string
	TestPaths []string
	LogDir    string

	logs int
}

// logFile names the next log, so that logs sort in the order in which they were written.
func (b *Bench) logFile(task work.Task, what string) string {
	b.logs++
	return filepath.Join(b.LogDir, fmt.Sprintf("%03d-%s-%s.log", b.logs, work.Slug(task.Name), what))
}

func (b *Bench) runner(dir string, timeout time.Duration) gate.Runner {
	return gate.Runner{Shell: b.Place.GateShell(dir), Timeout: timeout, Console: b.Console, Secrets: b.Secrets}
}

// prepare runs setup in a tree that was just laid down, and takes the baseline. If setup fails it gives that as
// evidence. stop ends the servers that setup started.
func (b *Bench) prepare(ctx context.Context, out *worktree.CheckedOut, trial *Trial) (failure *work.Evidence, stop func(), err error) {
	if b.Setup == "" {
		trial.tree, err = out.Baseline(ctx)
		return nil, func() {}, err
	}
	inTime, cancel := until(ctx, trial.By)
	result, stopServers, err := b.runner(out.Dir(), 0).Setup(inTime, b.Setup, b.logFile(trial.Task, "setup"))
	if err != nil && ctx.Err() == nil && inTime.Err() != nil {
		return &work.Evidence{Commit: trial.Commit, Verdict: work.Unverified, Detail: "setup was still running at the deadline"}, cancel, nil
	}
	if err != nil {
		return nil, cancel, err
	}
	stop = sync.OnceFunc(func() { stopServers(); cancel() })
	if result.Status == work.GatePassed {
		trial.tree, err = out.Baseline(ctx)
		return nil, stop, err
	}
	detail := fmt.Sprintf("setup exited with code %d", result.ExitCode)
	if result.Tail != "" {
		detail += " (" + lastLine(result.Tail) + ")"
	}
	return &work.Evidence{Commit: trial.Commit, Verdict: work.CouldNotRun, Detail: detail}, stop, nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return logs.Cut(text[strings.LastIndexByte(text, '\n')+1:], 200)
}
