package journeys

import (
	"testing"

	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

func TestAServerThatDiesIsResumedInItsSession(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	server := readDoc(t, "internal/agent/testdata/acp.sh") + thenResumed(
		`begin; `+half+`; chunk 'SALVAGE: blocked for now'; tool t1 make; kill -KILL $$`,
		`hello; take; [[ $line = *session/load*talk/1* ]] && grep -q half a && answer null || exit 1
		take; `+fix+`; chunk 'Mended.\nSALVAGE: done'; stop; listen`)
	task := w.run(agentRuns(server, stage.Inputs{"agent": "acp", "resumes": "1", "judge": "false"})).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	if len(task.Interruptions) != 1 || task.Interruptions[0].Ending != work.Truncated {
		t.Errorf("the interruptions are %+v", task.Interruptions)
	}
	wantText(t, w.wantDraftOf(task).Body, "Mended.")
}

func TestTheWorkOfAProgramThatIsNoServerIsKept(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	task := w.run(agentRuns(fix+"; echo 'SALVAGE: done'", stage.Inputs{"agent": "acp"})).Task()
	wantFacts(t, task, work.Failed, work.Green, work.Salvaged)
	wantText(t, task.Reason, "check that command starts an ACP server")
}

func TestASilentAgentThatOnlyCommitsIsNotStalled(t *testing.T) {
	w := newWorld(t, nil)
	const commits = `; for i in {1..8}; do
		git -c user.name=a -c user.email=a@example.com commit -qa --allow-empty -m $i; sleep 0.5; done`
	task := w.run(agentRuns(fix+commits, stage.Inputs{"stall_timeout": "3s", "tool_timeout": "3s"}, fullEvidence)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
}
