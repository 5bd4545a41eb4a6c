package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"salvage/internal/config"
	"salvage/internal/policy"
	"salvage/internal/publish"
	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/worktree"
)

// Rescue saves, verifies and publishes what another tool left in the worktree.
func Rescue(ctx context.Context, setting Setting) (Outcome, error) {
	// A step that runs after a cancelled job is soon signalled itself. Until the work is saved, nothing stops.
	saving := context.WithoutCancel(ctx)
	s, err := open(saving, setting, true)
	if err != nil {
		return Outcome{}, err
	}
	defer s.Close(ctx)
	ctx, stop := s.Stoppable(ctx)
	defer stop()
	a, err := s.rescueAssignment(saving)
	if err != nil {
		return Outcome{}, err
	}
	r, err := s.route(saving, a)
	if _, refused := errors.AsType[Refusal](err); refused && r.target.IssueIsPull {
		return Outcome{}, err
	} else if err != nil {
		s.Console.Warn("%s", Explain(err))
		r.base, r.target = "", publish.Target{Run: s.Ledger.Of(a.Task.Name).FreeRun(s.Site.Run), Obstacle: "No draft was opened: " + s.Secrets.String(Explain(err))}
	}
	since, err := s.since(saving, r)
	if err != nil {
		return Outcome{}, err
	}
	// Gates that lack their packages say so themselves, once the work is saved.
	if err := s.installPackages(ctx); err != nil {
		s.Console.Warn("%s", Explain(err))
	}
	s.Options.Packages = nil
	if err := s.prepare(saving); err != nil {
		return Outcome{}, err
	}
	c := s.treeConfig(s.Source.Root, "tree")
	if !s.place.inWorkspace {
		c = s.treeConfig(s.Source.Root, "found")
		c.ReadOnly = true
	}
	checkout, tree, err := worktree.OpenForRescue(saving, c, since)
	if err != nil {
		return Outcome{}, fmt.Errorf("read the worktree: %w", err)
	}
	if s.place.inWorkspace {
		s.place.tree = checkout
	}
	if r.base, err = s.rescueBase(saving, tree, since, &r); err != nil {
		return Outcome{}, err
	}
	brief := s.brief(a.Task).Brief
	brief.Base, brief.Start, brief.Rescued = r.base, r.base, work.External
	brief.InPlace = s.place.inWorkspace && s.Options.Setup == "" && r.base == since
	if s.Options.AgentOutcome == "success" {
		brief.Rescued = work.Finished
	}
	if r.base != since {
		brief.Since = since
	}
	e := s.engine(r.target)
	e.Tree = tree
	s.execute(ctx, e, policy.Begin(brief, time.Now()), r.target)
	s.tally.halted = ""
	return s.Outcome(), nil
}

// rescueAssignment names the work. A prompt, a task file or an issue only says what it was for.
func (s *Session) rescueAssignment(ctx context.Context) (Assignment, error) {
	switch {
	case len(s.Options.Tasks) > 0:
		task, err := s.rescuedTask(ctx)
		return Assignment{Task: task}, err
	case s.Forge == nil && s.Options.Issue != 0:
		return Assignment{}, s.checkTasks()
	}
	task, issue := s.inlineTask()
	if s.Options.Prompt != "" {
		return Assignment{Task: task, Issue: issue}, nil
	}
	task.Title = "Rescued work: " + task.Name
	if issue != nil {
		task.Title = s.Options.IssueTask(*issue).Title
	}
	if task.Issue != 0 {
		task.Name = cmp.Or(s.Options.Name, s.Options.IssueTask(work.Issue{Number: task.Issue}).Name)
	}
	return Assignment{Task: task, Issue: issue}, nil
}

// rescuedTask reads the task file as it was when the other tool began, since that tool may have changed its gates,
// broken it or deleted it. Only a file that was in no commit then is read from the disk.
func (s *Session) rescuedTask(ctx context.Context) (work.Task, error) {
	files, err := s.FileTasks()
	if len(files) > 1 {
		return work.Task{}, Refuse("a rescue is of one task, and %s names %d; name one file or none", s.Options.Spell("tasks"), len(files))
	}
	name, _ := filepath.Rel(s.Source.Root, resolved(s.absolute(s.Options.Tasks[0]))) // both are absolute
	if err == nil {
		name = files[0].File
	}
	began, sinceErr := s.since(ctx, route{})
	if sinceErr != nil {
		return work.Task{}, sinceErr
	}
	if text := s.Vault.Read().File(ctx, began, name); len(text) > 0 {
		task, err := config.ParseTask(name, text, s.Options)
		return task, refusal(err)
	}
	if err != nil {
		return work.Task{}, err
	}
	return files[0], nil
}

// since is the commit on which the other tool began, which it makes sure that the vault has.
func (s *Session) since(ctx context.Context, r route) (string, error) {
	name := s.Options.Since
	switch objects := s.Vault.Read(); {
	case name != "":
	case s.Runner == nil:
		name = "HEAD"
	case r.target.IssueIsPull && r.base != "" && (!strings.HasPrefix(s.Runner.EventName, "pull_request") || !objects.IsAncestor(ctx, s.Runner.SHA, s.Source.Head)) &&
		objects.IsAncestor(ctx, r.base, s.Source.Head):
		// The tool worked on the pull request's head, which is not the event's commit.
		name = r.base
	default:
		name = cmp.Or(s.Runner.SHA, "HEAD")
	}
	if commit, err := s.git.Resolve(ctx, s.Source, name); err == nil && s.Source.GitDir != "" {
		return commit, nil
	}
	commit, err := s.Vault.Fetch(ctx, name, 1)
	if err != nil {
		return "", Refuse("%s: %q is no commit of the checkout or the remote; name the commit on which the other tool began", s.Options.Spell("since"), name)
	}
	return commit, nil
}

// rescueBase is the commit that the rescued work goes on. That is where it began, unless it is for an open draft or a
// pull request, or the remote does not have that commit. Work that does not fit there stays where it began.
func (s *Session) rescueBase(ctx context.Context, tree *worktree.Baseline, since string, r *route) (string, error) {
	follows := r.standing.InUse() || r.target.IssueIsPull
	if r.base == "" || r.base == since || !follows && (s.Forge == nil || s.Runner != nil && since == s.Runner.SHA || s.Vault.Read().IsAncestor(ctx, since, r.base)) {
		return since, nil
	}
	capture, err := tree.Capture(ctx)
	if err == nil {
		_, err = s.Vault.MergeOnto(ctx, since, capture.Tree, r.base)
	}
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		r.target.Obstacle = fmt.Sprintf("The work began on %.7s and does not fit on %.7s, where the draft must start: %s.", since, r.base, conflict)
		return since, nil
	}
	return r.base, err
}
