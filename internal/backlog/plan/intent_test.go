package plan

import (
	"testing"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

func TestChooseIntent(t *testing.T) {
	heard := work.Facts{Outcome: work.Completed, LastCommentID: new(int64(10))}
	done := record{Pull: 7, Branch: "salvage/t", Facts: heard}
	salvaged := record{Pull: 7, Branch: "salvage/t", Facts: work.Facts{Outcome: work.Salvaged}}
	// news is what has happened since the task's last run.
	type news struct {
		work.Feedback
		targetMoved bool
	}
	moved := func(ids ...int64) (n news) {
		for _, id := range ids {
			n.Comments = append(n.Comments, work.Comment{Source: work.FromComment, ID: id, Body: "Hm."})
		}
		return news{n.Feedback, true}
	}
	unread, failed := moved(), moved()
	unread.CommentsUnread, failed.Checks = true, []work.Check{failure}
	kept := status(nil, record{Facts: heard})
	either := Request{Task: task("t"), Intent: ContinueOrUpdate}
	withNotes, reworded := either, either
	withNotes.Notes, reworded.Task.Hash = "Add b.", "later"
	recheck := func(only bool) Request {
		return Request{Task: task("t"), Intent: Recheck, Recheck: &policy.Recheck{Only: only}}
	}
	for name, c := range map[string]struct {
		request Request
		status  Status
		news    news
		want    Intent
	}{
		"only the target moved":       {either, status(open, done), moved(10), Update},
		"nothing happened":            {either, status(open, done), news{}, Continue},
		"a writer spoke too":          {either, status(open, done), moved(11), Continue},
		"or may have":                 {either, status(open, done), unread, Continue},
		"a check has failed":          {either, status(open, done), failed, Continue},
		"there are notes":             {withNotes, status(open, done), moved(), Continue},
		"the task's text changed":     {reworded, status(open, done), moved(), Continue},
		"the draft is not finished":   {either, status(open, salvaged), moved(), Continue},
		"later work is kept":          {either, status(open, done, red), moved(), Continue},
		"a recheck":                   {recheck(false), status(nil, red), news{}, Recheck},
		"which a comment turns down":  {recheck(false), kept, moved(11), FromKept},
		"unless its runs are used up": {recheck(true), kept, moved(11), Recheck},
		"an update stays one":         {Request{Intent: Update, Notes: "Keep both."}, status(open, done), moved(), Update},
	} {
		c.status.Feedback = c.news.Feedback
		if got := ChooseIntent(c.request, c.status, c.news.targetMoved); got != c.want {
			t.Errorf("%s: intent %d, want %d", name, got, c.want)
		}
	}
}
