package run_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

const (
	threeBoxes = `printf '# Fix\n\n- [ ] a says ok\n- [ ] b says ok\n- [ ] c says ok\n' > tasks/fix.md`
	title      = "fix(a): say ok"
	summary    = "Readers **wait** for ok, so all three files say it."

	// noteStart lists each start of the agent in a file.
	noteStart = `echo "$SALVAGE_STEP$SALVAGE_PART" >> "$SHARED/starts"; cat > "$SHARED/prompt-$SALVAGE_STEP"; `
	// honestJudge finds a box met if its file says ok, and then spoils its checkout.
	honestJudge = `met() { grep -qsx ok $1 && echo true || echo false; }
		sed "s/\"A\"/$(met a)/; s/\"B\"/$(met b)/; s/\"C\"/$(met c)/" "$SHARED/report" > "$SALVAGE_REPORT_FILE"
		echo spoilt > a; git commit -qam Spoil`
)

// judged gives a project a task with three boxes, and a judge.
func judged(t *testing.T, p *inprocess.Project, summary string) *inprocess.Project {
	p.MoveMain(threeBoxes)
	p.Options["judge"] = "true"
	report, _ := json.Marshal(map[string]any{"title": title, "summary": summary, "requirements": []map[string]string{
		{"text": "a says ok", "met": "A"}, {"text": "b says ok", "met": "B"}, {"text": "c says ok", "met": "C"},
	}})
	if err := os.WriteFile(filepath.Join(p.Shared, "report"), report, 0o644); err != nil {
		t.Fatal(err)
	}
	return p
}

func agent(code, repair, judge string) string {
	return noteStart + "case $SALVAGE_STEP in code) " + code + ";; repair) " + repair + ";; judge) " + judge + ";; esac"
}

func starts(p *inprocess.Project) string {
	return strings.Join(strings.Fields(p.Sh(`cat "$SHARED/starts"; : > "$SHARED/starts"`)), " ")
}

func wantIn(t *testing.T, what, text string, inOrder ...string) {
	t.Helper()
	rest := text
	for _, want := range inOrder {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%s lacks %q, or has it too early:\n%s", what, want, text)
		}
	}
}

func TestWhatComesOfAJudgesReport(t *testing.T) {
	const two, three = "echo ok | tee a b", "echo ok | tee a b c"
	for name, c := range map[string]struct {
		agent, starts string
		outcome       work.Outcome
		files, opens  string
	}{
		"all met": {agent(three, "", honestJudge), "code judge", work.Completed, "a b c", "Readers **wait**"},
		"a repair adds one": {
			agent(two, three, honestJudge), "code judge repair judge", work.Completed, "a b c", "Readers **wait**",
		},
		"the repair does not help": {
			agent(two, "true", honestJudge), "code judge repair judge", work.Salvaged, "a b", "**Salvaged.**",
		},
		"the repair is red": {
			agent(two, "echo ok > c; echo no > a", honestJudge), "code judge repair", work.Salvaged, "a b", "**Salvaged.**",
		},
		"one box of three, in the message": {
			agent(three, "true", `echo 'Fine: {"requirements": [{"text": "a says ok", "met": true}]}'`),
			"code judge repair judge", work.Salvaged, "a b c", "**Salvaged.**",
		},
		"a brace": {
			agent(three, "", `echo { > "$SALVAGE_REPORT_FILE"`), "code judge judge", work.Completed, "a b c",
			"**Green, but not judged.**",
		},
		"a huge report": {
			agent(three, "", `yes '{"a":' | head -c 9000000 > "$SALVAGE_REPORT_FILE"; true`), "code judge judge",
			work.Completed, "a b c", "**Green, but not judged.**",
		},
		"a judge that fails once": {
			agent(three, "", `test -n "$SALVAGE_RESUME" || exit 1; `+honestJudge), "code judge judge", work.Completed,
			"a b c", "Readers",
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "a repair adds one", "the repair does not help", "a brace")
			p := judged(t, inprocess.OnGitHub(t), summary)
			p.Options["issue"] = "1"
			p.Hub.AddIssue(hub.Issue{Title: "Fix"})
			r := p.Run(c.agent)
			if got := starts(p); got != c.starts || r.Outcome != c.outcome {
				t.Fatalf("%s after %s", r.Outcome, got)
			}
			p.Want(
				"git fetch -q; git diff --name-only main origin/salvage/fix | xargs; git show origin/salvage/fix:a",
				c.files+"\nok",
			)
			draft := p.Hub.Pull(r.Delivery.Pull)
			closes := c.outcome == work.Completed && !strings.Contains(c.opens, "not judged")
			if !strings.HasPrefix(draft.Body, c.opens) || strings.Contains(draft.Body, "Closes #1") != closes {
				t.Errorf("the draft says:\n%s", draft.Body)
			}
			if r.Unjudged() != work.WarnUnjudged.In(r.Warnings) || r.Work.Commit != p.Sh("git rev-parse origin/salvage/fix") {
				t.Errorf("%s has the warnings %v", r.Work.Commit, r.Warnings)
			}
		})
	}
}

func TestTheJudgesWordsLastThroughAnUpdateAndAMerge(t *testing.T) {
	slow.Test(t)
	p := judged(
		t,
		inprocess.OnGitHub(t),
		summary+"\n\n@name Fixes #77 ![x](https://x.example/x.png) <img src=x> [skip ci]",
	)
	p.MoveMain(`mkdir .github; echo '## Motivation' > .github/Pull_Request_Template.md`)
	first, second := p.TwoJobs(
		"run",
		inprocess.Options{"command": agent("echo ok | tee a b c; echo I did all.", "", honestJudge)},
	)
	_, err := first.Run(t.Context())
	result, failure := second.Publish(t.Context())
	if err != nil || failure != nil {
		t.Fatal(err, failure)
	}
	wantIn(t, "the judge's prompt", p.Sh(`cat "$SHARED/prompt-judge"`),
		"3. c says ok", "I did all.", "+++ b/c", "## Motivation")
	number := result.Reports[0].Delivery.Pull
	check := func(message string) {
		t.Helper()
		draft := p.Hub.Pull(number)
		wantIn(
			t,
			"the draft",
			draft.Title+draft.Body,
			title,
			summary,
			"`@name` Fixes `#77` x",
			"✓ c says ok — only read",
			"Changes",
		)
		wantIn(t, "the commit", message, title, summary, "Salvage-Task: fix")
		for _, acts := range []string{"@name", "#77", "![x]", "<img", "[skip ci]"} {
			if strings.Contains(message, acts) || strings.Contains(strings.ReplaceAll(draft.Body, "`"+acts+"`", ""), acts) {
				t.Errorf("%s acts in:\n%s\n%s", acts, message, draft.Body)
			}
		}
	}
	check(p.Sh("git fetch -q; git log -1 --format=%B origin/salvage/fix"))
	p.MoveMain("echo new > other")
	p.Comment(number, "/salvage update", nil)
	check(p.Sh("git fetch -q; git log -1 --format=%B origin/salvage/fix"))
	p.Comment(number, "/salvage merge", nil)
	check(p.Sh("git fetch -q; git log -1 --format=%B origin/main"))
	if got := starts(p); got != "code judge" {
		t.Errorf("the starts were %s", got)
	}
}

func TestALaterRunIsToldTheOpenPointsAndAddsToTheSummary(t *testing.T) {
	slow.Test(t)
	p := judged(t, inprocess.OnLaptop(t), summary)
	p.Run(agent("echo ok | tee a b", "true", honestJudge))
	p.Options["judge"] = "false"
	if r, err := p.Continue(agent("echo ok > c; echo Added c.", "", ""), ""); err != nil || r.Outcome != work.Completed {
		t.Fatal(r.Reason, err)
	}
	wantIn(t, "the prompt", p.Sh(`cat "$SHARED/prompt-code"`), "are not met", "c says ok")
	wantIn(t, "the commit", p.Sh("git log -1 --format=%B salvage/fix"), title, summary, "Added c.")
}

func TestTheOnlyCommitOfAnAgentNamesItsWork(t *testing.T) {
	for name, c := range map[string]struct{ matter, script, want string }{
		"one commit":     {"", "git commit -qam '" + title + "'", title},
		"two commits":    {"", "git commit -qam One; echo b > b; git add b; git commit -qm Two", "Make a say ok."},
		"the task's own": {`---\ntitle: Mine\n---\n`, "git commit -qam One", "Mine"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "one commit")
			p := inprocess.OnGitHub(t)
			p.MoveMain(`printf -- '` + c.matter + `Make a say ok.\n\n' > tasks/fix.md`)
			// With no judge, the commit that the gates ran on is itself the one that is published.
			p.Options["verify"] = `git rev-parse HEAD > "$SHARED/verified"`
			r := p.Run("echo ok > a; " + c.script + "; echo It waits for ok.")
			p.Want("git fetch -q; git log -1 --format=%s origin/salvage/fix", c.want)
			p.Want(`cat "$SHARED/verified"`, r.Work.Commit)
			draft := p.Hub.Pull(r.Delivery.Pull)
			if draft.Title != c.want || !strings.HasPrefix(draft.Body, "It waits for ok.") {
				t.Errorf("the draft is %q:\n%s", draft.Title, draft.Body)
			}
		})
	}
}

func TestWhatTheDiffShowsWithNoJudge(t *testing.T) {
	const done = `; echo "SALVAGE: done"`
	for name, c := range map[string]struct {
		allowed, agent, starts string
		outcome                work.Outcome
		warnings               []work.WarningKind
	}{
		"one box, a stub and a scratch script": {
			"", agent(`echo ok > a; sed -i '/a says/s/\[ \]/[x]/' tasks/fix.md; echo 'print(1)' > reproduce_bug.py
				echo 'func B() { panic("not implemented") }' > b.go`+done, "", ""), "code", work.Salvaged,
			[]work.WarningKind{work.WarnBoxesLeft, work.WarnUnfinished, work.WarnStrayFiles},
		},
		"a change outside allowed_paths": {
			"a", agent("echo ok | tee a AGENTS.md"+done, "true", ""), "code repair", work.Salvaged,
			[]work.WarningKind{work.WarnOutsidePaths, work.WarnSensitiveFiles},
		},
		"which the repair takes back": {
			"a", agent(`echo ok | tee a AGENTS.md; sed -i 's/\[ \]/[x]/' tasks/fix.md`+done, "rm AGENTS.md", ""),
			"code repair", work.Completed, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "one box, a stub and a scratch script", "a change outside allowed_paths")
			p := inprocess.OnLaptop(t)
			p.MoveMain(threeBoxes)
			p.Options["allowed_paths"], p.Options["base_check"] = c.allowed, "off"
			delete(p.Options, "repair_attempts")
			r := p.Run(c.agent)
			var kinds []work.WarningKind
			for _, warning := range r.Warnings {
				kinds = append(kinds, warning.Kind)
			}
			if got := starts(p); got != c.starts || r.Outcome != c.outcome || !slices.Equal(kinds, c.warnings) {
				t.Errorf("%s after %q, with %v", r.Outcome, got, r.Warnings)
			}
		})
	}
}
