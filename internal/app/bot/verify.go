package bot

import (
	"context"

	"salvage/internal/text/render"
	"salvage/internal/work"
)

// verify runs the gates on the pull request's head, and records their verdict.
func (r request) verify(ctx context.Context) (answer, error) {
	if err := r.checkOnPull(ctx); err != nil {
		return answer{}, err
	}
	task, err := r.session.Backlog.GatesFor(ctx, r.subject)
	if err != nil {
		return answer{}, err
	}
	r.announce(ctx, "Running the gates on "+shortSHA(r.subject.Pull.HeadSHA), "")
	evidence, err := r.session.Report().Head(ctx, r.subject, task)
	if err != nil {
		return answer{}, err
	}
	said := answer{text: render.Verification(evidence, r.Links)}
	if err := r.session.Report().Record(ctx, r.subject, evidence); err != nil {
		return answer{r.failure(err).text + "\n\n" + said.text, work.ExitFailed}, nil
	}
	if evidence.Verdict != work.Green && r.session.Options.FailOnIncomplete {
		said.code = work.ExitIncomplete
	}
	return said, nil
}
