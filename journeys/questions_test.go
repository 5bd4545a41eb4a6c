package journeys

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// asksUnlessAnswered is a task's line for a sweeper's agent. It keeps its prompt in a folder.
func asksUnlessAnswered(dir, work string) string {
	return `RUN cp "$SALVAGE_PROMPT_FILE" ` + dir + `/prompt; ` + work + `; if grep -q 'Use Post[g]res' ` + dir +
		`/prompt; then touch answered; else echo "Which $((6*7)), @everyone?" > "$SALVAGE_BLOCKED_FILE"; fi`
}

func wantToOpenWith(t *testing.T, body, words string) {
	t.Helper()
	opening, _, _ := strings.Cut(body, "<details>")
	opening, _, _ = strings.Cut(opening, "Next:")
	if !strings.Contains(opening, words) {
		t.Errorf("%q does not open:\n%s", words, body)
	}
}

func TestAQuestionOpensAnIssueAndOnlyAWritersAnswerCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work    string
		verdict work.Verdict
		outcome work.Outcome
	}{
		"with no work":     {"true", work.NoChanges, work.Incomplete},
		"beside its draft": {"touch begun", work.Green, work.Salvaged},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "beside its draft")
			dir := repo.Shared(t)
			s := newSweeper(t, map[string]string{"db": asksUnlessAnswered(dir, c.work)}, plus(withResumes, fullEvidence))
			task := s.night("db").Task()
			wantFacts(t, task, work.Blocked, c.verdict, c.outcome)
			issue := s.ownIssue()
			wantToOpenWith(t, issue.Body, "```text\nWhich 42, @everyone?\n```")

			s.AddComment(hub.Comment{Number: issue.Number, Author: "passer-by", Body: "Use Oracle"})
			s.AddComment(hub.Comment{Number: issue.Number, Author: hub.Writer, Body: "/salvage status"})
			s.AddComment(hub.Comment{Number: issue.Number, Author: hub.Writer, Body: "<!-- salvage:reply:1:2 -->\nUse MySQL"})
			s.night()

			s.AddComment(hub.Comment{Number: issue.Number, Author: hub.Writer, Body: "Use Postgres"})
			wantFacts(t, s.night("db").Task(), work.Finished, work.Green, work.Completed)
			wantText(t, textIn(dir, "prompt"), "Which 42", hub.Writer+" wrote\n\nUse Postgres")
			wantNoText(t, textIn(dir, "prompt"), "Oracle", "MySQL", "/salvage status")
			s.wantFile(s.draftOf("db").HeadSHA, "a", "old\n")
			if !s.Issue(issue.Number).Closed {
				t.Error("the question is still open")
			}
			s.night()
		})
	}
}

func TestQuestionsHaltNoSweepAndManyCostFewRequests(t *testing.T) {
	slow.Test(t)
	const count = 11
	tasks, names := map[string]string{}, []string{}
	for i := range count {
		names = append(names, fmt.Sprintf("t%02d", i))
		tasks[names[i]] = "RUN echo 'SALVAGE: blocked Which one?'"
	}
	s := newSweeper(t, tasks, stage.Inputs{"base_check": "off"})
	s.night(names...)
	s.AddComment(hub.Comment{Number: 4, Author: hub.Writer, Body: "The second"})
	s.inputs["mode"] = "list"
	before := len(s.Calls(hub.API))
	due := matrixOf(t, s.night())
	if requests := len(s.Calls(hub.API)) - before; len(due) != 1 || due[0].Task != "t03" || requests > 3 {
		t.Errorf("after %d requests %v are due", requests, due)
	}
}

func TestACommentWrittenWhileTheAgentWorksMakesTheTaskDueOnce(t *testing.T) {
	slow.Test(t)
	s := newSweeper(t, map[string]string{"idle": "---\nissue: 1\n---\nRUN true"}, nil)
	s.AddIssue(hub.Issue{Title: "Do something"})
	s.Once(hub.On(http.MethodPost, "/comments"), hub.Fault{Do: func() {
		s.AddComment(hub.Comment{Number: 1, Author: hub.Writer, Body: "Look in docs/ too"})
	}})
	s.night("idle")
	s.night("idle")
	wantText(t, s.night().Task().Reason, "comment on issue 1")

	s.Always(hub.On(http.MethodGet, "/comments"), hub.Fault{Status: http.StatusForbidden})
	step := s.night()
	wantCode(t, step.Process, work.ExitOK)
	wantText(t, step.Log(), "::warning::Comments could not be read")
}

func says(words string) string {
	return emitInit + `echo '{"type":"result","subtype":"success","session_id":"talk-1","result":"` + words + `"}'`
}

func TestAPresetThatDeclaresNothingIsAskedOnce(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	const partly = "I did the first of three parts"
	for name, c := range map[string]struct {
		again  string
		closes bool
	}{
		"and then declares":                 {says("SALVAGE: done"), true},
		"by the literal path in its prompt": {`eval "$(grep -o 'touch /[^` + "`" + `]*' "$p")"; ` + says("Yes."), true},
		"in vain":                           {says(partly), false},
	} {
		t.Run(name, func(t *testing.T) {
			w, diary := newWorld(t, nil), newDiary(t)
			w.AddIssue(hub.Issue{Title: "Make a hold ok"})
			agent := "p=$(mktemp -p .git); cat > $p; " + diary.notes("ran") + thenResumed(fix+"; "+says(partly), c.again)
			task := w.run(atDefaults(agent, asClaude, stage.Inputs{"issue": "1"})).Task()
			wantFacts(t, task, work.Finished, work.Green, work.Completed)
			diary.want(t, "ran ran")
			body := w.wantDraftOf(task).Body
			wantText(t, body, partly)
			if strings.Contains(body, "Closes #1") != c.closes || work.WarnUndeclared.In(task.Warnings) == c.closes {
				t.Errorf("with the warnings %v, the draft says:\n%s", task.Warnings, body)
			}
			if !c.closes {
				wantToOpenWith(t, body, partly)
			}
		})
	}
}

func TestAnUndeclaredTaskThatChangedNothingStaysDueUntilMaxRuns(t *testing.T) {
	slow.Test(t)
	const looks = emitCall + emitFailure
	s := newSweeper(t, map[string]string{"hard": "RUN " + looks + says("I could not do this")}, asClaude)
	wantFacts(t, s.night("hard").Task(), work.Finished, work.NoChanges, work.Unchanged)
	wantToOpenWith(t, s.ownIssue().Body, "I could not do this")
	s.night("hard")
	wantText(t, s.night().Task().Reason, "max_runs")
}
