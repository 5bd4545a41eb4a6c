// Package inprocess runs Salvage's commands in the test's own process, through the program's wiring, with real git,
// real agents and gates, and the loopback GitHub. A test then reads results as values, where a journey reads output.
package inprocess

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/app/bot"
	"salvage/internal/app/wiring"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/github/api"
	"salvage/internal/github/artifact"
	"salvage/internal/github/runner"
	"salvage/internal/machine/host"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/retry"
	"salvage/internal/task/journal"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Main is TestMain for a package whose tests run agents or gates.
func Main(m *testing.M) {
	proc.Init()
	os.Exit(m.Run())
}

// Options are spelled as the action's inputs are.
type Options = config.Values

// Project is a user's checkout. Its branch main has the file `a`, which says "old", and the task file `tasks/fix.md`.
type Project struct {
	*repo.Local
	// Hub is nil if work stays in the checkout.
	Hub *hub.Hub
	// Options are beneath those of each command. At first, the one gate wants `a` to say "ok".
	Options Options
	// Shared is a folder that agents and gates can write to. They know it as $SHARED.
	Shared string
	// Artifacts gives later commands the hub's store of artifacts, as a runner would.
	Artifacts bool
	// Patience is how long they wait an outage out. At first, that is next to no time.
	Patience time.Duration
	// Environ holds more variables for every command.
	Environ []string
	// Isolation is a laptop's at first. A test may ask for an older kernel's Landlock, or to work in the checkout.
	Isolation host.Isolation

	t    *testing.T
	runs int
}

// OnLaptop returns a project whose work stays in its own repository. The test runs in parallel with others.
func OnLaptop(t *testing.T) *Project {
	t.Helper()
	t.Parallel()
	p := &Project{Local: repo.In(t, t.TempDir()), Shared: repo.Shared(t), t: t}
	p.Isolation.Landlock = proc.Landlock()
	p.Options = Options{
		"tasks": "tasks/*.md", "verify": "grep -qx ok a", "command": "true",
		"base_check": "off", "clean_verify": "false", "prove": "false", "repair_attempts": "0", "resumes": "0",
	}
	gitConfig := "[user]\nname = Me\nemail = me@localhost\n[init]\ndefaultBranch = main\n"
	p.must(os.WriteFile(filepath.Join(p.Home, ".gitconfig"), []byte(gitConfig), 0o600))
	p.Sh("git init -q; echo old > a; mkdir tasks; echo 'Make a say ok.' > tasks/fix.md; git add -A; git commit -qm Start")
	return p
}

// OnGitHub returns a project whose work goes to a hub, which is the checkout's origin.
func OnGitHub(t *testing.T) *Project {
	t.Helper()
	p := OnLaptop(t)
	p.Hub, p.Options["repo"] = hub.New(t), hub.Repo
	p.Git("remote", "add", "origin", p.Hub.Dir)
	p.push()
	return p
}

func (p *Project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *Project) environ() []string {
	environ := append(p.Env(), "PATH="+repo.Path(), "SHARED="+p.Shared, "SALVAGE_SANDBOX_ALLOW="+p.Shared)
	if p.Hub != nil {
		environ = append(environ, p.Hub.Env()...)
	}
	return append(environ, p.Environ...)
}

// Sh runs a script in the checkout, and returns its output less the last line's end.
func (p *Project) Sh(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, p.environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

// Want fails the test unless a script prints a text.
func (p *Project) Want(script, output string) {
	p.t.Helper()
	if got := p.Sh(script); got != output {
		p.t.Errorf("%s prints %q, want %q", script, got, output)
	}
}

// MoveMain commits what a script does to main. On GitHub it then pushes, with force if the script rewrote history.
func (p *Project) MoveMain(script string) {
	p.t.Helper()
	if p.Hub != nil {
		p.Git("pull", "-q", "--ff-only")
		defer p.push()
	}
	p.Sh(script + "\ngit add -A; git commit -q --allow-empty -m Later")
}

func (p *Project) push() {
	p.Git("push", "-qfu", "origin", "main")
	p.Hub.Git("rev-parse", "main") // after which the hub reads its refs again
}

// Invocation returns a command with some options, as the next run. Its log is shown if the test fails.
func (p *Project) Invocation(name string, options Options) wiring.Invocation {
	p.t.Helper()
	p.runs++
	values := maps.Clone(p.Options)
	maps.Copy(values, options)
	o, err := config.Parse(values, config.CLI)
	p.must(err)
	o.GitHubToken = hub.Token
	if o.HandsOff() {
		o.GitHubToken = hub.ReadToken
	}
	secrets := redact.OfEnv(p.environ())
	secrets.Add(o.GitHubToken)
	console := logs.NewConsole(io.MultiWriter(p.t.Output(), p.openLog()), secrets, logs.Options{})
	process := host.Process{
		Environ: p.environ(), Dir: p.Dir, Console: console, Verdicts: console, Secrets: secrets,
		Observe: func(journal.Entry) {}, ByHand: func() bool { return false },
		Timing: host.Timing{
			Retry:       retry.Policy{FirstPause: time.Millisecond, Patience: cmp.Or(p.Patience, time.Millisecond)},
			WatchSecond: time.Millisecond, Outage: time.Millisecond,
		},
	}
	job := job{Host: host.Local(process), run: p.runs, isolation: p.Isolation}
	if p.Artifacts {
		job.artifacts = artifact.Config{ResultsURL: p.Hub.URL, Token: hub.RuntimeToken(), Retry: process.Timing.Retry}
	}
	return wiring.Invocation{Process: process, Host: job, Command: name, Options: o}
}

func (p *Project) openLog() io.Writer {
	file, err := os.Create(filepath.Join(p.Shared, "log"))
	p.must(err)
	p.t.Cleanup(func() { file.Close() })
	return file
}

// Log returns what the last command has logged.
func (p *Project) Log() string { return p.Sh(`cat "$SHARED/log"`) }

// Open opens a session for the rest of the test.
func (p *Project) Open(name string, options Options) *wiring.Session {
	p.t.Helper()
	c, err := p.Invocation(name, options).Connect()
	p.must(err)
	s, err := c.Open(p.t.Context())
	p.must(err)
	p.t.Cleanup(func() { s.Close(p.t.Context()) })
	return s
}

// Sweep runs the tasks that are due.
func (p *Project) Sweep(options Options) command.Result {
	p.t.Helper()
	result, err := p.Invocation("run", options).Run(p.t.Context())
	p.must(err)
	return result
}

// Run has a script, as the agent, work on the task fix, and returns the report.
func (p *Project) Run(agent string) work.Report {
	p.t.Helper()
	return p.Sweep(Options{"command": agent, "tasks": "tasks/fix.md"}).Reports[0]
}

// Continue is `salvage continue fix`.
func (p *Project) Continue(agent, notes string) (work.Report, error) {
	p.t.Helper()
	result, err := p.Open("continue", Options{"command": agent}).Runner.Continue(p.t.Context(), "fix", notes, nil)
	if err != nil {
		return work.Report{}, err
	}
	return result.Reports[0], nil
}

// SavePrompt begins the script of an agent whose prompt is for Prompt.
const SavePrompt = `cat "$SALVAGE_PROMPT_FILE" > "$SHARED/prompt"; `

// Prompt returns the prompt that an agent has saved since the last call, or "".
func (p *Project) Prompt() string {
	return p.Sh(`touch "$SHARED/prompt"; cat "$SHARED/prompt"; rm "$SHARED/prompt"`)
}

// Has reports whether an agent or a gate has made a file in the shared folder.
func (p *Project) Has(name string) bool {
	_, err := os.Stat(filepath.Join(p.Shared, name))
	return err == nil
}

// Reply is what came of a comment.
type Reply struct {
	command.Result
	// Text is the conversation's last comment, and Comment the id of the command.
	Text    string
	Comment int64
}

// Comment has the bot answer a writer's comment on an issue or a pull request.
func (p *Project) Comment(number int, body string, options Options) Reply {
	p.t.Helper()
	return p.Answer(p.Invocation(wiring.Bot, options), p.Hub.AddComment(hub.Comment{Number: number, Body: body}))
}

// CommentInTwoJobs does the same in a job that only reads and then one that publishes, and returns the second's reply.
func (p *Project) CommentInTwoJobs(number int, body string, options Options) Reply {
	p.t.Helper()
	id := p.Hub.AddComment(hub.Comment{Number: number, Body: body})
	first, second := p.TwoJobs(wiring.Bot, options)
	p.Answer(first, id)
	return p.Answer(second, id)
}

// TwoJobs returns the jobs of one run: one that hands a command's work over, and one that publishes it.
func (p *Project) TwoJobs(name string, options Options) (first, second wiring.Invocation) {
	p.t.Helper()
	values := Options{"handoff": p.t.TempDir()}
	maps.Copy(values, options)
	first = p.Invocation(name, values)
	p.runs--
	values["mode"], values["command"] = wiring.Publish, "false"
	return first, p.Invocation(wiring.Publish, values)
}

// Answer has one job's bot answer a comment or a review.
func (p *Project) Answer(in wiring.Invocation, comment int64) Reply {
	p.t.Helper()
	file := filepath.Join(p.t.TempDir(), "event.json")
	event := p.Hub.CommentEvent("created", comment)
	p.must(os.WriteFile(file, event.Payload, 0o600))
	context, err := runner.Read(func(name string) string { return map[string]string{"GITHUB_EVENT_PATH": file}[name] })
	p.must(err)
	asked, _, err := bot.Read(event.Name, context.Event)
	p.must(err)
	issue, commented := *context.Event.Issue, in.Host.(job)
	commented.event = work.Event{
		Name: event.Name, Comment: comment, Issue: issue, Branch: "main", SHA: event.SHA,
		OnBranch: event.Name == work.CommentEvent,
	}
	in.Host = commented
	result, err := bot.Answer(p.t.Context(), in, asked)
	p.must(err)
	conversation := p.Hub.Comments(issue.Number)
	return Reply{Result: result, Text: conversation[len(conversation)-1].Body, Comment: comment}
}

// job is a laptop with the run's number and the event of a workflow. Unlike a runner, it never changes users.
type job struct {
	host.Host
	run       int
	event     work.Event
	artifacts artifact.Config
	isolation host.Isolation
}

func (j job) Job() host.Job {
	own := j.Host.Job()
	own.Run, own.Event = fmt.Sprintf("%d-1", j.run), j.event
	own.Artifacts, own.Isolation = j.artifacts, j.isolation
	return own
}

func (j job) GitHub(o config.Options) (api.Config, work.RunLinks, error) {
	c, links, err := j.Host.GitHub(o)
	links.Run = j.Job().Run
	if !links.Local() {
		links.RunURL = fmt.Sprintf("%s/actions/runs/%d", links.RepoURL, j.run)
	}
	return c, links, err
}
