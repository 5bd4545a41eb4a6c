package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/command/preflight"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// tasksPerPack is how many tasks start before the objects that they have made are packed.
const tasksPerPack = 16

// scheduler starts each task of a sweep as soon as its needs have ended and a slot is free.
type scheduler struct {
	*Runner
	agenda backlog.Agenda
	queue  *plan.Queue
	// busy has an entry for each slot, and ended hears of each task that has left one.
	busy    []bool
	ended   chan struct{}
	started int
	// fatal is what keeps all further tasks from starting.
	fatal error
}

func newScheduler(r *Runner, agenda backlog.Agenda) *scheduler {
	tasks := len(agenda.Requests)
	return &scheduler{
		Runner: r, agenda: agenda, queue: agenda.Board.Queue(agenda.Requests),
		busy: make([]bool, min(r.Engine.Slot.Count(), tasks)), ended: make(chan struct{}, tasks),
	}
}

// runAll returns once every task that has started has ended. It leaves the reports in the order of the agenda.
func (s *scheduler) runAll(ctx context.Context) error {
	for s.fillSlots(ctx); slices.Contains(s.busy, true); s.fillSlots(ctx) {
		s.Engine.Slot.Aside(func() { <-s.ended })
	}
	places := map[string]int{}
	for place, request := range s.agenda.Requests {
		places[request.Task.Name] = place
	}
	inOrder := func(a, b work.Report) int { return places[a.Task.Name] - places[b.Task.Name] }
	slices.SortStableFunc(s.Results.Reports, inOrder)
	return s.fatal
}

// fillSlots starts or skips tasks until no slot is free, or no task is ready.
func (s *scheduler) fillSlots(ctx context.Context) {
	for s.fatal == nil && slices.Contains(s.busy, false) {
		place, found := s.queue.Next()
		if !found {
			return
		}
		request := s.agenda.Place(s.agenda.Requests[place])
		if lost := render.RunnersLost(s.agenda.Board.Status(request.Task.Name).LostInARow()); lost != "" {
			s.Results.Process.Console.Warn("%s: %s", request.Task.Name, lost)
		}
		late := !s.Clock.TimeForGates(time.Now())
		if skip := s.Results.Skip(request, ctx.Err() != nil, late); skip.Reason != plan.Due {
			s.Results.Skipped(request.Task, skip)
			s.queue.End(place)
			continue
		}
		if len(s.agenda.Requests) > 1 {
			s.Results.Process.Console.Say("Task %d of %d: %s", place+1, len(s.agenda.Requests), request.Task.Name)
		}
		s.started++
		if s.started%tasksPerPack == 0 {
			_ = s.Backlog.Vault.PackLoose(ctx) // it only saves time
		}
		number := slices.Index(s.busy, false)
		s.busy[number] = true
		s.Engine.Slot.Go(func() {
			s.run(ctx, s.InSlot(number), request)
			s.queue.End(place)
			s.busy[number] = false
			s.ended <- struct{}{}
		})
	}
}

func (s *scheduler) run(ctx context.Context, runner *Runner, request plan.Request) {
	report, err := runner.Run(ctx, request)
	_, stopsAll := errors.AsType[preflight.StopsAllTasks](err)
	switch {
	case err == nil:
		s.agenda.Board.Learn(report)
	case stopsAll || len(s.agenda.Requests) == 1:
		s.fatal = cmp.Or(s.fatal, err)
	default: // a fault of this task's own, such as an issue that is gone
		runner.Console.Error("%s could not start: %s", request.Task.Name, fault.Explain(err))
		s.Results.Skipped(request.Task, plan.Skip{Reason: plan.CannotStart, Detail: fault.Explain(err)})
	}
}
