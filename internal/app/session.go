package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"salvage/internal/agent"
	"salvage/internal/engine"
	"salvage/internal/forge"
	"salvage/internal/history"
	"salvage/internal/journal"
	"salvage/internal/logs"
	"salvage/internal/publish"
	"salvage/internal/sandbox"
	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Session is one run of Salvage on one repository.
type Session struct {
	Setting
	Site   work.RunLinks
	Source vault.Source
	// Forge is nil when work goes to the local repository.
	Forge  *forge.Client
	Vault  *vault.Vault
	Ledger *history.Ledger

	git     vault.Git
	started time.Time
	dir     runDir
	lock    *os.File
	journal *journal.Journal
	// unjournaled is set once writing the journal has failed.
	unjournaled bool

	home  *Home
	place *place
	bench *engine.Bench
	agent *agent.Agent
	// unready is why no agent can run in this session, if that is so.
	unready error
	// baseChecks holds what the gates said of each base, by base and gates.
	baseChecks map[string]*work.Evidence
	// keepState is set when the run's local state holds work that is nowhere else.
	keepState bool
	tally     tally
}

// note is what the post step needs to know of a session.
type note struct {
	Format    int          `json:"format"`
	Workspace string       `json:"workspace"`
	Source    vault.Source `json:"source"`
	// Tree is the directory that the agent works in, and Scratch the one to remove at the end.
	Tree    string `json:"tree,omitempty"`
	Scratch string `json:"scratch,omitempty"`
	// Credentials are the checkout's, which must stay masked.
	Credentials []string `json:"credentials,omitempty"`
	// Token is kept only under act, whose post step gets no input that was left to its default.
	Token string `json:"token,omitempty"`
}

// Open starts a session: it finds the repository, makes the vault and reads the ledger. The caller closes it.
func Open(ctx context.Context, setting Setting) (*Session, error) { return open(ctx, setting, false) }

// open goes on, in a rescue, without whatever it cannot have: the work is there already, and must be saved.
func open(ctx context.Context, setting Setting, rescue bool) (_ *Session, err error) {
	s := &Session{Setting: setting, started: time.Now(), baseChecks: map[string]*work.Evidence{}}
	if s.git, err = vault.NewGit(s.Environ); err != nil {
		return nil, refusal(err)
	}
	if s.Source, err = s.inspect(ctx, s.git, rescue); err != nil {
		return nil, err
	}
	if s.Forge, s.Site, err = s.Connect(); err != nil {
		return nil, err
	}
	if err := s.makeDir(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close(ctx)
		}
	}()
	if s.Vault, err = vault.Create(ctx, s.git, s.dir.private("vault"), s.Source, s.remote()); err != nil {
		return nil, err
	}
	if s.Ledger, err = history.Load(ctx, s.Vault); err != nil {
		err = Refuse("the repository %s cannot be read: %s. %s", s.remote().URL, logs.Brief(s.Secrets, err.Error(), 600), publish.PushRemedy(err))
		if !rescue {
			return nil, err
		}
		s.Console.Warn("%v", err)
		s.Ledger = &history.Ledger{}
	}
	for _, why := range s.Ledger.Unreadable {
		s.Console.Warn("Passing over the record %s", why)
	}
	return s, nil
}

func (s *Session) makeDir(ctx context.Context) error {
	root, err := s.stateRoot()
	if err != nil {
		return err
	}
	if strings.HasPrefix(resolved(root)+"/", s.Source.Root+"/") {
		return Refuse("the state folder %s is inside the repository, where it would be taken for work; choose another with --state-dir", root)
	}
	if s.dir, err = newRunDir(root, s.Site.Run); err != nil {
		return Refuse("the state folder %s cannot be written: %w", root, err)
	}
	s.lock, err = s.dir.lock(ctx)
	return err
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// Stoppable gives a context that also ends when the post step finds this process still running.
func (s *Session) Stoppable(ctx context.Context) (context.Context, context.CancelFunc) {
	return s.dir.untilAsked(ctx)
}

func (s *Session) writeNote(n note) error {
	n.Format, n.Workspace, n.Source = 1, s.Dir, s.Source
	if s.Getenv("ACT") == "true" {
		n.Token = s.Options.GitHubToken
	}
	text, _ := json.Marshal(n) // it holds nothing that JSON cannot spell
	if err := os.WriteFile(s.dir.note()+".part", text, 0o600); err != nil {
		return err
	}
	return os.Rename(s.dir.note()+".part", s.dir.note())
}

// write adds an entry to the journal.
func (s *Session) write(entry journal.Entry) {
	var err error
	if s.journal == nil {
		s.journal, err = journal.Open(s.dir.journal())
	}
	if err == nil {
		err = s.journal.Append(entry)
	}
	if err != nil && !s.unjournaled {
		s.unjournaled = true
		s.Console.Warn("The journal cannot be written, so a post step could not finish this run: %v", err)
	}
	if s.Observe != nil {
		s.Observe(entry)
	}
}

// Close gives the workspace back and removes the run's private state, unless that holds work which is nowhere else.
func (s *Session) Close(ctx context.Context) {
	var failures []error
	if s.place != nil && s.place.tree != nil && s.place.inWorkspace {
		failures = append(failures, s.place.tree.PutBack(context.WithoutCancel(ctx)))
	}
	failures = append(failures, sandbox.Leave(s.dir.private("undo.json")))
	if s.journal != nil {
		failures = append(failures, s.journal.Close())
	}
	s.dir.freeReserve()
	_ = os.Remove(s.dir.note()) // there is none if nothing was started
	switch {
	case s.keepState && s.place != nil:
		s.Console.Say("Work that was not published is still in %s and %s.", s.place.dir, s.shown(s.dir.private()))
	case s.place != nil && s.place.scratch != "":
		if s.Runner == nil && s.place.tree != nil {
			s.place.tree.Discard(filepath.Join(filepath.Dir(string(s.dir)), "salvage-trash"))
		}
		failures = append(failures, worktree.RemoveAll(s.place.scratch))
		fallthrough
	default:
		failures = append(failures, worktree.RemoveAll(s.dir.private()))
	}
	if s.Runner != nil {
		failures = append(failures, s.dir.giveTo(s.Dir))
	}
	// A run that left nothing leaves no folder.
	_, _ = os.Remove(s.dir.path("logs")), os.Remove(string(s.dir))
	if err := errors.Join(failures...); err != nil {
		s.Console.Warn("%v", fmt.Errorf("could not clean up: %w", err))
	}
	s.lock.Close()
}
