package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/proxy"
	"salvage/internal/machine/proc"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// TranscriptSuffix names the file beside a raw log of events that tells a person what the agent said and did.
const TranscriptSuffix = ".txt"

// Job is one run of an agent.
type Job struct {
	Shell proc.Shell
	// Prompt must stand by itself even with Resume, since an agent may start a new conversation in its place.
	Prompt string
	// PromptFile is where the agent can also read the prompt.
	PromptFile string
	Limits     work.Limits
	// StepBegan, if set, is when Limits.Timeout counts from, so that it covers a step's resumes and waits together.
	StepBegan time.Time
	// MayWait is what is left of max_wait. Zero allows no waiting.
	MayWait time.Duration
	// HasStandIn says that another agent could go on, so that no usage limit is worth waiting for.
	HasStandIn bool
	// LongestMessage, if set, is how many bytes to keep of a closing message that may end in a report.
	LongestMessage int
	// Spent is what the task's earlier runs used. It counts toward the budgets.
	Spent work.Usage
	// StopBy is the deadline less the reserve. Zero means none.
	StopBy time.Time
	// Resume is the Conversation of an earlier run by this Agent, with the same HOME and directory.
	Resume string
	// RawLog is where the stream is stored, masked and capped. A preset's stderr goes beside it, with ".stderr" added,
	// and so does what its events say, with TranscriptSuffix.
	RawLog  string
	Console *logs.Console
	Secrets *redact.Secrets
	// Files scans the worktree: when a file last changed, and a fingerprint of its content. It is called only before
	// a stall, on suspicion of a loop, and for the line about a quiet agent.
	Files func() (changed time.Time, content string)
	// Boundary is called when a tool starts or ends. It must not block.
	Boundary func()

	// proxy is set for a start behind one. The user's command and arguments are then changed to suit it.
	proxy   *proxy.Proxy
	command string
	model   string
	args    []string
}

// Run runs the agent until it ends or must be stopped. No process that it started is alive when Run returns.
// Cancelling ctx is an ending like any other; the error is only for a failure of Salvage's own.
func (a *Agent) Run(ctx context.Context, job Job) (work.AgentRun, error) {
	job.command, job.args, job.model = a.config.Command, a.config.Args, a.model()
	if a.config.Others != nil {
		job.Shell = a.withoutOthersKeys(job.Shell, *a.config.Others())
	}
	if !a.preset.CanResume(job.Resume) {
		job.Resume = ""
	}
	defer job.Console.Group("Agent: " + a.String())()

	if err := a.borrowOwn(&job); err != nil {
		return work.AgentRun{}, fmt.Errorf("lend the agent its login: %w", err)
	}
	run, err := a.runWired(ctx, job)
	// A run can end before the agent has named its conversation, which is then still there.
	run.Conversation = cmp.Or(run.Conversation, job.Resume)
	return run, err
}

// borrowOwn opens to a confined agent its login, its exchange files, and the files that its arguments name.
func (a *Agent) borrowOwn(job *Job) (err error) {
	if job.Shell.Sandbox == nil {
		return nil
	}
	paths := append(a.preset.Own(job.Shell, a.config.Command), filepath.Dir(job.PromptFile))
	for _, arg := range a.config.Args {
		path := arg[strings.IndexByte(arg, '=')+1:]
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !info.IsDir() {
			paths = append(paths, path)
		}
	}
	job.Shell, err = job.Shell.Sandbox.Lend(job.Shell, paths...)
	return err
}

func (a *Agent) runProcess(ctx context.Context, job Job) (work.AgentRun, error) {
	job.Shell = a.prepare(ctx, job)
	if ctx.Err() != nil {
		return work.AgentRun{Ending: cancelled.Ending, Detail: cancelled.Detail}, nil
	}
	if d := guard.Decide(job.Limits, factsAtStart(job)); d.Stop() {
		return work.AgentRun{Ending: d.Ending, Detail: d.Detail}, nil
	}
	d := a.driver(job)
	s := newStream(a.preset, d.parser(), a.config.Ignore, job, a.chargedTo(job.Resume))
	fmt.Fprintf(s.activity.transcript, "Agent: %s\n", a)
	sh, c := a.launch(job)
	// Lingering shows the agent's own exit at once, before the guard could take slow leftovers for a stall.
	c.Stdout, c.Linger = s.stdout, true
	if s.stderr != nil {
		c.Stderr = s.stderr
	}
	fileUnread, subAgents := a.watchPromptFile(job), a.preset.SubAgents(job.Shell)
	p, ended, err := d.start(ctx, sh, c, s)
	if err != nil {
		_, _ = s.close(), fileUnread()
		return work.AgentRun{}, fmt.Errorf("start the agent: %w", err)
	}

	w := newWatcher(a.preset, job, p, s)
	w.ended, w.subAgents = ended, subAgents
	stopped, stall := w.watch(ctx)
	for _, survivor := range d.stop(p, stopped) {
		job.Console.Warn("could not end a process that the agent left behind: %s", s.activity.brief(survivor))
	}
	if err := s.close(); err != nil {
		job.Console.Warn("%v", err)
	}
	w.wrapUp(stopped)

	run := w.account(d.settle(s, p.Wait(), stopped))
	run.Stall, run.PromptUnread = stall, fileUnread() && p.StdinUnread()
	a.charge(run, s.activity.earlier(), w.logged)
	return run, nil
}

// watchPromptFile returns a function that reports whether a preset's own `command` has left that file unread.
func (a *Agent) watchPromptFile(job Job) (unread func() bool) {
	if !a.IsPreset() || a.launchesItself() {
		return func() bool { return false }
	}
	return watchFile(job.PromptFile)
}
