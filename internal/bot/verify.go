package bot

import (
	"context"
	"fmt"

	"salvage/internal/app"
	"salvage/internal/render"
	"salvage/internal/work"
)

// target makes sure that the command has a pull request whose code may be run. On an issue it is the task's draft.
func (r *request) target(ctx context.Context) error {
	if r.issue.IsPull {
		return app.CheckPull(r.pull)
	}
	standings, err := r.standings(ctx)
	if err != nil {
		return err
	}
	for _, standing := range standings {
		if draft, open := standing.Draft(); open {
			return app.Refuse("`/salvage %s` is for pull requests; comment it on the draft, %s", r.name, draft.URL)
		}
	}
	return app.Refuse("`/salvage %s` is for pull requests, and this issue has no draft", r.name)
}

// fork fetches the pull request's head and its base branch, and finds where the first left the second.
func (r *request) fork(ctx context.Context) (base, fork string, err error) {
	v := r.session.Vault
	if base, err = v.Fetch(ctx, "refs/heads/"+r.pull.BaseBranch, 1); err != nil {
		return "", "", fmt.Errorf("fetch the branch %s: %w", r.pull.BaseBranch, err)
	}
	if fork, err = v.FetchForkPoint(ctx, base, r.pull.HeadSHA); err == nil && fork == "" {
		err = app.Refuse("this pull request shares no history with %s", r.pull.BaseBranch)
	}
	return base, fork, err
}

func (r *request) verify(ctx context.Context) (answer, error) {
	if err := r.target(ctx); err != nil {
		return answer{}, err
	}
	task, err := r.gated(ctx)
	if err != nil {
		return answer{}, err
	}
	r.announce(ctx, "Running the gates on "+render.Code(r.pull.HeadSHA[:7]), "")
	_, fork, err := r.fork(ctx)
	if err != nil {
		return answer{}, err
	}
	evidence := work.Evidence{Commit: r.pull.HeadSHA, Verdict: work.NoChanges}
	if changes, err := r.session.Vault.Read().Changes(ctx, fork, r.pull.HeadSHA); err != nil {
		return answer{}, err
	} else if len(changes) > 0 {
		if evidence, err = r.session.Judge(ctx, task, fork, r.pull.HeadSHA); err != nil {
			return answer{}, err
		}
	}
	result := answer{text: render.Verification(evidence, r.site)}
	if evidence.Verdict != work.Green && r.Options.FailOnIncomplete {
		result.code = work.ExitIncomplete
	}
	state, description := render.Status(evidence)
	if err := r.forge.SetStatus(ctx, evidence.Commit, state, r.Secrets.String(description), r.site.RunURL); err != nil {
		return answer{failure(err) + "\n\n" + result.text, max(work.ExitFailed, r.Fail(err))}, nil
	}
	return result, nil
}
