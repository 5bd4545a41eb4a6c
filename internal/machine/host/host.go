// Package host knows where Salvage runs: on a runner of GitHub Actions, or from the command line.
package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/github/artifact"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/retry"
	"salvage/internal/task/journal"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Host is all that differs between Actions and Local.
type Host interface {
	Job() Job
	// StateRoot is the default folder for the state of all runs.
	StateRoot() (string, error)
	// Shown gives a path as people and later steps see it.
	Shown(path string) string
	// GitHub says where the repository is. The links are Local if work goes to the user's own.
	GitHub(o config.Options) (api.Config, work.RunLinks, error)
	// Inspect finds the user's repository. With wrecked, it makes do with whatever is left of it.
	Inspect(ctx context.Context, git vault.Git, wrecked bool) (vault.Source, error)
	// Upload stores a file as an artifact of the run, and gives its address. Local fails with errors.ErrUnsupported.
	Upload(ctx context.Context, name, path string) (url string, err error)
	// Annotate brings the problems of a verdict that has been shown to the run's page.
	Annotate(problems []work.Problem)
	// HandOver leaves a folder to those who come after Salvage.
	HandOver(dir string) error
}

// Job is what is known of the job that Salvage is part of.
type Job struct {
	// Run names the run. Each step of a workflow's job gets the same name, unless Shared is empty.
	Run, Shared string
	Event       work.Event
	// MatrixLimit is the most tasks that one listing may give.
	MatrixLimit int
	Isolation   Isolation
	// Artifacts is empty where there are none.
	Artifacts artifact.Config
}

// Isolation is how untrusted code is kept apart.
type Isolation struct {
	// OwnsCheckout says that the user's checkout was made for this job, so that the agent may work in it.
	OwnsCheckout bool
	// SeparateUser runs untrusted code as another user, to whom the paths in Closed are closed.
	SeparateUser bool
	Closed       []string
	// Private lists the runner's folders, which the sandbox closes.
	Private []string
	// Landlock is the kernel's ABI version, or zero.
	Landlock int
}

// Process is the process that Salvage runs in.
type Process struct {
	Environ []string
	// Dir is the directory to find the repository from.
	Dir string
	// Console is for the live log, and Verdicts for each task's verdict. Both mask Secrets.
	Console, Verdicts *logs.Console
	Secrets           *redact.Secrets
	// Observe hears of each journal entry once it is written.
	Observe func(journal.Entry)
	// ByHand reports whether a person has pressed Ctrl-C. A runner's signal is never that.
	ByHand func() bool
	Timing Timing
}

// Timing lets a test shorten the waits that no option sets. The program leaves it zero, which means the real waits.
type Timing struct {
	// Retry is for every request to GitHub, git, LFS and the artifact service.
	Retry retry.Policy
	// Keepers is how long the post step gives the keepers of a killed main step to end their trees.
	Keepers time.Duration
	// WatchSecond is how long a second lasts while a rescue watches for files that still change.
	WatchSecond time.Duration
	// Outage is the first wait after an outage of the model's provider.
	Outage time.Duration
}

// Getenv reads a variable of the process's environment.
func (p Process) Getenv(name string) string { return proc.Shell{Env: p.Environ}.Getenv(name) }

// Fail shows an error that ended a command, and gives its exit code.
func (p Process) Fail(err error) int {
	p.Console.Error("%s", fault.Explain(err))
	return fault.ExitCode(err)
}

// Locate gives the real place of a path, which starts from the process's directory and need not exist.
func (p Process) Locate(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return target
	}
	return filepath.Join(p.Locate(filepath.Dir(filepath.Clean(path))), filepath.Base(path))
}

// inspect fails with vault.ErrNoRepository, or with a refusal.
func (p Process) inspect(ctx context.Context, git vault.Git, wrecked bool) (vault.Source, error) {
	dir, err := filepath.EvalSymlinks(p.Dir)
	if err != nil {
		return vault.Source{}, fault.Refuse("the workspace %q cannot be opened: %w", p.Dir, err)
	}
	source, err := git.Inspect(ctx, dir)
	if err == nil && source.Head == "" && !wrecked {
		err = errors.New("the git repository " + source.Root + " has no commit; commit something for the agent to start from")
	}
	return source, fault.Refusal(err)
}

// Leftovers names the processes that earlier steps left running in a directory. It only looks: they are not Salvage's
// to signal. From a container it sees none of the runner's, and without /proc none at all.
func Leftovers(dir string) (names []string) {
	all, _ := procfs.AllProcs() // what cannot be seen is not listed
	stats := map[int]procfs.ProcStat{}
	for _, p := range all {
		stats[p.PID], _ = p.Stat() // it may have ended
	}
	// Process 1 only keeps a job's container alive.
	ancestors := map[int]bool{0: true, 1: true}
	for pid := os.Getpid(); !ancestors[pid]; pid = stats[pid].PPID {
		ancestors[pid] = true
	}
	for _, p := range all {
		cwd, _ := p.Cwd() // another user's cannot be read
		if strings.HasPrefix(cwd+"/", dir+"/") && !ancestors[p.PID] && stats[p.PID].PPID != os.Getpid() {
			names = append(names, fmt.Sprintf("%s (process %d)", stats[p.PID].Comm, p.PID))
		}
	}
	return names
}
