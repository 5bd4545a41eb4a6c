package run_test

import (
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// claudeSays gives a script the events of Claude Code, and notes each start with its conversation in $SHARED/starts.
const claudeSays = `cat > /dev/null; echo "$SALVAGE_TASK${SALVAGE_CONVERSATION:+ again}" >> "$SHARED/starts"
echo '{"type":"system","subtype":"init","session_id":"talk-1"}'
fails() { echo '{"type":"result","is_error":true,"api_error_status":'$1',"result":"'"$2"'"}'; exit 1; }
works() { echo ok > a; echo '{"type":"result","subtype":"success","result":"SALVAGE: done"}'; exit; }
`

// twoTasks has the tasks fix and later, with resumes and repairs at their defaults.
func twoTasks(t *testing.T, agent, command string) *inprocess.Project {
	p := inprocess.OnLaptop(t)
	p.MoveMain(`printf -- '---\npriority: 1\n---\nWork.\n' > tasks/fix.md; echo Work > tasks/later.md`)
	p.Options["agent"], p.Options["command"] = agent, command
	p.Options["judge"] = "false"
	delete(p.Options, "resumes")
	delete(p.Options, "repair_attempts")
	return p
}

func wantNight(t *testing.T, p *inprocess.Project, want string, halts bool) []work.Report {
	t.Helper()
	result := p.Sweep(nil)
	if got := outcomes(result.Reports); got != want || (result.Halted != "") != halts {
		t.Fatalf("%s, halted for %q; want %s", got, result.Halted, want)
	}
	return result.Reports
}

func TestARequestThatIsTooLargeCostsOnlyItsConversation(t *testing.T) {
	p := twoTasks(t, "claude", claudeSays+`[ $SALVAGE_TASK != fix ] || [ -e half -a -z "$SALVAGE_CONVERSATION" ] ||
		{ touch half; fails 413 'Request too large'; }; works`)
	wantNight(t, p, "fix completed, later completed", false)
	p.Want(`cat "$SHARED/starts"; git show salvage/fix:half`, "fix\nfix\nlater")
}

func TestATaskThatIsAlwaysFilteredFailsAlone(t *testing.T) {
	slow.Test(t)
	p := twoTasks(t, "claude", claudeSays+`[ $SALVAGE_TASK = later ] && works
		echo half > a; fails 400 'API Error: 400 Output blocked by content filtering policy'`)
	if r := wantNight(t, p, "fix incomplete, later completed", false)[0]; r.Ending != work.Failed {
		t.Errorf("its ending is %s", r.Ending)
	}
	p.Want(`cat "$SHARED/starts"`, "fix\nfix\nlater")
	wantNight(t, p, "fix incomplete, later skipped", false)
	if r := wantNight(t, p, "fix skipped, later skipped", false)[0]; !strings.Contains(r.Reason, "max_runs") {
		t.Errorf("on the third night: %s", r.Reason)
	}
}

func TestAConversationThatHangsOrIsGoneIsReplaced(t *testing.T) {
	slow.Test(t)
	for name, resumed := range map[string]string{"hangs": "sleep 999", "is gone": "echo No conversation >&2; exit 1"} {
		t.Run(name, func(t *testing.T) {
			p := twoTasks(t, "claude", claudeSays+`[ -z "$SALVAGE_CONVERSATION" ] || { `+resumed+`; }
				[ -e half ] && works; touch half; exit 1`)
			p.Options["tasks"], p.Options["stall_timeout"] = "tasks/fix.md", "3s"
			wantNight(t, p, "fix completed", false)
			p.Want(`cat "$SHARED/starts"`, "fix\nfix again\nfix")
		})
	}
}

func TestALibrarysRateLimitParksNoTaskThoughItExitsZero(t *testing.T) {
	slow.Test(t)
	for name, first := range map[string]string{"with no change": "", "with half a change": "echo half > a; "} {
		t.Run(name, func(t *testing.T) {
			p := twoTasks(t, "command", first+`echo "openai.RateLimitError: Error code: 429 - Rate limit reached"`)
			p.Options["max_wait"], p.Options["max_runs"] = "0s", "1"
			wantNight(t, p, "fix incomplete, later skipped", true)
			p.Options["command"] = "echo ok > a"
			wantNight(t, p, "fix completed, later completed", false)
		})
	}
}

func TestTheNameOfATestHaltsNoSweep(t *testing.T) {
	slow.Test(t)
	p := twoTasks(t, "command", `[ $SALVAGE_TASK = fix ] || { echo ok > a; exit; }
		echo FAILED test_plans.py::test_usage_limit_exceeded; exit 1`)
	if r := wantNight(t, p, "fix incomplete, later completed", false)[0]; r.Ending != work.Failed || r.Resumes != 1 {
		t.Errorf("it is %s after %d resumes", r.Ending, r.Resumes)
	}
}

func TestAServerThatDoesNothingHaltsEachNightAndSpendsNoRun(t *testing.T) {
	slow.Test(t)
	parts, err := filepath.Abs("../../agent/testdata/acp.sh")
	if err != nil {
		t.Fatal(err)
	}
	server := ". " + parts + "; CAN=; begin; "
	p := twoTasks(t, "acp", server+"stop")
	p.MoveMain("echo Work > tasks/more.md")
	p.Options["max_runs"] = "1"
	wantNight(t, p, "fix unchanged, later unchanged, more skipped", true)
	wantNight(t, p, "fix unchanged, more unchanged, later skipped", true)
	p.Options["command"] = server + "echo ok > a; chunk 'SALVAGE: done'; stop"
	wantNight(t, p, "fix completed, later completed, more completed", false)
}

func TestAResumedAgentCanCommitPastTheLocksOfItsLastRun(t *testing.T) {
	p := twoTasks(t, "command", `[ -n "$SALVAGE_RESUME" ] ||
		{ touch .git/index.lock .git/HEAD.lock .git/refs/heads/salvage/fix.lock half; exit 1; }
		echo ok > a; git commit -qam Mend`)
	p.Options["tasks"] = "tasks/fix.md"
	wantNight(t, p, "fix completed", false)
}
