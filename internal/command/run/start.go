package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/backlog/stack"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/engine"
	"salvage/internal/task/policy"
	"salvage/internal/text/render"
	"salvage/internal/text/spell"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// start makes the engine's job for a task that has been located: the commit that it begins with, and what the agent and
// the reviewer are told of that.
type start struct {
	*Runner
	at     backlog.Location
	job    engine.Job
	intent plan.Intent
	// skip is set if the task turns out to need no run.
	skip plan.Skip
	// kept is the record of the work that the task begins with, if any.
	kept history.Record
	// notes are for the agent, and preface for the verdict's timeline.
	notes, preface []string
}

// prepare
//
//  1. reads the feedback, which may have changed since a sweep found the task due;
//  2. puts the kept work onto the base;
//  3. merges the draft's target into that;
//  4. settles the intent, now that the news is known.
func (s *start) prepare(ctx context.Context) error {
	if s.intent != plan.Update {
		s.at.Status = s.Backlog.ReadFeedback(ctx, s.at)
		s.skip = plan.NothingToAnswer(s.at.Request, s.at.Status)
	}
	if s.skip.Reason != plan.Due {
		return nil
	}
	if kept, found := s.at.Status.Unfinished(); found && s.intent.UsesKeptWork() {
		if err := s.applyKept(ctx, kept); err != nil {
			return err
		}
	}
	update, err := s.mergeTarget(ctx)
	if err != nil {
		return err
	}
	targetMoved := update.Commit != "" || update.AllInTarget || s.at.Request.StackBase.Restack
	s.intent = plan.ChooseIntent(s.at.Request, s.at.Status, targetMoved)

	switch {
	case update.Commit != "":
		s.startFromUpdate(ctx, update)
	case s.intent == plan.Update:
		s.skip = plan.Skip{Reason: plan.UpToDate, Draft: s.at.Target.Draft, Detail: s.at.Target.BaseBranch}
		if update.AllInTarget {
			s.skip.Reason = plan.AllInTarget
		}
	case s.at.Request.StackBase.Parent.Task != "":
		s.preface = slices.Insert(s.preface, 0, render.BuiltOn(s.at.Target.Parent))
	}
	if s.intent != plan.Update {
		s.tellAgent(ctx)
	} else {
		s.notes = append(s.notes, s.at.Request.Notes)
	}
	s.takeUpStory(s.kept)
	if s.intent == plan.Recheck {
		s.job.State.Recheck = s.at.Request.Recheck
	}
	if merge := s.job.State.Merge; merge != nil {
		s.notes = slices.Insert(s.notes, 0, render.UpdateNotes(s.at.Target.BaseBranch, merge.Conflicts, merge.Update != nil))
	}
	s.job.Notes, s.job.Target.Preface = join(s.notes, "\n\n"), join(s.preface, " ")
	return nil
}

func join(texts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

// applyKept has the task begin with the work that an earlier run kept. Work that no longer fits stays where it is.
func (s *start) applyKept(ctx context.Context, kept history.Record) error {
	if _, err := s.Workspace.Admit(ctx, workspace.Origin{Untrusted: kept.Untrusted}); err != nil {
		s.Console.Say("Not going on from %s: %v.", kept.Ref, err)
		return nil
	}
	commit, conflicts, err := stack.ApplyKept(ctx, s.Backlog.Vault, kept, s.at.Base)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		s.tellPeople(fmt.Sprintf("Started afresh, because the work preserved in %s no longer fits the base "+
			"(conflicts in %s). That ref is kept.", kept.Ref, spell.Few(conflicts)))
		return nil
	}
	s.tellPeople("Resumed from the work preserved in " + kept.Ref + ".")
	s.job.State.Start, s.kept = commit, kept
	s.notes = slices.Insert(s.notes, 0, render.LastVerdict(kept))
	// The work of an update that failed may still have its conflicts.
	if conflicts := kept.Conflicts; conflicts.Any() && commit != s.at.Base {
		s.startFromMerge(commit, policy.TargetMerge{Tip: cmp.Or(kept.Merged, kept.Upstream), Conflicts: conflicts})
	}
	return nil
}

// mergeTarget merges the draft's target into what the task begins with, if the intent or a restack asks for that.
func (s *start) mergeTarget(ctx context.Context) (stack.Update, error) {
	isPurpose := s.intent == plan.Update || s.at.Request.StackBase.Restack
	isPersonsBranch := s.job.State.Task.PullBranch != ""
	if catchesUp := s.intent.CatchesUp() && s.at.Status.InReview() && !isPersonsBranch; !isPurpose && !catchesUp {
		return stack.Update{}, nil
	}
	w := stack.Work{Head: s.job.State.Start, Upstream: s.at.Target.Upstream}
	if earlier := s.job.State.Merge; earlier != nil {
		w.Upstream = earlier.Tip
	}
	update, err := s.Backlog.MergeTarget(ctx, s.at, w)
	if err != nil && !isPurpose {
		s.Console.Warn("Going on without the newer commits of %s: %s", s.at.Target.BaseBranch, fault.Explain(err))
		return stack.Update{}, nil
	}
	return update, err
}

func (s *start) startFromUpdate(ctx context.Context, update stack.Update) {
	merge := policy.TargetMerge{Tip: update.Tip, Conflicts: s.job.State.Conflicts().Plus(update.Conflicts)}
	if draft := s.at.Status.LastDrafted(); s.intent == plan.Update {
		merge.Update = &policy.Update{
			Ending: draft.Ending, Complete: draft.Outcome == work.Completed, Undeclared: draft.Undeclared(),
			Question: draft.Question,
		}
		// An update does nothing about a change to the task's text, or about what people have said since.
		s.job.State.Task.Hash = cmp.Or(draft.Hash, s.job.State.Task.Hash)
		s.job.Target.LastCommentID, s.job.Target.Round.Head = draft.LastCommentID, s.at.Status.BranchHead
	} else if s.kept.Commit == "" {
		merge.Tree = s.Backlog.Vault.Read().Resolve(ctx, update.Commit+"^{tree}")
		merge.Salvaged = draft.Outcome == work.Salvaged
	}
	s.startFromMerge(update.Commit, merge)

	var leftParent work.ParentDraft
	if s.at.Request.StackBase.Restack {
		leftParent = s.at.Status.Parent()
	}
	s.tellPeople(render.MergedIn(s.at.Target.BaseBranch, update.Tip, update.Conflicts, leftParent))
}

func (s *start) startFromMerge(commit string, merge policy.TargetMerge) {
	s.job.State.StartFromMerge(commit, merge)
	s.job.State.BaseEvidence = s.Verifier.KnownBase(s.job.State.Task, merge.Tip)
}

// tellPeople logs a sentence about how the task begins, and has the verdict's timeline open with it.
func (s *start) tellPeople(sentence string) {
	s.Console.Say("%s", sentence)
	s.preface = append(s.preface, sentence)
}

// tellAgent adds what people have said, and what it takes to understand them.
func (s *start) tellAgent(ctx context.Context) {
	status, told := s.at.Status, plan.Brief(s.at.Request, s.at.Status)
	if status.InReview() && s.job.State.Task.PullBranch == "" {
		s.Console.Say("%s", render.AddsToDraft(s.job.State.Task, s.at.Target))
	}
	s.Backlog.Diagnose(ctx, told.Round)
	s.job.Comments, s.job.Target.Round, s.job.Target.LastCommentID = told.Background, told.Round, told.LastCommentID
	s.job.Judge.Comments = told.ForJudge
	// Kept work brings its own verdict along.
	if _, hasKeptWork := status.Unfinished(); s.intent == plan.Continue && !hasKeptWork && status.Last().Reason != "" {
		s.notes = slices.Insert(s.notes, 0, render.LastVerdict(status.Last()))
	}
	// An answer means nothing without its question.
	s.notes = append(s.notes, told.Notes, render.LastWords(told.Previous), render.LastQuestion(told.Question))
}

// needsDeclaration reports whether the agent's own word on being done counts for anything. An update leaves the task as
// done as it was, so there it only settles the conflicts that show in no markers.
func (s *start) needsDeclaration() bool {
	return s.intent != plan.Update || len(s.job.State.Conflicts().Undecided()) > 0
}
