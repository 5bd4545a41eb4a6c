package plan

import (
	"slices"
	"strings"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// attended lists the runs whose agents count as having had what they were given.
func (s Status) attended() []history.Record {
	return slices.DeleteFunc(slices.Clone(s.Records), func(r history.Record) bool {
		// A round counts even if its runner was lost, or rounds that lose theirs would never end.
		saysNothing := r.ProviderFailed || r.ByHand || r.Rechecked || r.SaysNothing() && !r.IsRound()
		return saysNothing && !s.drafted(r)
	})
}

// answering lists those of them that have also answered it.
func (s Status) answering() []history.Record {
	return slices.DeleteFunc(s.attended(), func(r history.Record) bool { return r.IsRound() && !r.AnswersRound() })
}

// newTo lists the feedback that none of some runs has had: what was said, oldest first, then the failed checks, and
// then a changed text.
func (s Status) newTo(runs []history.Record, task work.Task) (points []work.Point) {
	for _, c := range s.Comments {
		had := slices.ContainsFunc(runs, func(r history.Record) bool { return r.Had(c) })
		if !had && c.Body != "" && !s.isOfOtherPull(c) {
			points = append(points, work.Point{Source: c.Source, ID: c.ID, Name: c.Author, Comment: c})
		}
	}
	for _, p := range s.failedChecks() {
		if !slices.ContainsFunc(runs, func(r history.Record) bool { return r.HadCheck(s.BranchHead, p.Name) }) {
			points = append(points, p)
		}
	}
	if last := lastWithAgent(runs); last.Hash != "" && !task.HasHash(last.Hash) && s.InReview() {
		points = append(points, work.Point{Source: work.FromTask})
	}
	return points
}

// isOfOtherPull reports whether a comment reviews the pull request that the task is on, and not the task's draft.
func (s Status) isOfOtherPull(c work.Comment) bool {
	return c.Source != work.FromComment && c.Issue != s.Draft().Number
}

// failedChecks lists those that the draft is to blame for.
func (s Status) failedChecks() (points []work.Point) {
	for _, check := range s.Checks {
		if check.State == work.CheckFailed && !check.FailsOnBase {
			points = append(points, work.Point{Source: work.FromCheck, Name: check.Name, Check: check})
		}
	}
	return points
}

// lastWithAgent returns the newest of some runs that was no update, or the zero Record. An update is given no feedback.
func lastWithAgent(runs []history.Record) history.Record {
	for _, r := range slices.Backward(runs) {
		if !r.Updated {
			return r
		}
	}
	return history.Record{}
}

// callsForAgent reports whether a point is reason enough for a run. The bot carries out a command, and an approval asks
// for nothing, so their words only come along with others.
func callsForAgent(p work.Point) bool { return !p.Comment.ForCommand && !p.Comment.Approves }

// hasOpenPoints reports whether any feedback that calls for an agent is still unanswered.
func (s Status) hasOpenPoints(task work.Task) bool {
	return slices.ContainsFunc(s.newTo(s.answering(), task), callsForAgent)
}

// personSpoke reports whether a writer has said something, or changed the task, that no agent has had.
func (s Status) personSpoke(task work.Task) bool {
	return slices.ContainsFunc(s.newTo(s.attended(), task), func(p work.Point) bool {
		return callsForAgent(p) && p.Source != work.FromCheck && !p.Comment.Bot
	})
}

// Briefing is what an agent is told of a task's feedback.
type Briefing struct {
	// Round has the points to answer. There are none without an open draft.
	Round work.Round
	// Background are the comments that bear on the work and need no answer.
	Background []work.Comment
	// ForJudge is all that writers have said. A change that one of them asked for in any round is part of the task.
	ForJudge []work.Comment
	// Notes are the request's, unless they have become a point.
	Notes string
	// Previous is the run whose last words people are answering, or the zero Record. Question is the one that is open.
	Previous history.Record
	Question string
	// LastCommentID is nil unless the agent has now had every comment.
	LastCommentID *int64
}

// Brief chooses what a run's agent is told. A task with no open draft gets all comments, since they amend its text. An
// open draft holds what earlier runs made of them, so there each point is given once.
func Brief(r Request, s Status) Briefing {
	b := Briefing{Background: s.background(), Notes: r.Notes}
	b.ForJudge = slices.DeleteFunc(slices.Clone(s.Comments), func(c work.Comment) bool { return c.Bot || c.Body == "" })
	open := s.newTo(s.answering(), r.Task)
	inConversation := func(p work.Point) bool { return p.Source == work.FromComment || p.Source == work.FromReview }
	if r.Notes != "" || slices.ContainsFunc(open, inConversation) {
		b.Previous = lastWithAgent(s.answering())
	}
	if asking := s.lastToAsk(); asking.Question != "" && (r.Intent.UsesKeptWork() || len(s.Comments) > 0) {
		b.Previous, b.Question = asking, asking.Question
	}
	deferred := false
	if s.InReview() {
		b.Round, deferred = s.round(r, open)
		b.Notes = ""
	}
	if !s.CommentsUnread && !deferred {
		b.LastCommentID = new(int64)
		for _, c := range s.Comments {
			if c.Source == work.FromComment {
				*b.LastCommentID = max(*b.LastCommentID, c.ID)
			}
		}
	}
	return b
}

// background returns all comments until the task has a draft. From then on it returns those that led up to the draft,
// those that a round on this head could not get into it, and the reviews of the pull request that the task is on.
func (s Status) background() []work.Comment {
	drafts, answering := s.DraftRuns(), s.answering()
	return slices.DeleteFunc(slices.Clone(s.Comments), func(c work.Comment) bool {
		ledUpToDraft := len(drafts) > 0 && c.Issue != s.Draft().Number && drafts[0].Had(c)
		triedInVain := slices.ContainsFunc(answering, func(r history.Record) bool {
			_, wasPoint := r.PointOf(c)
			return wasPoint && r.Round.Head == s.BranchHead && r.Outcome == work.Incomplete
		})
		bears := !s.InReview() || ledUpToDraft || triedInVain || s.isOfOtherPull(c)
		return !bears || c.Body == ""
	})
}

// roundRoom bounds the bytes of a round's comments. One that is longer by itself still gets a round.
const roundRoom = 64_000

// round makes a round of the open points, and reports whether some of them have to wait for the next.
func (s Status) round(r Request, open []work.Point) (round work.Round, deferred bool) {
	commanded := r.Intent.CatchesUp() && !r.Swept
	round = work.Round{Head: s.BranchHead}
	var notes []work.Point
	if r.Notes != "" {
		notes = []work.Point{{Source: work.FromComment, Comment: work.Comment{Body: r.Notes}}}
	}
	if commanded { // a person who asks for another try means the checks that have had their round too
		isCheck := func(p work.Point) bool { return p.Source == work.FromCheck }
		open = append(slices.DeleteFunc(open, isCheck), s.failedChecks()...)
	}
	size := 0
	for _, p := range open {
		switch {
		case p.Comment.ForCommand && p.Comment.Body == r.Notes:
			notes = []work.Point{p}
		case p.Source == work.FromTask && r.Intent == Fresh: // a prompt may say something else each time
		case size > roundRoom || len(round.Points) == work.MaxPoints-1:
			deferred = true
		default:
			round.Points, size = append(round.Points, p), size+len(p.Comment.Body)
		}
	}
	round.Points = append(round.Points, notes...)
	for i, p := range round.Points {
		round.Points[i].Thread = s.threadBefore(p.Comment)
		round.Points[i].Excerpt = excerpt(p.Comment.Body)
	}
	round.Unprompted = len(round.Points) > 0 && !commanded && !s.personSpoke(r.Task)
	return round, deferred
}

// threadBefore returns the comments of a thread that have been answered before one, each followed by its reply.
func (s Status) threadBefore(c work.Comment) (thread []work.Comment) {
	for _, earlier := range s.Comments {
		if c.Thread == 0 || earlier.Thread != c.Thread || earlier.ID >= c.ID {
			continue
		}
		thread = append(thread, earlier)
		for _, r := range s.answering() {
			if p, _ := r.PointOf(earlier); p.Reply != "" {
				thread = append(thread, work.Comment{Body: p.Reply})
			}
		}
	}
	return thread
}

// excerpt returns the first words of a comment. It cuts between words, so that a secret stays whole for its mask.
func excerpt(body string) string {
	const most = 12
	words := strings.Fields(body)
	if len(words) > most {
		words = append(words[:most], "…")
	}
	return strings.Join(words, " ")
}
