package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/backlog/history"
	"salvage/internal/work"
)

// tended is a task with an open draft, on which a test has people speak and sweeps run.
type tended struct {
	Status
	task   work.Task
	lastID int64
}

func newTended() *tended {
	d := &tended{Status: status(open, drafted), task: task("t")}
	d.BranchHead = d.Last().Commit
	return d
}

func (d *tended) say(c work.Comment) *tended {
	d.lastID++
	if c.ID == 0 {
		c.ID = d.lastID
	}
	c.Issue, c.Body, c.Created = 7, fmt.Sprint(c.Source, c.ID), time.Unix(100, 0)
	d.Comments = append(d.Comments, c)
	return d
}

func (d *tended) check(c work.Check) *tended {
	d.Checks = append(d.Checks, c)
	return d
}

func (d *tended) push(head string) *tended {
	d.BranchHead, d.Checks = head, nil
	return d
}

// run records a round that ends with some facts. A delivered one moves the head.
func (d *tended) run(r Request, facts work.Facts) *tended {
	r.Task = d.task
	told := Brief(r, d.Status)
	facts.Round, facts.LastCommentID = told.Round, told.LastCommentID
	run := record{Run: fmt.Sprint(len(d.Records) + 1), Hash: d.task.Hash, Base: d.BranchHead, Facts: facts}
	if facts.Outcome.Delivered() {
		run.Pull, run.Commit = 7, "commit"+run.Run
		d.push(run.Commit)
	}
	d.Records = append(d.Records, run)
	return d
}

var (
	bySweep   = Request{Swept: true, Intent: FromKept}
	onCommand = Request{Intent: Continue}

	mended    = work.Facts{Outcome: work.Completed}
	declined  = work.Facts{Outcome: work.Unchanged}
	stayedRed = work.Facts{Outcome: work.Incomplete}
	cancelled = work.Facts{Outcome: work.Incomplete, Ending: work.Cancelled, Lost: true}
	outage    = work.Facts{Outcome: work.Incomplete, ProviderFailed: true}
	asked     = work.Facts{Outcome: work.Incomplete, Question: "Which?", ClosingMessage: "A or B."}

	failure = work.Check{Name: "test", State: work.CheckFailed}
	comment = work.Comment{Source: work.FromComment}
	onLine  = work.Comment{Source: work.FromLine}
	byBot   = work.Comment{Source: work.FromLine, Bot: true}
)

func TestTend(t *testing.T) {
	due, idle := Skip{}, Skip{Reason: DraftOpen, Draft: 7}
	ended := func(why RoundsEnd) Skip { return Skip{Reason: DraftOpen, Draft: 7, RoundsEnd: why} }
	d := newTended
	usedUp := func() *tended {
		return d().check(failure).run(bySweep, mended).check(failure).run(bySweep, mended).check(failure)
	}
	reworded := func() *tended { r := d(); r.task.Hash = "later"; return r }
	lostThrice := d().say(onLine).run(bySweep, cancelled).run(bySweep, cancelled).run(bySweep, cancelled)
	laterID, lint := work.Comment{Source: work.FromLine, ID: 9}, work.Check{Name: "lint", State: work.CheckFailed}
	awaitsAnswer := Skip{Reason: DraftOpen, Draft: 7, AnswerOn: 7}
	done := d().say(comment)
	done.task.Status = "done"
	for name, c := range map[string]struct {
		draft *tended
		want  Skip
	}{
		"no feedback":              {d(), idle},
		"a failed check":           {d().check(failure), due},
		"that the base fails too":  {d().check(work.Check{State: work.CheckFailed, FailsOnBase: true}), idle},
		"a check that has no word": {d().check(work.Check{State: work.CheckHeld}), idle},
		"or was cancelled":         {d().check(work.Check{State: work.CheckCancelled}), idle},
		"a comment":                {d().say(comment), due},
		"an approval":              {d().say(work.Comment{Source: work.FromReview, Approves: true}), idle},
		"a command":                {d().say(work.Comment{Source: work.FromComment, ForCommand: true}), idle},
		"a changed text":           {reworded(), due},
		"a task that is done":      {done, idle},

		"a comment that was declined":    {d().say(onLine).run(bySweep, declined), idle},
		"or whose work stayed red":       {d().say(onLine).run(bySweep, stayedRed), idle},
		"or whose round was cancelled":   {d().say(onLine).run(bySweep, cancelled), due},
		"again and again":                {lostThrice, ended(RoundsUsed)},
		"outages spend nothing":          {d().check(failure).run(bySweep, outage).run(bySweep, outage), due},
		"a text that had its round":      {reworded().run(bySweep, declined), idle},
		"a review begun before another":  {d().say(laterID).run(bySweep, declined).say(onLine), due},
		"a check that had its round":     {d().check(failure).run(bySweep, declined), ended(CheckStillFails)},
		"another check on that head":     {d().check(failure).run(bySweep, declined).check(lint), due},
		"the same check on the next":     {d().check(failure).run(bySweep, mended).check(failure), due},
		"until max_runs":                 {usedUp(), ended(RoundsUsed)},
		"which a bot does not lift":      {usedUp().say(byBot), ended(RoundsUsed)},
		"but a person does":              {usedUp().say(comment), due},
		"and the count begins again":     {usedUp().say(comment).run(bySweep, mended).check(failure), due},
		"as after a command":             {usedUp().run(onCommand, mended).check(failure), due},
		"a person has pushed":            {d().push("theirs").say(comment), ended(PersonPushed)},
		"also before a command's commit": {d().push("theirs").run(onCommand, mended).check(failure), ended(PersonPushed)},
		"an answer whose round was lost": {d().say(comment).run(bySweep, asked).say(comment).run(bySweep, cancelled), due},
		"a question comes before checks": {d().say(comment).run(bySweep, asked).check(failure), awaitsAnswer},
	} {
		if diff := cmp.Diff(c.want, Tend(c.draft.task, c.draft.Status)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestARoundThatChangedNothingDoesNotHideThatItsDraftWasMerged(t *testing.T) {
	d := newTended().say(comment).run(bySweep, declined)
	d.Pulls = merged
	if got := NotDue(d.task, d.Status); got.Reason != DraftMerged || got.Draft != 7 {
		t.Errorf("got %+v", got)
	}
}

func TestDraftsAreTendedBeforeNewTasksAndStillUpdated(t *testing.T) {
	d := newTended().say(comment).run(bySweep, mended).say(comment).run(bySweep, mended)
	d.NeedsUpdate = true
	urgent := task("urgent")
	urgent.Priority = 9
	board := NewBoard([]work.Task{urgent, d.task}, map[string]Status{"t": d.Status})
	request := Request{Task: d.task, Swept: true, Intent: FromKept}
	if first := board.Sequence([]Request{{Task: urgent, Swept: true}, request})[0]; first.Task.Name != "t" {
		t.Errorf("%s comes first", first.Task.Name)
	}
	if got := board.Place(request).Intent; got != Continue {
		t.Errorf("a round on a draft that conflicts has the intent %d", got)
	}
	request.Skip = Tend(d.task, d.Status)
	if got := board.Place(request).Intent; got != Update {
		t.Errorf("after its rounds, a draft that conflicts has the intent %d", got)
	}
}

func (b Briefing) brief() string {
	var parts []string
	for _, c := range b.Background {
		parts = append(parts, "("+c.Body+")")
	}
	for _, p := range b.Round.Points {
		for _, earlier := range p.Thread {
			parts = append(parts, earlier.Body+">")
		}
		parts = append(parts, p.Comment.Body+p.Check.Name)
	}
	return strings.TrimSpace(strings.Join(parts, " ") + " " + b.Previous.ClosingMessage + b.Question)
}

func TestBrief(t *testing.T) {
	d := newTended
	notes := func(text string) Request { return Request{Intent: Continue, Notes: text} }
	command := work.Comment{Source: work.FromComment, ForCommand: true}
	inThread := work.Comment{Source: work.FromLine, Thread: 1}
	noDraft := d().say(comment).run(bySweep, stayedRed).say(comment)
	noDraft.Pulls = nil
	amended := d().say(comment).say(comment)
	amended.Comments[0].Issue, amended.Records[0].LastCommentID = 3, new(int64(1))
	followedUp := d().say(inThread).run(bySweep, declined).say(inThread)
	followedUp.Records[1].Round.Points[0].Reply = "No."
	for name, c := range map[string]struct {
		draft   *tended
		request Request
		want    string
	}{
		"words, then checks": {d().check(failure).say(onLine).say(comment), bySweep, "line1 comment2 test"},
		"each only once": {
			d().check(failure).say(onLine).run(bySweep, declined).say(comment), bySweep, "comment2"},
		"a command has a check again": {d().check(failure).run(bySweep, declined), onCommand, "test"},
		"notes come last":             {d().say(onLine), notes("Why?"), "line1 Why?"},
		"and not twice":               {d().say(command).say(onLine), notes("comment1"), "line2 comment1"},
		"what red work was for":       {d().say(onLine).run(bySweep, stayedRed), onCommand, "(line1)"},
		"what amended the task":       {amended, bySweep, "(comment1) comment2"},
		"with no draft, all comments": {noDraft, bySweep, "(comment1) (comment2)"},
		"a thread":                    {followedUp, bySweep, "line1> No.> line2"},
		"the whole of a question":     {d().run(notes("Go on."), asked).say(comment), bySweep, "comment1 A or B.Which?"},
	} {
		c.request.Task = c.draft.task
		if got := Brief(c.request, c.draft.Status).brief(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRecordsOfEarlierReleasesHaveHadWhatWasSaidBeforeThem(t *testing.T) {
	for release, fields := range map[string]string{"first": "", "second": `, "heard": 1, "seconds": 30`} {
		old, err := history.ParseRecord("Salvage record\n\n" + `{"format": 1, "run": "1", "time": "1970-01-01T00:10:00Z", ` +
			`"hash": "now", "outcome": "completed", "commit": "commit1", "pull": 7` + fields + "}")
		// A record may be written again, as when its draft is retargeted.
		again, _ := history.ParseRecord(old.Message())
		d := newTended().say(comment).say(onLine).say(work.Comment{Source: work.FromReview})
		d.Records[0] = again
		if got := Tend(d.task, d.Status); err != nil || got.Reason != DraftOpen {
			t.Errorf("the %s release: %+v, with the error %v", release, got, err)
		}
		d.say(comment).say(onLine)
		d.Comments[3].Created, d.Comments[4].Created = time.Unix(700, 0), time.Unix(700, 0)
		if got := Brief(Request{Task: d.task}, d.Status).brief(); got != "comment4 line5" {
			t.Errorf("the %s release: the agent gets %q", release, got)
		}
	}
}

// Each night people, bots and CI may speak, any read may fail, and a round may end in any way. Then people fall silent,
// while bots and CI go on.
func TestEachPointIsAnsweredOnceAndRoundsEndWhenPeopleStop(t *testing.T) {
	for seed := range uint64(60) {
		random, d := rand.New(rand.NewPCG(seed, 0)), newTended()
		answers := map[string]int{}
		night := func(mayFail bool) (ran bool) {
			if random.IntN(2) == 0 && len(d.Checks) == 0 {
				d.check(failure)
			}
			if random.IntN(3) == 0 {
				d.say(byBot)
			}
			all, endings := d.Comments, []work.Facts{mended, mended, declined, stayedRed}
			defer func() { d.Comments, d.CommentsUnread = all, false }()
			if mayFail {
				unread := []work.Source{work.FromComment, work.FromLine, "", ""}[random.IntN(4)]
				d.Comments = slices.DeleteFunc(slices.Clone(all), func(c work.Comment) bool { return c.Source == unread })
				d.CommentsUnread, endings = unread == work.FromComment, append(endings, cancelled, outage)
			}
			if Tend(d.task, d.Status).Reason != Due {
				return false
			}
			last := d.run(bySweep, endings[random.IntN(len(endings))]).Last()
			if !last.IsRound() {
				t.Fatalf("seed %d: an agent ran with nothing to answer", seed)
			}
			for _, p := range last.Round.Points {
				if last.AnswersRound() && p.Source == work.FromCheck {
					answers[p.Name+last.Round.Head]++
				} else if last.AnswersRound() {
					answers[p.Comment.Body]++
				}
			}
			return true
		}

		for range 10 {
			for range []int{0, 0, 0, 0, 1, 1, 2, 3, 5, work.MaxPoints}[random.IntN(10)] {
				d.say([]work.Comment{comment, onLine, {Source: work.FromReview}}[random.IntN(3)])
			}
			night(true)
		}
		// A person's last word takes up whatever cancelled rounds have left.
		for d.say(comment); d.personSpoke(d.task); {
			night(false)
		}
		rounds := 0
		for range 8 {
			if night(false) {
				rounds++
			}
		}
		if rounds > d.task.Policy.MaxRuns {
			t.Errorf("seed %d: %d rounds after people stopped", seed, rounds)
		}
		for _, c := range d.Comments {
			if !c.Bot && answers[c.Body] == 0 {
				t.Errorf("seed %d: %s was never answered", seed, c.Body)
			}
		}
		for point, times := range answers {
			if times > 1 {
				t.Errorf("seed %d: %s was answered %d times", seed, point, times)
			}
		}
	}
}
