//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"salvage/internal/config"
	"salvage/internal/testkit/hub"
)

// tends is an agent that does the task and, once its prompt has both a check's log and a comment, mends both.
var tends = writes(fixed) + `
if grep -q 'NOTICE is missing' "$SALVAGE_PROMPT_FILE" && grep -q 'Add a changelog' "$SALVAGE_PROMPT_FILE"; then
  touch NOTICE CHANGES
  echo '{"replies": [{"point": 1, "text": "Added CHANGES."}, {"point": 2, "text": "Added NOTICE."}]}' \
    > "$SALVAGE_REPORT_FILE"
fi
`

func TestInTwoJobsADraftAnswersACheckAndAReviewAndIsMerged(t *testing.T) {
	t.Parallel()
	dir := afterInit(t, project(nil))
	sweep, bot := read(t, dir, nightly), read(t, dir, ".github/workflows/salvage-bot.yml")
	bot = strings.Replace(bot, "queue: max", "", 1) // act does not know the key
	a := newActOn(t, project(hub.Files{
		fixTask: prompt, "agent.sh": tends,
		config.DefaultFile: "tasks: " + fixTask + "\ncommand: sh agent.sh\nverify: npm test\nbase_check: off\nprove: false\n",
	}))
	h := a.hub
	a.start(sweep, h.ScheduleEvent()).exits(0)
	draft := wantDraft(t, h, "fix")

	h.AddCheckRun(hub.Check{SHA: draft.HeadSHA, Name: "licence", Conclusion: "failure", Log: "NOTICE is missing\n"})
	thread := h.AddComment(hub.Comment{Number: draft.Number, Path: "slugify.js", Line: 1, Body: "Add a changelog."})
	a.start(sweep, h.ScheduleEvent()).exits(0)
	replies, comments := h.Replies(thread), h.Comments(draft.Number)
	if len(replies) != 1 || len(comments) != 1 {
		t.Fatalf("the replies are %+v, and the comments %+v", replies, comments)
	}
	wantText(t, replies[0].Body, "Added CHANGES.")
	wantText(t, comments[0].Body, "licence", "Added NOTICE.", "**Completed.**")

	h.AddCheck(h.Pull(draft.Number).HeadSHA, "licence", "success")
	review := h.AddComment(hub.Comment{Number: draft.Number, Review: "APPROVED", Body: "Looks fine now.\n/salvage merge"})
	a.start(bot, h.CommentEvent("submitted", review)).exits(0)
	if files := h.Git("ls-tree", "--name-only", hub.DefaultBranch); !strings.Contains(files, "CHANGES\nNOTICE") {
		t.Errorf("the default branch has:\n%s", files)
	}
	wantOnlyReads(t, h)
	conforms(t, h)
}
