package journeys

import (
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestAStatusThatAnotherWorkflowSetMergesNothing(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, fix, nil)
	draft := d.drafted()
	forge := func(files hub.Files) {
		d.AddStatus(hub.Status{SHA: d.Commit(draft.Head, files), Context: work.StatusContext, State: work.StatusSuccess})
	}
	forge(hub.Files{"a": "broken\n"})
	wantText(t, d.say(draft.Number, "/salvage merge", work.ExitRefused), "recorded no green verdict")
	forge(hub.Files{"a": "ok\n", "b": "a person's\n"})
	d.say(draft.Number, "/salvage verify", work.ExitOK)
	wantText(t, d.say(draft.Number, "/salvage merge", work.ExitOK), "**Merged**")
}

func TestADraftIsMergedByAMethodThatIsAllowed(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, quiet := range map[string]bool{"told": false, "not told": true} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, fix, nil)
			d.TurnOffMethods(quiet, "squash", "rebase")
			d.inputs["signoff"] = "true"
			draft := d.drafted()
			d.say(draft.Number, "/salvage merge", work.ExitOK)
			wantText(t, d.Git("log", "-1", "--format=%P%n%B", "main"), " "+draft.HeadSHA, "Signed-off-by: "+hub.Bot)
		})
	}
}

func TestRequiredChecksComeBeforeTheQueue(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, fix, nil)
	d.AddRuleset(hub.Ruleset{Branches: "main", Rules: map[string]map[string]any{
		"merge_queue": nil, "required_status_checks": {"required_status_checks": []map[string]string{{"context": "ci"}}},
	}})
	draft := d.drafted()
	wantText(t, d.say(draft.Number, "/salvage merge", work.ExitRefused), "has a merge queue")
	d.inputs["app_id"], d.inputs["app_private_key"] = hub.AppID, hub.AppKey()
	step, _ := d.start(draft.Number, hub.Writer, "/salvage merge")
	wantCode(t, step.Wait(), work.ExitRefused)
	wantText(t, step.Log(), "ci (not started)")
	d.onlyDraft()
	d.AddCheck(draft.HeadSHA, "ci", "success")
	step, _ = d.start(draft.Number, hub.Writer, "/salvage merge")
	if wantCode(t, step.Wait(), work.ExitOK); !slices.Equal(d.Queue(), []int{draft.Number}) {
		t.Errorf("the queue holds %v", d.Queue())
	}
}

func TestADraftSaysWhenItsCIWaits(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for trigger, waits := range map[string]bool{"[push, pull_request]": true, "\n  pull_request_review:": false} {
		t.Run(trigger, func(t *testing.T) {
			w := newWorld(t, hub.Files{".github/workflows/ci.yml": "on: " + trigger + "\n"})
			w.run(agentRuns(fix))
			if body := w.onlyDraft().Body; strings.Contains(body, "Approve workflows to run") != waits {
				t.Errorf("the draft says:\n%s", body)
			}
		})
	}
}
