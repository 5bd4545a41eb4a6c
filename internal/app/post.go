package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"salvage/internal/engine"
	"salvage/internal/journal"
	"salvage/internal/policy"
	"salvage/internal/publish"
	"salvage/internal/vault"
	"salvage/internal/worktree"
)

// How long the post step waits: for a main step that is still saving, and for the keepers of one that was killed to
// end their trees.
const (
	mainStepWait = 2*engine.SavingGrace + 30*time.Second
	keeperWait   = 2 * time.Second
)

// Post finishes every run of this job that did not end by itself: it stops a main step that is still alive, saves and
// reports the work of one that was killed, and gives the workspace back. It finds them by their folders, since act
// passes no state.
func Post(ctx context.Context, setting Setting) ([]Outcome, error) {
	// The post step has one job, and a signal is no reason to drop it.
	ctx = context.WithoutCancel(ctx)
	root, err := setting.stateRoot()
	if err != nil {
		return nil, err
	}
	prefix := runPrefix(setting.runName())
	if setting.Runner.RunID == 0 {
		prefix = "salvage-"
	}
	entries, _ := os.ReadDir(root) // without the folder, no run was started
	var outcomes []Outcome
	for _, entry := range entries {
		dir := runDir(filepath.Join(root, entry.Name()))
		if n, noteErr := dir.readNote(); strings.HasPrefix(entry.Name(), prefix) && noteErr == nil && n.Workspace == setting.Dir {
			outcome, failure := finish(ctx, setting, dir)
			if err = errors.Join(err, failure); len(outcome.Reports) > 0 {
				outcomes = append(outcomes, outcome)
			}
		}
	}
	return outcomes, err
}

func (d runDir) readNote() (note, error) {
	var n note
	text, err := os.ReadFile(d.note())
	if err != nil {
		return n, err
	}
	return n, json.Unmarshal(text, &n)
}

func finish(ctx context.Context, setting Setting, dir runDir) (_ Outcome, err error) {
	s := &Session{Setting: setting, dir: dir, started: time.Now()}
	_ = dir.askToStop() // it fails if the main step has just ended and removed its state
	waiting, cancel := context.WithTimeout(ctx, mainStepWait)
	defer cancel()
	if s.lock, err = dir.lock(waiting); s.lock == nil {
		return Outcome{}, nil
	} else if err != nil {
		s.Console.Warn("The main step has not ended after %s, so the post step goes on beside it.", mainStepWait)
	}
	n, err := dir.readNote()
	if err != nil {
		s.Console.Say("The main step was still running, and has now ended by itself.")
		return Outcome{}, s.lock.Close()
	}
	s.Console.Say("The main step was killed. Finishing it from its journal.")
	time.Sleep(keeperWait)
	s.Secrets.Add(append(n.Credentials, n.Token)...)
	s.Source, s.Options.GitHubToken = n.Source, cmp.Or(s.Options.GitHubToken, n.Token)
	// In another container, the scratch folder is gone with the first.
	s.place = &place{session: s, dir: n.Tree}
	if exists(n.Scratch) {
		s.place.scratch = n.Scratch
	}
	defer s.Close(ctx)
	if err := s.finishTasks(ctx); err != nil {
		s.keepState = true
		return Outcome{}, fmt.Errorf("finish the main step: %w", err)
	}
	s.tally.halted = ""
	return s.Outcome(), nil
}

func (s *Session) finishTasks(ctx context.Context) error {
	tasks, err := journal.Replay(s.dir.journal())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if s.git, err = vault.NewGit(s.Environ); err != nil {
		return err
	}
	if s.Forge, s.Site, err = s.Connect(); err != nil {
		return err
	}
	s.Vault = vault.Open(s.git, s.dir.private("vault"), s.Source, s.remote())
	s.bench = &engine.Bench{Vault: s.Vault, Console: s.Console, Secrets: s.Secrets}
	for _, task := range tasks {
		var target publish.Target
		if err := json.Unmarshal(task.Target, &target); err != nil {
			return err
		}
		// The main step may have opened the task's issue without living to say so.
		target.IssueOpen = target.IssueOpen || task.State.Task.Issue == 0 && task.State.Choice != nil
		e := s.engine(target)
		if task.State.Concluded {
			s.tally.add(e.Publisher.Complete(ctx, policy.Report(task.State)), task.State)
			continue
		}
		// Without a baseline no agent had started, and the engine says so if one had.
		e.Tree, _ = worktree.OpenFromBaseline(s.treeConfig(s.place.dir, "tree"))
		s.account(e.Finish(ctx, task.State))
	}
	return nil
}
