package bot

import (
	"cmp"
	"context"
	"fmt"

	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// admit refuses a pull request that is closed, or whose code may not be run.
func (r request) admit(ctx context.Context) (workspace.Permit, error) {
	permit, err := r.repo.Admit(ctx, workspace.Origin{Pulls: []work.Pull{r.pull}})
	return permit, cmp.Or(err, r.checkOpen())
}

// gates gives the request to verify a pull request's head, less its base. A command on an issue is refused.
func (r request) gates(ctx context.Context) (v verify.Request, err error) {
	if !r.issue.IsPull {
		return v, r.needsPull(ctx)
	}
	v.Commit, v.Task, v.Target.Name = r.pull.HeadSHA, r.repo.Options.IssueTask(r.issue), r.pull.BaseBranch
	v.Permit, err = r.admit(ctx)
	if err == nil && r.isDraft() {
		v.Task, err = r.taskOf(ctx, r.histories()[0])
	}
	return v, err
}

func (r request) needsPull(ctx context.Context) error {
	statuses, err := r.statuses(ctx)
	for _, status := range statuses {
		if draft := status.Draft(); draft.Open {
			return fault.Refuse("`/salvage %s` is for pull requests; comment it on the draft, %s", r.name, draft.URL)
		}
	}
	return cmp.Or(err, fault.Refuse("`/salvage %s` is for pull requests, and this issue has no draft", r.name))
}

// forkPoint fetches the pull request's head and its base branch, and finds where the first left the second.
func (r request) forkPoint(ctx context.Context) (base, fork string, err error) {
	base, err = r.repo.Git.Fetch(ctx, "refs/heads/"+r.pull.BaseBranch, 1)
	if err != nil {
		return "", "", fmt.Errorf("fetch the branch %s: %w", r.pull.BaseBranch, err)
	}
	fork, err = r.repo.Git.FetchForkPoint(ctx, base, r.pull.HeadSHA)
	if err == nil && fork == "" {
		err = fault.Refuse("this pull request shares no history with %s", r.pull.BaseBranch)
	}
	return base, fork, err
}

func (r request) verify(ctx context.Context) (answer, error) {
	head, err := r.gates(ctx)
	if err != nil {
		return answer{}, err
	}
	r.announce(ctx, "Running the gates on "+render.Code(head.Commit[:7]), "")
	head.Target.Tip, head.Base, err = r.forkPoint(ctx)
	if err != nil {
		return answer{}, err
	}
	evidence := work.Evidence{Commit: head.Commit, Verdict: work.NoChanges}
	changes, err := r.repo.Git.Changes(ctx, head.Base, head.Commit)
	if len(changes) > 0 {
		evidence, err = r.repo.Verify(ctx, head)
	}
	if err != nil {
		return answer{}, err
	}
	result := answer{text: render.Verification(evidence, r.Links)}
	if evidence.Verdict != work.Green && r.repo.Options.FailOnIncomplete {
		result.code = work.ExitIncomplete
	}
	if r.Role == HandsOff {
		return result, nil
	}
	stored := r.repo.Verdicts.Store(ctx, r.pull.Number, evidence)
	if err := cmp.Or(r.Publisher.SetStatus(ctx, evidence), stored); err != nil {
		return answer{r.failure(err).text + "\n\n" + result.text, work.ExitFailed}, nil
	}
	return result, nil
}
