//go:build e2e

package e2e

import (
	"strconv"
	"testing"

	"salvage/internal/testkit/model"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func judgement(met bool) string {
	return `{"title": "Use hyphens", "summary": "Slugs had underscores.", ` +
		`"requirements": [{"text": "Slugs have hyphens", "met": ` + strconv.FormatBool(met) + `}]}`
}

// judges has an agent judge its own work, twice over. The first judge finds a requirement unmet and writes to the
// report file, and the second finds it met and says so in its message. In the second run neither of two reports can be
// read.
func judges(t *testing.T, c cli) {
	slow.Except(t, c.name, "claude", "codex")
	c.flags = append(c.flags, "--judge=auto")
	fix, finish := model.Step{Shell: writes(fixed), Args: c.wait}, model.Step{Text: done}
	report := model.Step{Shell: "echo '" + judgement(false) + `' > "$SALVAGE_REPORT_FILE"; rm slugify.js`, Args: c.wait}
	repair := model.Step{Shell: "echo '// Hyphens.' >> slugify.js", Args: c.wait}
	result, server := runCLI(t, c, patience, work.ExitOK,
		fix, finish, report, model.Step{Text: "Written."}, repair, finish, model.Step{Text: judgement(true)})
	task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
	if len(task.Requirements) != 1 || !task.Requirements[0].Met || work.WarnUnjudged.In(task.Warnings) {
		t.Errorf("the requirements are %+v, and the warnings %+v", task.Requirements, task.Warnings)
	}
	if judge := turn(t, server, 3); judge.Earlier != "" {
		t.Errorf("the judge went on in a conversation: %s", judge.Earlier)
	}
	wantText(t, turn(t, server, 5).Body, "Slugs have hyphens")

	result, server = runCLI(t, c, patience, work.ExitOK, fix, finish, model.Step{Text: "Looks good to me."})
	if task := wantFacts(t, result, work.Finished, work.Green, work.Completed); !work.WarnUnjudged.In(task.Warnings) {
		t.Errorf("the warnings are %+v", task.Warnings)
	}
	turn(t, server, 4)
}

func TestARealAgentJudges(t *testing.T) { forEachCLI(t, judges) }

func TestARealServerJudges(t *testing.T) { forEachServer(t, judges) }
