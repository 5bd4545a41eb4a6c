package bot

import (
	"context"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/slash"
	"salvage/internal/work/fault"
)

// fix has the agent answer a pull request's feedback, on its own branch.
func (r request) fix(ctx context.Context) (answer, error) {
	if err := r.checkOnPull(ctx); err != nil {
		return answer{}, err
	}
	return r.run(ctx)
}

// run has the agent work on the issue or pull request. `continue`, and any word on a draft, go on from earlier work.
func (r request) run(ctx context.Context) (answer, error) {
	if err := r.session.Backlog.Admit(ctx, r.subject); err != nil {
		return answer{}, err
	}
	task, err := r.taskRequest(ctx)
	if err != nil {
		return answer{}, err
	}
	r.announce(ctx, "The agent is working", keepsWork)
	report, err := r.session.TaskRunner().Run(ctx, task)
	if err != nil {
		return answer{}, err
	}
	return answer{text: r.verdictOf(report)}, nil
}

func (r request) taskRequest(ctx context.Context) (plan.Request, error) {
	issue, task := r.subject.Issue, plan.Request{Intent: plan.Fresh, Notes: r.asked.Words}
	if r.asked.Name != slash.Run || r.subject.DraftSlug() != "" {
		task.Intent = plan.Continue
	}
	statuses, err := r.session.Backlog.StatusesOf(ctx, r.subject)
	switch onVerdictsIssue := len(statuses) > 0 && statuses[0].OwnIssue() == issue.Number; {
	case err != nil:
	case r.asked.Name == slash.Fix && r.subject.DraftSlug() == "":
		task.Task, err = r.session.Backlog.Tasks.Fix(ctx, r.subject.Pull)
	case task.Intent == plan.Fresh && !onVerdictsIssue:
		// A writer asked for this text as the event has it, which vouches for it as a label does.
		task.Task, task.Issue = r.session.Options.IssueTask(issue), issue
	case len(statuses) == 0:
		err = fault.Refuse("Salvage keeps no work for this; comment `/salvage run` to start")
	default:
		task.Task, err = r.session.Backlog.TaskOf(ctx, statuses[0].Slug, issue.Title)
	}
	return task, err
}
