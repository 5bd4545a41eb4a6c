package command

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/intake"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Receive delivers a task's parcels, and counts what came of that.
func (r *Results) Receive(ctx context.Context, from *intake.Receiver, request plan.Request) (work.Report, error) {
	waiting := slices.Contains(from.Inbox.Slugs(), work.Slug(request.Task.Name))
	report, err := from.Deliver(ctx, request)
	switch _, refused := errors.AsType[handoff.Refusal](err); {
	case err == nil && report.Outcome == work.Skipped:
		r.AddSkipped(report, plan.Skip{})
	case err == nil:
		r.AddDelivered(r.print(report))
	case !waiting: // RefuseRest tells of a parcel that was broken
	case refused:
		r.refuse(request.Task, err)
	default:
		problem := work.Problem{Kind: work.ProblemUnpublished, What: render.Sentence(fault.Explain(err)), Fatal: true}
		problem.Remedy = "Run this job again."
		r.AddDelivered(r.print(work.Report{
			Task: request.Task, Delivery: work.Delivery{}.With(problem),
			Facts: work.Facts{Outcome: work.Skipped, Reason: "Its work could not be delivered."},
		}))
	}
	return report, err
}

// RefuseRest refuses the parcels that were found broken, and those that nobody has taken. It reports whether any parcel
// at all was refused.
func (r *Results) RefuseRest(inbox *handoff.Inbox) bool {
	refusals := slices.Clone(inbox.Refusals)
	for _, slug := range inbox.Slugs() {
		foreign := errors.New("this job was not given that task; give both jobs the same tasks, name and event")
		refusals = append(refusals, inbox.Take(slug)[0].Refuse(foreign))
	}
	for _, refusal := range refusals {
		r.refuse(work.Task{Name: cmp.Or(refusal.Slug, "handoff")}, refusal)
	}
	return r.Refused()
}

func (r *Results) refuse(task work.Task, why error) {
	r.Process.Console.Error("%v", why)
	report := work.Report{
		Task:  task,
		Facts: work.Facts{Outcome: work.Skipped, Reason: render.Sentence(why.Error())},
	}
	r.AddSkipped(report, plan.Skip{Reason: plan.CannotStart})
}
