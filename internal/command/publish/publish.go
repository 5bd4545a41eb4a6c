// Package publish is the job that may write: `mode: publish`, and `salvage publish`. It delivers what other jobs have
// handed over, through the same engine as any run, and runs none of the repository's code.
//
// Of a parcel it believes only what the gates said and how the agent ended. The task, its base and its target are found
// here, and every commit is made here.
package publish

import (
	"context"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/deliver/handoff"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// All delivers what other jobs have made of the tasks that this one was given, and refuses all else.
func (r *Receiver) All(ctx context.Context, digest *command.Digest) (command.Result, error) {
	options, event := r.Backlog.Tasks.Options, r.Backlog.Tasks.Event
	switch {
	case r.inbox.Empty() && event.Comment != 0:
		r.Backlog.Console.Say("Nothing to do: the comment is no command, and nothing was handed over.")
		return r.Results.Write(), nil
	case r.inbox.Empty():
		return command.Result{}, fault.Refuse("nothing was handed over, in %s or in the run's artifacts; "+
			"see the log of the job that runs the agent, and check that it has %s too",
			options.Handoff, options.Spell("handoff"))
	case digest.Posted:
		digest.ReadTasks(ctx)
	}

	parcels := r.inbox.Waiting()
	var agenda backlog.Agenda
	if anyFrom(parcels, handoff.Run) && backlog.CheckOptions(options, event, r.Results.Links) == nil {
		var err error
		agenda, err = r.Backlog.Read(ctx, options.JobIndex == "" || options.JobIndex == "0")
		if err != nil {
			return command.Result{}, err
		}
	}
	r.receiveEach(ctx, slices.Concat(agenda.Requests, r.unlistedTasks(parcels)), parcels)
	r.RefuseRest()

	step := r.inbox.LastStep()
	result := r.Results.WriteOf(r.Results.Reports, step.Halted, max(r.Results.ExitCode(false), r.firstJobsCode()))
	// A folder of which nothing can be believed causes no write at all.
	anyDelivered := slices.ContainsFunc(result.Reports, func(r work.Report) bool { return r.Outcome != work.Skipped })
	if r.Results.Refused() && !anyDelivered {
		return result, nil
	}
	r.Backlog.Tidy(ctx, agenda)
	if digest.Posted && anyFrom(parcels, handoff.Run) {
		result.Overview = digest.AfterRun(ctx, result.Reports)
	} else if digest.Posted && anyFrom(parcels, handoff.Report) {
		result.Overview = digest.Quietly(ctx, verified(step))
	}
	return result, nil
}

func anyFrom(parcels []handoff.Parcel, mode handoff.Mode) bool {
	return slices.ContainsFunc(parcels, func(p handoff.Parcel) bool { return p.Mode == mode })
}

// receiveEach delivers, in order, each task that some parcel speaks of.
func (r *Receiver) receiveEach(ctx context.Context, requests []plan.Request, parcels []handoff.Parcel) {
	seen := map[string]bool{}
	for _, request := range requests {
		slug := work.Slug(request.Task.Name)
		// What a comment's command has made is delivered only in answer to that comment.
		mentions := func(p handoff.Parcel) bool { return p.Mode != handoff.Bot && p.Mentions(slug) }
		if !seen[slug] && slices.ContainsFunc(parcels, mentions) {
			_, _ = r.receive(ctx, request) // the results have the error
		}
		seen[slug] = true
	}
}

// unlistedTasks returns the tasks that no sweep lists: rescued work, and a prompt in each job of a matrix.
func (r *Receiver) unlistedTasks(parcels []handoff.Parcel) (requests []plan.Request) {
	for _, parcel := range parcels {
		tasks := r.Backlog.Tasks
		tasks.Options.JobIndex = parcel.JobIndex
		switch {
		case parcel.Mode == handoff.Rescue:
			files, _ := tasks.Files() // a parcel of theirs is then refused
			for _, task := range files {
				requests = append(requests, plan.Request{Task: task})
			}
			tasks.Options = tasks.Options.WithoutFileTask()
			requests = append(requests, tasks.Rescued())
		case tasks.Options.Prompt != "":
			requests = append(requests, tasks.Inline())
		}
	}
	return requests
}

// verified returns what a report in the job before has found, for the digest.
func verified(step handoff.Step) (reports []work.Report) {
	for _, v := range step.Verdicts {
		r := work.Report{Work: work.Snapshot{Commit: v.Evidence.Commit}}
		r.Verdict, r.Evidence, r.Warnings = v.Evidence.Verdict, v.Evidence, v.Evidence.Warnings
		reports = append(reports, r)
	}
	return reports
}
