package journeys

import (
	"regexp"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// eightTasks is a project with a chain of three tasks, two that conflict, one that asks, one that stalls and one that
// only skips a test. Its agent and its gate each keep a diary: of the tasks that it ran for, and the trees that passed.
func eightTasks(agents, passed diary) map[string]string {
	files := map[string]string{
		"a": "old\n", "CHANGELOG": "first\n", "tests/login_test.sh": "echo 'ok 1 - login'\n",
		"test.sh": "echo 1..1; sh tests/login_test.sh; ! grep -q '^<<<<' CHANGELOG\n",
		"agent.sh": agents.notes("$SALVAGE_TASK") + `case $SALVAGE_TASK in
			lexer) echo lexer > a;;
			parser) grep -qx lexer a && echo parser > a;;
			printer) grep -qx parser a && echo printer > a;;
			log-*) if grep -q '^<<<<' CHANGELOG; then sed -i '/^[<=>]/d' CHANGELOG; else echo $SALVAGE_TASK >> CHANGELOG; fi;;
			theme) grep -o 'Use blue' > colour || { rm colour; echo 'Which colour?' > "$SALVAGE_BLOCKED_FILE"; };;
			slow) echo half > slow; [ -n "$SALVAGE_RESUME" ] || sleep 999; echo whole > slow;;
			flaky) echo "echo 'ok 1 - login # SKIP flaky'" > tests/login_test.sh;;
			esac` + "\n",
		".salvage/config.yml": "tasks: tasks/*.md\ncommand: sh agent.sh\ndigest: true\nfail_on_incomplete: false\n" +
			"verify: sh test.sh && git rev-parse 'HEAD^{tree}' >> " + string(passed) + "\n",
	}
	for name, matter := range map[string]string{
		"lexer": "priority: 1", "parser": "needs: lexer", "printer": "needs: parser", "log-one": "", "log-two": "",
		"theme": "", "slow": "stall_timeout: 2s", "flaky": "",
	} {
		files["tasks/"+name+".md"] = "---\n" + matter + "\n---\nSee to " + name + "\n"
	}
	return files
}

// wantSevenMerged checks main after the second morning. Each commit since the first must be of a tree that passed.
func wantSevenMerged(t *testing.T, git func(...string) string, first string, passed diary) {
	t.Helper()
	for file, want := range map[string]string{
		"a": "printer", "CHANGELOG": "first\nlog-two\nlog-one", "colour": "Use blue", "slow": "whole",
		"tests/login_test.sh": "echo 'ok 1 - login'",
	} {
		if got := git("show", "main:"+file); got != want {
			t.Errorf("main has %q in %s, want %q", got, file, want)
		}
	}
	trees := strings.Fields(git("log", "--first-parent", "--format=%T", first+"..main"))
	if wantText(t, textIn(string(passed)), trees...); len(trees) != 7 {
		t.Errorf("main has %d new commits, want one for each of seven tasks", len(trees))
	}
}

// section gives the part of a digest under a heading.
func section(digest, heading string) string {
	_, rest, _ := strings.Cut(digest, "### "+heading)
	part, _, _ := strings.Cut(rest, "\n### ")
	part, _, _ = strings.Cut(part, "<details>")
	return part
}

func TestTwoNightsAndAMorningByCommentsAlone(t *testing.T) {
	slow.Test(t)
	agents, passed := newDiary(t), newDiary(t)
	w := newWorld(t, eightTasks(agents, passed))
	s, first := sweeper{world: w}, w.Tip(hub.DefaultBranch)
	// The maintainer goes by the digest alone.
	mergeInOrder := func(want ...string) {
		t.Helper()
		listed := regexp.MustCompile(`(?m)^\d\. \[([\w-]+)\]`)
		var merged []string
		for _, match := range listed.FindAllStringSubmatch(section(w.digest().Body, "Ready"), -1) {
			wantText(t, s.command(match[1], "/salvage merge", work.ExitOK), "**Merged**")
			merged = append(merged, match[1])
		}
		if strings.Join(merged, " ") != strings.Join(want, " ") {
			t.Fatalf("the digest's order was %v, want %v", merged, want)
		}
	}

	wantCode(t, w.run(nil).Process, work.ExitOK)
	agents.want(t, "lexer flaky log-one log-two parser printer slow slow theme")
	digest := w.digest().Body
	wantText(t, section(digest, "Asks"), "theme", "Which colour?")
	wantText(t, section(digest, "Look closely"), "[log-two]", "conflicts with [log-one]", "/salvage update")
	mergeInOrder("lexer", "parser", "printer", "log-one", "slow")
	s.command("log-two", "/salvage update", work.ExitOK)
	mergeInOrder("log-two")
	for _, issue := range w.Issues() {
		if issue.Number != w.digest().Number {
			w.AddComment(hub.Comment{Number: issue.Number, Body: "Use blue."})
		}
	}

	wantCode(t, w.run(nil).Process, work.ExitOK)
	mergeInOrder("theme")
	agents.want(t, "lexer flaky log-one log-two parser printer slow slow theme log-two theme")
	wantSevenMerged(t, w.Git, first, passed)
	digest = w.digest().Body
	wantText(t, section(digest, "Look closely"), "[flaky]", "tests-only", "tests-gone")
	wantNoText(t, digest, "### Asks", "### Ready", "[log-two]")
}

func TestTwoNightsAndAMorningOnALaptop(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	agents, passed := newDiary(t), newDiary(t)
	l := stage.NewLocal(t, eightTasks(agents, passed))
	first := l.Git("rev-parse", "HEAD")
	l.Write(map[string]string{"notes": "mine\n"})
	l.Git("add", "notes")
	salvage := func(code int, args ...string) string {
		t.Helper()
		run := l.Salvage(args...)
		wantCode(t, run, code)
		return run.Stdout()
	}

	salvage(work.ExitOK, "run")
	morning := salvage(work.ExitOK, "status")
	wantText(t, morning, "Which colour?", "salvage merge lexer parser printer log-one slow")
	salvage(work.ExitIncomplete, "merge", "lexer", "parser", "printer", "log-one", "slow", "log-two")
	salvage(work.ExitOK, "continue", "log-two")
	salvage(work.ExitOK, "continue", "theme", "Use blue.")

	salvage(work.ExitOK, "run")
	salvage(work.ExitOK, "merge", "log-two", "theme")
	agents.want(t, "lexer flaky log-one log-two parser printer slow slow theme log-two theme")
	wantSevenMerged(t, l.Git, first, passed)
	if status := salvage(work.ExitOK, "status"); !regexp.MustCompile(`look closely +flaky`).MatchString(status) {
		t.Errorf("the status does not set flaky apart:\n%s", status)
	}
	if changes := l.Git("status", "--porcelain"); changes != "A  notes" {
		t.Errorf("the checkout has %q, want only what was staged", changes)
	}
}
