package journeys

import (
	"net/http"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const repliesToTwo = `date +%N > b; echo '{"replies": [{"point": 1, "text": "One."}, {"point": 2, "text": "Two."}]}' ` +
	`> "$SALVAGE_REPORT_FILE"`

func TestARoundThatIsKilledWhileItRepliesPostsNothingTwice(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, c := range map[string]struct {
		at       string
		postStep bool
	}{
		"after a reply":     {"/replies", true},
		"after its comment": {"/issues/*/comments", true},
		"with no post step": {"/replies", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSweeper(t, map[string]string{"fix": "RUN " + repliesToTwo}, nil)
			s.night("fix")
			draft := s.draftOf("fix").Number
			first := s.AddComment(hub.Comment{Number: draft, Path: "b", Line: 1, Body: "This."})
			second := s.AddComment(hub.Comment{Number: draft, Path: "b", Line: 1, Body: "That."})

			reached := make(chan struct{})
			s.Once(hub.On(http.MethodPost, c.at), hub.Fault{After: true, Hang: true, Do: func() { close(reached) }})
			step := stage.StartStep(t, s.nightly(), s.inputs)
			<-reached
			step.Signal(syscall.SIGKILL)
			if step.Wait(); c.postStep {
				wantCode(t, step.Post(), work.ExitOK)
			} else {
				s.night("fix")
			}
			s.night()
			for _, posted := range [][]hub.Comment{s.Replies(first), s.Replies(second), s.Comments(draft)} {
				if len(posted) != 1 {
					t.Errorf("want one answer, got %+v", posted)
				}
			}
		})
	}
}

func TestTheBotHearsAReviewAndAnswersItsComments(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"fix": "RUN " + repliesToTwo}, nil)
	s.night("fix")
	draft := s.draftOf("fix")
	thread := s.AddComment(hub.Comment{Number: draft.Number, Path: "b", Line: 1, Body: "This."})
	review := func(state, body string) *stage.Step {
		id := s.AddComment(hub.Comment{Number: draft.Number, Review: state, Body: body})
		return stage.RunStep(t, s.NewJob(s.CommentEvent("", id), hub.CheckoutV6), s.inputs)
	}
	wantText(t, review("COMMENTED", "").Log(), "Nothing to do")
	wantCode(t, review("CHANGES_REQUESTED", "And that.\n/salvage continue").Process, work.ExitOK)
	wantText(t, s.Replies(thread)[0].Body, "One.")
	wantText(t, s.Comments(draft.Number)[0].Body, "And that.", "Two.")
	s.night()
	wantCode(t, review("APPROVED", "/salvage merge").Process, work.ExitOK)
	if !s.Pull(draft.Number).Merged {
		t.Error("the draft is not merged")
	}
}

func TestDraftsOfEarlierReleasesAreTendedWithoutTheirHistory(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for release, c := range map[string]struct {
		open func(*testing.T) sweeper
		task string
	}{
		"first": {func(t *testing.T) sweeper {
			return sweeper{world: storedWorld(t), inputs: stage.Inputs{"tasks": "*/completed.md", "verify": storedGate}}
		}, "completed"},
		"second": {func(t *testing.T) sweeper {
			s := secondSweeper(t, "")
			s.inputs["tasks"] = "tasks/continued.md"
			return s
		}, "continued"},
	} {
		t.Run(release, func(t *testing.T) {
			s, dir := c.open(t), repo.Shared(t)
			s.inputs["command"] = "cat > " + filepath.Join(dir, "prompt")
			draft, longAgo := s.newest(c.task).Number, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
			s.AddComment(hub.Comment{Number: draft, Review: "COMMENTED", Body: "An old review.", CreatedAt: longAgo})
			s.AddComment(hub.Comment{Number: draft, Path: "a", Body: "An old remark.", CreatedAt: longAgo})
			if task := s.run(s.inputs, laterRun).Task(); task.Outcome != work.Skipped {
				t.Fatalf("with nothing new: %s", task.Reason)
			}
			// The stored runs took place on a clock that may be ahead of this one.
			s.AddComment(hub.Comment{Number: draft, Path: "a", Body: "A new remark.", CreatedAt: longAgo.AddDate(80, 0, 0)})
			wantCode(t, s.run(s.inputs, laterRun).Process, work.ExitOK)
			wantText(t, textIn(dir, "prompt"), "A new remark.")
			wantNoText(t, textIn(dir, "prompt"), "An old")
		})
	}
}
