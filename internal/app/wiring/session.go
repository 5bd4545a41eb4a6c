package wiring

import (
	"path/filepath"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/preflight"
	receive "salvage/internal/command/publish"
	"salvage/internal/command/run"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/publish"
	"salvage/internal/forge"
	"salvage/internal/git/vault"
	"salvage/internal/github/rules"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/task/slot"
	"salvage/internal/task/verify"
	"salvage/internal/work"
)

// Session is the parts of every command, for one run. Its options have the configuration file beneath them.
type Session struct {
	Connection
	Backlog   backlog.Backlog
	Workspace *workspace.Workspace
	Results   *command.Results
	Digest    *command.Digest
	// GitHub is nil if work goes to the user's own repository.
	GitHub *forge.GitHub
	// Runner runs the agent here. Receiver takes its place, and that of the gates, in the job that publishes.
	Runner   *run.Runner
	Receiver *receive.Receiver
	// Handover is nil unless this is the first of two jobs.
	Handover *command.Handover

	git        vault.Git
	folder     *rundir.Dir
	clock      policy.Clock
	forge      forge.Forge
	outbox     *handoff.Outbox
	verifier   *verify.Verifier
	preflight  *preflight.Preflight
	publishing publish.Config
	// runners are by the numbers of their slots.
	runners map[int]*run.Runner
}

// build makes each part from those before it. It changes nothing, on the machine or elsewhere.
func (c Connection) build(git vault.Git, v *vault.Vault, folder *rundir.Dir, past *history.Index) *Session {
	o, job := c.Options, c.Host.Job()
	s := &Session{Connection: c, git: git, folder: folder, clock: command.Clock(c.Process, o, c.began)}
	s.chooseForge(forge.Repository{
		Vault: v, History: past, Options: o, Event: job.Event, URL: c.remote(v.Source()).URL, Run: c.Links.Run,
	})
	first, inSlot := slot.First(c.slots()), c.Process
	inSlot.Console = c.Console.ForSlot(first.IsShared())
	s.Workspace = workspace.New(workspace.Config{
		Slot:    first,
		Process: inSlot, Isolation: job.Isolation, Options: o, Folder: folder, Git: git, Vault: v, Source: v.Source(),
		Event: job.Event, Tips: past.Branches, PullOf: s.forge.PullOf,
	})
	s.Backlog = backlog.Backlog{
		Tasks:   backlog.Tasks{Options: o, Event: job.Event, Issues: s.forge, Vault: v, History: past, Dir: c.Locate(".")},
		Tracker: s.forge, History: past, Vault: v, Workspace: s.Workspace, Console: c.Console, Run: c.Links.Run,
	}
	s.verifier = &verify.Verifier{
		Workspace: s.Workspace, Vault: v, Console: inSlot.Console, Secrets: c.Secrets, LogFile: folder.LogFile,
		Journal: s.journal, Setup: o.Setup, TestPaths: o.TestPaths, By: s.clock.GatesBy(),
	}
	if o.HandsOff() {
		s.Handover = &command.Handover{
			Outbox: s.outbox, Gates: s.verifier, Vault: v, Process: c.Process, Host: c.Host, Folder: o.Handoff,
		}
	}
	s.preflight = &preflight.Preflight{
		Options: o, Workspace: s.Workspace, Account: s.forge, Rules: rules.NewBook(s.forge), History: past, Vault: v,
		Console: c.Console,
	}
	s.Results = &command.Results{
		Totals: plan.Totals{
			HaltAfter: o.HaltAfter, FailOnIncomplete: o.FailOnIncomplete, MayWait: o.MaxWait,
			Budget: &work.Budget{Limit: o.MaxTotalCostUSD},
		},
		Process: c.Process, Host: c.Host, Folder: folder, Links: c.Links,
	}
	s.Digest = &command.Digest{
		Backlog: s.Backlog, Destination: s.forge, Secrets: c.Secrets, Posted: o.Digest && !o.HandsOff(),
	}
	s.publishing = publish.Config{
		Vault: v, Destination: s.forge, Secrets: c.Secrets, History: past, Signoff: o.Signoff, RunURL: c.Links.RunURL,
		BundleDir: folder.Path(), Artifacts: c.Host, ByHand: c.ByHand,
	}
	s.Runner = s.newRunner(s.verifier)
	s.runners = map[int]*run.Runner{0: s.Runner}
	s.Receiver = &receive.Receiver{
		Backlog: s.Backlog, Preflight: s.preflight, Publishing: s.publishing, Engine: s.Runner.Engine, Results: s.Results,
	}
	return s
}

// chooseForge picks the user's own repository, GitHub, or GitHub as the first of two jobs sees it.
func (s *Session) chooseForge(repo forge.Repository) {
	if s.Links.Local() {
		s.forge = forge.Local{Repository: repo}
		return
	}
	s.GitHub = forge.NewGitHub(s.Replies, repo, s.began)
	s.forge = s.GitHub
	if s.Options.HandsOff() {
		s.outbox = s.newOutbox(repo.Vault.Source().Root)
		s.forge = handoff.ReadOnly{Forge: s.GitHub, Outbox: s.outbox, OtherAppPublishes: s.otherAppPublishes()}
	}
}

func (s *Session) newOutbox(checkout string) *handoff.Outbox {
	job, dir := s.Host.Job(), s.Locate(s.Options.Handoff)
	folder := handoff.Folder{Root: dir}
	if inside, ok := strings.CutPrefix(dir+"/", checkout+"/"); ok && job.Isolation.OwnsCheckout {
		folder = handoff.Folder{Root: checkout, Path: inside, InWorktree: true}
	}
	origin := handoff.Origin{
		Run: s.Links.Run, Writer: work.Hash(filepath.Base(s.folder.Path()))[:8], Mode: handoff.Mode(s.Command),
		JobIndex: s.Options.JobIndex,
	}
	return &handoff.Outbox{
		Origin: origin, Dir: s.folder.Path("handoff"), Folder: folder,
		Courier: &handoff.Courier{Store: job.Artifacts, Deadline: s.clock.Deadline},
	}
}

func (s *Session) journal(entry journal.Entry) error {
	defer s.Observe(entry)
	return s.folder.Append(entry)
}
