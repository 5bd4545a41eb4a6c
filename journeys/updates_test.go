package journeys

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	addsALine     = "RUN echo $SALVAGE_TASK >> a"
	keepsBothSide = `sed -i '/^<<<<<<<\|^=======\|^>>>>>>>/d' a`
)

// rivals has two drafts that each add a last line to one file, and merges the first.
func rivals(t *testing.T, inputs stage.Inputs) sweeper {
	s := newSweeper(t, map[string]string{"one": addsALine, "two": addsALine}, inputs)
	s.night("one", "two")
	s.Merge(s.newest("one").Number)
	return s
}

func TestUpdateMakesAConflictingDraftMergeable(t *testing.T) {
	slow.Test(t)
	s, prompt := rivals(t, nil), filepath.Join(repo.Shared(t), "prompt")
	wantText(t, s.command("two", "/salvage merge", work.ExitRefused), "conflicts in a", "/salvage update")
	before := s.newest("two").HeadSHA

	// No gate reads the file, so only Salvage can see the markers.
	s.inputs["command"] = "true"
	const marked = "conflict markers are left in a"
	wantText(t, s.command("two", "/salvage update", work.ExitIncomplete), "**Not updated.**", marked)
	wantText(t, s.command("two", "/salvage continue", work.ExitIncomplete), marked)
	if s.newest("two").HeadSHA != before {
		t.Fatal("the markers were published")
	}

	s.inputs["command"] = "cat > " + prompt + "; " + keepsBothSide
	wantText(t, s.command("two", "/salvage update Keep both.", work.ExitOK), "**Updated.**", "review that commit")
	told, _ := os.ReadFile(prompt)
	wantText(t, string(told), "Resolve the conflicts in these files:\n\n```", "\na\n", "Keep both.")
	if parents := s.Git("log", "-1", "--format=%P", "salvage/two"); parents != before+" "+s.Tip("main") {
		t.Errorf("the draft's parents are %s", parents)
	}
	s.wantDraft("two", "main", "a")
	wantText(t, s.command("two", "/salvage update", work.ExitOK), "already has all of main")
	s.command("two", "/salvage merge", work.ExitOK)
	s.wantFile("main", "a", "old\ntwo\none\n")
	wantText(t, taskNamed(t, s.night().Result(), "two").Reason, "was merged")
}

func TestACleanUpdateRunsTheAgentOnlyForRedAndCompletesNothing(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, fix+"; exit 1", nil)
	d.inputs["verify"], d.inputs["clean_verify"] = gate+" && { test ! -e wanted || test -e given; }", "false"
	draft := d.drafted().Number

	d.Commit(hub.DefaultBranch, hub.Files{"other": "1\n"})
	delete(d.inputs, "command")
	wantText(t, d.say(draft, "/salvage update", work.ExitOK), "No agent was needed")
	wantText(t, d.onlyDraft().Body, "Salvaged")
	wantNoText(t, d.onlyDraft().Body, "Closes #")

	d.Commit(hub.DefaultBranch, hub.Files{"wanted": "1\n"})
	d.inputs["command"] = `test "$SALVAGE_STEP" = repair && touch given`
	wantText(t, d.say(draft, "/salvage update", work.ExitOK), "review that commit")
	if changed := d.Git("diff", "--name-only", "main", d.onlyDraft().Head); changed != "a\ngiven" {
		t.Errorf("the draft changes %q", changed)
	}
}

func TestASweepUpdatesItsConflictingDraftsWithinMaxRuns(t *testing.T) {
	slow.Test(t)
	s := rivals(t, nil)
	s.inputs["update_drafts"] = "false"
	s.night()
	delete(s.inputs, "update_drafts")
	s.inputs["command"] = "echo $SALVAGE_TASK >> " + s.ranFile
	wantFacts(t, taskNamed(t, s.night("two").Result(), "two"), work.Finished, work.Void, work.Incomplete)
	wantText(t, taskNamed(t, s.night().Result(), "two").Reason, "max_runs", "/salvage update")

	s.inputs["max_runs"], s.inputs["command"] = "9", s.inputs["command"]+"; "+keepsBothSide
	wantFacts(t, taskNamed(t, s.night("two").Result(), "two"), work.Finished, work.Green, work.Completed)
	// A base that has merely moved is no reason.
	s.Commit(hub.DefaultBranch, hub.Files{"other": "1\n"})
	wantText(t, taskNamed(t, s.night().Result(), "two").Reason, "is open")
}

func TestAnIssueThatAnotherPullRequestClosesIsSkipped(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, nil, stage.Inputs{"tasks": "", "issue_label": "agent"})
	for range 2 {
		s.AddIssue(hub.Issue{Title: "Do it", Body: goesGreen, Labels: []string{"agent"}})
	}
	theirs := s.AddPull(hub.Pull{Head: "patch", Fork: true, Author: "stranger", Body: "Fixes #1, and is like #2"}, nil)
	wantText(t, taskNamed(t, s.night("issue-2").Result(), "issue-1").Reason,
		fmt.Sprintf("pull request %d by stranger, from a fork,", theirs))
	s.Close(theirs)
	s.night("issue-1")
}
