package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"salvage/internal/engine"
	"salvage/internal/journal"
	"salvage/internal/policy"
	"salvage/internal/publish"
	"salvage/internal/render"
	"salvage/internal/work"
)

// RunTask takes one task from its base to its verdict. It fails only before the agent has started.
func (s *Session) RunTask(ctx context.Context, a Assignment) (work.Report, error) {
	if err := s.checkAgent(a.Task); err != nil {
		return work.Report{}, err
	}
	r, err := s.route(ctx, a)
	if err != nil {
		return work.Report{}, err
	}
	state := s.brief(a.Task)
	state.Base, state.Start = r.base, r.base
	if a.Resume {
		var verdict string
		if state.Start, verdict, err = s.resume(ctx, &r); err != nil {
			return work.Report{}, err
		}
		a.Notes = strings.TrimSpace(verdict + "\n\n" + a.Notes)
	}
	if s.unready = s.getReady(ctx, r.base); s.unready != nil {
		return work.Report{}, s.unready
	}
	key := work.Hash(append([]string{r.base}, a.Task.Gates...)...)
	if a.Task.Policy.BaseCheck != work.BaseOff {
		state.BaseEvidence = s.baseChecks[key]
	}
	e := s.engine(r.target)
	e.Notes = a.Notes
	report, state := s.execute(ctx, e, state, r.target)
	if state.BaseEvidence != nil && len(state.BaseEvidence.Gates) == len(a.Task.Gates) {
		s.baseChecks[key] = state.BaseEvidence
	}
	return report, nil
}

func (s *Session) engine(target publish.Target) *engine.Engine {
	return &engine.Engine{
		Bench: s.bench, Agent: s.agent, Publisher: publish.New(s.publishing(), target), Journal: s.write, FreeSpace: s.dir.freeReserve,
		CheckpointEvery: s.Options.CheckpointInterval, BackupEvery: s.Options.BackupInterval,
	}
}

// execute opens a task in the journal and runs it.
func (s *Session) execute(ctx context.Context, e *engine.Engine, state policy.State, target publish.Target) (work.Report, policy.State) {
	e.Task, state.Task = state.Task, s.masked(state.Task)
	begin := journal.Begin{Brief: state.Brief}
	begin.Target, _ = json.Marshal(target) // it holds nothing that JSON cannot spell
	s.write(journal.Entry{Time: time.Now(), Task: state.Task.Name, Begin: &begin})
	report, state := e.Run(ctx, state)
	s.account(report, state)
	// Later steps of the job take the workspace for the work, not for the last checkpoint that was tried.
	if s.place.inWorkspace && ctx.Err() == nil && state.Astray() {
		if _, err := s.place.Lay(ctx, report.Work.Commit, state.Task.Branch()); err != nil {
			s.Console.Warn("The workspace could not be put back at %.7s: %v", report.Work.Commit, err)
		}
	}
	return report, state
}

// masked is a task as it may be stored and shown. A workflow can write a secret into a prompt or a gate.
func (s *Session) masked(task work.Task) work.Task {
	task.Gates = slices.Clone(task.Gates)
	texts := []*string{&task.Title, &task.Prompt, &task.Policy.PlanPrompt, &task.Policy.TestsPrompt, &task.Policy.ReviewPrompt}
	for i := range task.Gates {
		texts = append(texts, &task.Gates[i])
	}
	for _, text := range texts {
		*text = s.Secrets.String(*text)
	}
	return task
}

// account notes how a task ended, and shows its verdict.
func (s *Session) account(report work.Report, state policy.State) {
	s.tally.add(report, state)
	unbundled := slices.ContainsFunc(state.Candidates, func(c policy.Candidate) bool {
		return slices.ContainsFunc(c.LeftOut, func(l work.LeftOut) bool {
			return l.Reason == work.LeftFiltered || l.Reason == work.LeftUnsupported || l.Reason == work.LeftTooLarge && len(report.Delivery.Problems) > 0
		})
	})
	s.keepState = s.keepState || unbundled || !state.Safe() && report.Delivery.Bundle == ""
	cmp.Or(s.Verdicts, s.Console).Print(render.Terminal(report, s.Site))
	if s.Runner == nil {
		return
	}
	// The verdict above has all of this. Annotations bring it to the run's page.
	for _, problem := range report.Delivery.Problems {
		if problem.Fatal {
			s.Console.Error("%s %s", problem.What, problem.Remedy)
		} else {
			s.Console.Warn("%s %s", problem.What, problem.Remedy)
		}
	}
	if state.Refused() {
		s.Console.Error("%s: %s", report.Task.Name, report.Reason)
	}
}
