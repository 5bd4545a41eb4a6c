package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/github/api"
	"salvage/internal/task/verify"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

var shaPrefix = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// mergeRounds bounds how often the result is verified again for a base that keeps moving.
const mergeRounds = 3

const verifyAgain = "; comment `/salvage verify`, then merge again"

// merge merges the pull request, pinned to its verified head.
func (r request) merge(ctx context.Context) (answer, error) {
	if r.pull.Merged && r.Role == Publishes { // by an earlier try of this job, perhaps
		return answer{text: "**Merged** already, into " + render.Code(r.pull.BaseBranch) + "."}, nil
	}
	head, err := r.gates(ctx)
	if err == nil {
		err = r.checkHead(ctx)
	}
	if err != nil {
		return answer{}, err
	}
	r, stop, err := r.carryDown(ctx)
	if err != nil || stop != nil {
		return *cmp.Or(stop, &answer{}), err
	}
	how, err := r.howToMerge(ctx)
	if err != nil {
		return answer{}, err
	}
	head.Target.Name = r.pull.BaseBranch
	for round := 1; ; round++ {
		base, evidence, err := r.verifyResult(ctx, head, round == 1)
		if err != nil {
			return answer{}, err
		}
		if evidence != nil && evidence.Verdict != work.Green {
			text := "**Not merged.** " + render.Code(r.pull.BaseBranch) + " has moved since this work left it, and the result " +
				"of merging is not green. To mend that, " + r.catchUp() + ".\n\n"
			unpushed := work.RunLinks{Run: r.Links.Run, RunURL: r.Links.RunURL} // GitHub has no page for that commit
			return answer{text + render.Verification(*evidence, unpushed), work.ExitIncomplete}, nil
		}
		if r.Role == HandsOff {
			return answer{}, nil
		}
		merged, err := r.land(ctx, how, head.Task, base)
		switch {
		case errors.Is(err, api.ErrBaseMoved) && round < mergeRounds:
		case errors.Is(err, api.ErrBaseMoved):
			return answer{}, fault.Refuse("%s keeps moving, so the result could not be verified; try again when it is quiet",
				r.pull.BaseBranch)
		case errors.Is(err, api.ErrHeadMoved):
			return answer{}, fault.Refuse("the head moved after %.7s was verified, so nothing was merged"+verifyAgain,
				r.pull.HeadSHA)
		case err != nil:
			return answer{}, err
		case how.Queue:
			const queued = "**Queued.** The verified commit %s is in the merge queue of %s, and GitHub merges it from there."
			return answer{text: fmt.Sprintf(queued, render.Code(r.pull.HeadSHA[:7]), render.Code(r.pull.BaseBranch))}, nil
		default:
			return answer{text: r.mergedText(merged, evidence != nil) + r.carryUppers(ctx)}, nil
		}
	}
}

// catchUp says in a clause how the pull request gets its base's newer commits.
func (r request) catchUp() string {
	if r.isDraft() {
		return "comment `/salvage update`"
	}
	return "bring the branch up to date, then comment `/salvage verify`"
}

// checkHead refuses a head that the commenter did not name, or that has no green verdict of its own.
func (r request) checkHead(ctx context.Context) error {
	head, named := r.pull.HeadSHA, strings.ToLower(strings.Trim(r.argument, "`"))
	switch {
	case named != "" && !shaPrefix.MatchString(named):
		return fault.Refuse("%q is not a commit; give at least 7 characters of its sha, or nothing", r.argument)
	case head == "" || !strings.HasPrefix(head, named):
		return fault.Refuse("the head is %.7s, not %.7s; look at what was pushed, "+
			"comment `/salvage verify`, then merge again", head, named)
	}
	status, err := r.GitHub.Status(ctx, head)
	if err != nil {
		return err
	} else if status.State != work.StatusSuccess {
		return fault.Refuse("the head %.7s has no green %s status"+verifyAgain, head, work.StatusContext)
	}
	verdict, err := r.repo.Verdicts.On(ctx, r.pull)
	if err == nil && verdict != work.Green {
		return fault.Refuse("the head %.7s has a green status, but Salvage itself has recorded no green verdict on it"+
			verifyAgain, head)
	}
	return err
}

// verifyResult gives the base branch's commit and, if that is not one that the head includes, the verdict on the two
// merged. The head's own status says nothing of that tree.
func (r request) verifyResult(ctx context.Context, v verify.Request, announce bool) (string, *work.Evidence, error) {
	base, fork, err := r.forkPoint(ctx)
	if err != nil || fork == base {
		return base, nil, err
	}
	tree, err := r.repo.Git.MergeOnto(ctx, fork, r.pull.HeadSHA, base)
	if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
		return "", nil, fault.Refuse("%s has moved, and merging gives %s; to resolve them, %s",
			r.pull.BaseBranch, conflict, r.catchUp())
	} else if err != nil {
		return "", nil, err
	}
	result, err := r.repo.Git.Snapshot(ctx, base, tree, "Merge result\n")
	if err != nil {
		return "", nil, err
	}
	if result.Empty() {
		return "", nil, fault.Refuse("%s already has all of this work; close the pull request", r.pull.BaseBranch)
	}
	if announce {
		r.announce(ctx, render.Code(r.pull.BaseBranch)+" has moved, so the result of merging is verified first", "")
	}
	v.Base, v.Commit, v.Target.Tip = base, result.Commit, base
	v.Task.Policy.BaseCheck, v.Task.Policy.Prove = work.BaseOff, false // only the verdict matters here
	evidence, err := r.repo.Verify(ctx, v)
	return base, &evidence, err
}

// land merges the head onto a base, or queues it. A draft that cannot be merged is left a draft.
func (r request) land(ctx context.Context, how plan.Merging, task work.Task, base string) (string, error) {
	// GitHub's own guard covers only the head, so look at the base as late as possible.
	now, err := r.GitHub.Pull(ctx, r.pull.Number)
	if err != nil {
		return "", err
	}
	ref := "refs/heads/" + r.pull.BaseBranch
	switch tips, err := r.repo.Git.RemoteRefs(ctx, ref); {
	case err != nil:
		return "", err
	case now.HeadSHA != r.pull.HeadSHA:
		return "", api.ErrHeadMoved
	case now.BaseBranch != r.pull.BaseBranch:
		return "", fault.Refuse("the pull request now targets %s; merge again if that is intended", now.BaseBranch)
	case tips[ref] != base:
		return "", api.ErrBaseMoved
	}
	// From here a cancel must not leave the pull request ready but unmerged.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	if now.Draft {
		if err := r.GitHub.MarkReady(ctx, now.NodeID); err != nil {
			return "", err
		}
	}
	merged := ""
	if how.Queue {
		err = r.GitHub.Enqueue(ctx, now.NodeID, r.pull.HeadSHA)
	} else {
		merged, err = r.mergeBy(ctx, how.Methods, now, task)
	}
	if err != nil && now.Draft {
		if undo := r.GitHub.ConvertToDraft(ctx, now.NodeID); undo != nil {
			return "", fmt.Errorf("nothing was merged (%s), and the pull request is left ready for review: %w",
				fault.Explain(err), undo)
		}
	}
	return merged, err
}

// mergeBy tries each method until one is allowed, since GitHub does not tell every token which are.
func (r request) mergeBy(
	ctx context.Context, methods []work.MergeMethod, pull work.Pull, task work.Task,
) (merged string, err error) {
	message := ""
	if r.isDraft() {
		message = "Salvage-Task: " + work.Slug(task.Name)
	}
	if r.isDraft() && r.repo.Options.Signoff {
		if author, _ := r.Rules.Author(ctx); author.Name != "" { // it has its own answer for a failure
			message += "\n" + author.Signoff()
		}
	}
	for _, method := range methods {
		merged, err = r.GitHub.Merge(ctx, pull.Number, method, r.pull.HeadSHA, render.MergeTitle(pull), message)
		if !errors.Is(err, api.ErrMethodOff) {
			break
		}
	}
	return merged, err
}

func (r request) mergedText(merged string, verifiedAgain bool) string {
	text := fmt.Sprintf("**Merged** the verified commit %s into %s as %s.",
		render.Code(r.pull.HeadSHA[:7]), render.Code(r.pull.BaseBranch), merged)
	if verifiedAgain {
		text += " The base had moved, and the gates passed on the result too."
	}
	if r.repo.Options.AppID == "" {
		text += "\n\nA merge made with the job's token starts no workflows, so CI and deployments will not run for " +
			"it. With `app_id` and `app_private_key`, they do."
	}
	return text
}
