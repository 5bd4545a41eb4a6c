package bot

import (
	"context"
	"fmt"
	"strings"

	"salvage/internal/backlog/plan"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// run has the agent work on the issue or pull request. `continue` also starts it from the preserved work.
func (r request) run(ctx context.Context) (answer, error) {
	if _, err := r.admit(ctx); err != nil {
		return answer{}, err
	}
	a, err := r.taskRequest(ctx)
	if err != nil {
		return answer{}, err
	}
	r.announce(ctx, "The agent is working", " Cancelling the run keeps what it has done.")
	report, err := r.repo.Run(ctx, a)
	if err != nil {
		return answer{}, err
	}
	here := report.Task.Issue == r.issue.Number || report.Task.Issue == 0
	return answer{text: render.Reply(report, r.Links, here)}, nil
}

func (r request) taskRequest(ctx context.Context) (plan.Request, error) {
	statuses, err := r.statuses(ctx)
	if err != nil {
		return plan.Request{}, err
	}
	a := plan.Request{FromPreserved: r.name == cmdContinue || r.isDraft(), Notes: r.notes}
	switch ownIssue := len(statuses) > 0 && statuses[0].OwnIssue() == r.issue.Number; {
	case len(statuses) == 0 && a.FromPreserved:
		return a, fault.Refuse("Salvage keeps no work for this; comment `/salvage run` to start")
	case !a.FromPreserved && !ownIssue:
		// A writer asked for this text as the event has it, which vouches for it as a label does.
		a.Task, a.Issue = r.repo.Options.IssueTask(r.issue), r.issue
	default:
		a.Task, err = r.taskOf(ctx, statuses[0].History)
	}
	if err != nil {
		return a, err
	}
	notes := []string{a.Notes}
	if a.FromPreserved {
		// With preserved work, its own verdict comes along anyway.
		if _, unfinished := statuses[0].Unfinished(); !unfinished && statuses[0].Last().Reason != "" {
			notes = append([]string{render.LastVerdict(statuses[0].Last())}, notes...)
		}
	}
	if pull := r.reviewed(statuses); pull != 0 {
		reviews, err := r.reviews(ctx, pull)
		if err != nil {
			return a, err
		}
		notes = append(notes, reviews...)
	}
	a.Notes = strings.TrimSpace(strings.Join(notes, "\n\n"))
	return a, nil
}

// reviewed is the pull request whose review comments the agent should read, or 0.
func (r request) reviewed(statuses []plan.Status) int {
	if !r.isDraft() && r.name == cmdContinue {
		if draft := statuses[0].Draft(); draft.Open {
			return draft.Number
		}
	}
	return r.pull.Number
}

// reviews gives the review comments of people with write permission. Anybody else's could steer the agent.
func (r request) reviews(ctx context.Context, pull int) ([]string, error) {
	comments, err := r.GitHub.ReviewComments(ctx, pull)
	if err != nil {
		return nil, err
	}
	const newest, longest = 100, 4000
	var notes []string
	for _, comment := range comments {
		if comment.Bot {
			continue
		}
		if allowed, err := r.GitHub.CanWrite(ctx, comment.Author); err != nil {
			r.Console.Warn("Leaving out a review comment by %s: %v", comment.Author, err)
		} else if allowed {
			notes = append(notes, fmt.Sprintf("A review comment%s:\n%s", lineOf(comment), logs.Cut(comment.Body, longest)))
		}
	}
	return notes[max(0, len(notes)-newest):], nil
}

func lineOf(comment work.Comment) string {
	switch {
	case comment.Path == "":
		return ""
	case comment.Line == 0:
		return " on " + comment.Path
	}
	return fmt.Sprintf(" on %s:%d", comment.Path, comment.Line)
}
