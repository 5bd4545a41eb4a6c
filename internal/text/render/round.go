package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/plan"
	"salvage/internal/task/policy"
	"salvage/internal/task/reportfile"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// RoundMarker is the first line of a round's one comment, by which a second try at publishing finds it.
func RoundMarker(run string) string { return "<!-- salvage:round:" + work.Slug(run) + " -->" }

// PointMarker is the first line of the one reply to a comment on a line.
func PointMarker(comment int64) string { return fmt.Sprintf("<!-- salvage:point:%d -->", comment) }

// withAnswers adds to a report its round with the agent's replies, and its closing message. A later run of the agent
// overrules an earlier one.
func withAnswers(r work.Report, round work.Round, trail []policy.Entry) work.Report {
	r.Round, r.ClosingMessage = round, r.Agent.FinalMessage
	r.Round.Points = slices.Clone(round.Points)
	for _, entry := range trail {
		if entry.Run.Step == work.StepCode || entry.Run.Step == work.StepRepair {
			replies := reportfile.Replies(entry.Run.Output)
			for i, p := range r.Round.Points {
				r.Round.Points[i].Reply = cmp.Or(replies[i+1], p.Reply)
			}
		}
		if r.Question != "" && entry.Run.Question == r.Question {
			r.ClosingMessage = entry.Run.FinalMessage
		}
	}
	return r
}

// fitPoints shortens the texts of a prompt's points. Of a log and a hunk it keeps the end, which is what matters.
func fitPoints(points []work.Point) []work.Point {
	const longestComment, longestOutput = 16_000, 8000
	points = slices.Clone(points)
	for i := range points {
		comment, check := &points[i].Comment, &points[i].Check
		comment.Body, comment.Hunk = clip(clean(comment.Body), longestComment), lastLines(comment.Hunk, 20, 2000)
		check.Output = clip(strings.TrimSpace(check.Output), longestOutput)
		check.Log = lastLines(check.Log, 150, longestOutput)
	}
	return points
}

// Answer is what a run says in a conversation: its verdict or, for a round, its replies and then what came of it.
func Answer(r work.Report, s work.RunLinks) string {
	if !r.AnswersRound() {
		return Verdict(r, s)
	}
	r.Round.Points = first(r.Round.Points, work.MaxPoints).Items // another job may have written the report
	return body("round", newView(r, s))
}

// ThreadReply answers a comment on a line. It claims no change that has not reached the pull request.
func ThreadReply(r work.Report, p work.Point, s work.RunLinks) string {
	return markdown.execute("thread-reply", budgets[0], struct {
		view
		Point work.Point
	}{newView(r, s), p})
}

// RepliesForTerminal lists the agent's replies, or is "".
func RepliesForTerminal(r work.Report) string {
	if !r.Round.HasReplies() {
		return ""
	}
	return terminal.execute("replies.txt", budgets[0], r.Round.Points)
}

// FixPrompt is the task of `/salvage fix`, with or without the pull request's own words.
func FixPrompt(pull work.Pull, quoted bool) string {
	text := fmt.Sprintf("Deal with the feedback on pull request %d, which a person has opened against %s. "+
		"Change only what the feedback calls for.", pull.Number, Code(pull.BaseBranch))
	if quoted {
		text += " Its title and description are:\n\n" + Block(pull.Title+"\n\n"+pull.Body)
	}
	return text
}

// LastWords tells an agent what the run before it said, which people may be answering. It is "" if that said nothing.
func LastWords(previous history.Record) string {
	said := []string{previous.ClosingMessage}
	for _, p := range previous.Round.Points {
		if p.Source != work.FromLine { // such a reply comes with its thread
			said = append(said, p.Reply)
		}
	}
	if text := strings.Join(slices.DeleteFunc(said, blank), "\n\n"); text != "" {
		return "The last run ended with these words, which a comment below may refer to:\n\n" + Block(text)
	}
	return ""
}

// Objections says in a lower-case clause what speaks against a merge.
func Objections(o work.Objections) string {
	states := map[work.CheckState]string{
		work.CheckFailed: "has failed", work.CheckRunning: "is still running", work.CheckCancelled: "was cancelled",
	}
	var checks, clauses []string
	for _, check := range o.Checks {
		checks = append(checks, fmt.Sprintf("the check %q %s", OneLine(check.Name), states[check.State]))
	}
	if len(checks) > 0 {
		clauses = append(clauses, spell.Few(checks))
	}
	for _, reviewer := range o.Reviewers {
		clauses = append(clauses, "changes are requested by "+reviewer)
	}
	if o.Unread != "" {
		clauses = append(clauses, "Salvage "+strings.TrimSuffix(o.Unread, "."))
	}
	return strings.Join(clauses, "; ")
}

// roundsEnded says why sweeps leave a draft's feedback to a person, as a sentence to follow another. It may be "".
func roundsEnded(task work.Task, end plan.RoundsEnd) string {
	if end == plan.RoundsGoOn {
		return ""
	}
	return " It needs somebody: " + Say("rounds-ended", end, task)
}

// feedbackOn says what checks and reviews hold a task's draft back, and whether a sweep takes them up. It may be "".
func feedbackOn(t overview.Task) (text string) {
	if t.Draft != nil && t.Draft.Objections.Any() {
		text = sentence(Objections(t.Draft.Objections))
	}
	if t.Tended {
		text += " The next sweep answers its feedback."
	}
	return strings.TrimSpace(text + roundsEnded(t.Task, t.Skip.RoundsEnd))
}

// Feedback is feedbackOn for the digest.
func (e entry) Feedback() string { return feedbackOn(e.Task) }
