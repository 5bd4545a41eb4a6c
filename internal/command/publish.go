package command

import (
	"context"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/backlog/plan"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/intake"
	"salvage/internal/work"
)

// PublishParts is what Publish needs.
type PublishParts struct {
	Backlog  backlog.Backlog
	Receiver *intake.Receiver
	Results  *Results
	Digest   *Digest
}

// Publish delivers what other jobs have made of the tasks that this one was given, and refuses all else.
func Publish(ctx context.Context, p PublishParts) (Result, error) {
	inbox, options := p.Receiver.Inbox, p.Backlog.Tasks.Options
	waiting := inbox.Waiting()
	ofMode := func(mode handoff.Mode) bool {
		return slices.ContainsFunc(waiting, func(parcel handoff.Parcel) bool { return parcel.Mode == mode })
	}
	var agenda backlog.Agenda
	if ofMode(handoff.Run) && backlog.CheckOptions(options, p.Backlog.Tasks.Event, p.Results.Links) == nil {
		var err error
		agenda, err = p.Backlog.Read(ctx, options.JobIndex == "" || options.JobIndex == "0")
		if err != nil {
			return Result{}, err
		}
	}
	seen := map[string]bool{}
	for _, request := range slices.Concat(agenda.Requests, p.others(waiting)) {
		slug := work.Slug(request.Task.Name)
		// What a comment's command has made is delivered only in answer to that comment.
		mentions := func(parcel handoff.Parcel) bool { return parcel.Mode != handoff.Bot && parcel.Mentions(slug) }
		if !seen[slug] && slices.ContainsFunc(waiting, mentions) {
			_, _ = p.Results.Receive(ctx, p.Receiver, request) // the results have the error
		}
		seen[slug] = true
	}
	refused := p.Results.RefuseRest(inbox)
	result := p.Results.write(p.Results.Reports, inbox.LastStep().Halted, p.Results.ExitCode(false))
	// A folder of which nothing can be believed causes no write at all.
	if refused && !slices.ContainsFunc(result.Reports, func(r work.Report) bool { return r.Outcome != work.Skipped }) {
		return result, nil
	}
	prune(ctx, p.Backlog, agenda.Stale)
	if options.Digest && ofMode(handoff.Run) {
		result.Overview = p.Digest.AfterRun(ctx, result.Reports)
	} else if options.Digest && ofMode(handoff.Report) {
		result.Overview = p.Digest.Quietly(ctx, verified(inbox.LastStep()))
	}
	return result, nil
}

// others gives the tasks that no sweep lists: rescued work, and a prompt in each job of a matrix.
func (p PublishParts) others(waiting []handoff.Parcel) (requests []plan.Request) {
	for _, parcel := range waiting {
		tasks := p.Backlog.Tasks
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

func verified(step handoff.Step) (reports []work.Report) {
	for _, v := range step.Verdicts {
		e := v.Evidence
		reports = append(reports, work.Report{
			Work:    work.Snapshot{Commit: e.Commit},
			Facts:   work.Facts{Verdict: e.Verdict, Warnings: e.Warnings},
			Details: work.Details{Evidence: e},
		})
	}
	return reports
}
