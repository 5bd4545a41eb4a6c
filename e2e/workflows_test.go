//go:build e2e

package e2e

import (
	"archive/zip"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/model"
)

// task is a task file with these lines of front matter.
func task(lines ...string) string {
	return "---\n" + strings.Join(lines, "\n") + "\n---\n" + prompt + "\n"
}

var stallsSoon = "stall_timeout: " + shortStall.String() + "\ntool_timeout: " + patience.String()

const fixTask = ".salvage/tasks/fix.md"

func example(t *testing.T, name string) string { return read(t, root, "examples", name+".yml") }

func readmeWorkflow(t *testing.T) string {
	t.Helper()
	_, rest, _ := strings.Cut(read(t, root, "README.md"), "```yaml\nname:")
	workflow, _, closed := strings.Cut("name:"+rest, "```")
	if !closed {
		t.Fatal("the README has no workflow")
	}
	return workflow
}

func TestTheReadmesWorkflowSalvagesClaudesFix(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{fixTask: task(stallsSoon)})
	server := a.model(model.Step{Text: "Mending it.", Shell: writes(fixed)}, model.Step{Hang: model.Silent})
	options, env := npmDownloads(t)
	a.options = options
	a.setEnv(env)
	log := a.start(readmeWorkflow(t), a.hub.ScheduleEvent()).exits(0).log()

	draft := wantDraft(t, a.hub, "fix")
	wantText(t, draft.Body, "**Salvaged.**", "npm run lint", "npm test")
	wantText(t, log, "Install @anthropic-ai/claude-code", "ending=stalled", "verdict=green", "sha="+draft.HeadSHA,
		"Success - Post OWNER/salvage@v1")
	wantOnlyModelKey(t, server)
	conforms(t, a.hub)
}

func TestTheReadmesWorkflowKeepsRedWorkAndSaysSo(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{fixTask: task(stallsSoon, "issue: 1", "resumes: 0")})
	issue := a.hub.AddIssue(hub.Issue{Title: prompt})
	a.model(model.Step{Shell: writes(wrong)}, model.Step{Hang: model.MidStream}, model.Step{Text: "I cannot mend it."})
	a.options = []string{claudeInstalled(t)}
	log := a.start(readmeWorkflow(t), a.hub.ScheduleEvent()).exits(1).log()

	wantText(t, log, "ending=stalled", "verdict=red", "outcome=incomplete")
	wantKept(t, a.hub, wrong)
	comments := a.hub.Comments(issue)
	if len(comments) != 1 {
		t.Fatalf("the comments are %+v, want the verdict", comments)
	}
	wantText(t, comments[0].Body, "**Incomplete.**", "npm test", "refs/salvage/fix/")
	conforms(t, a.hub)
}

// mends is a script for any number of conversations, in any order: each makes the fix once, and ends.
func mends() model.Step { return model.Step{Shell: writes(fixed), Then: done} }

func TestTheMatrixRunsAJobForEachDueTaskAndThenNone(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{
		fixTask: prompt, ".salvage/tasks/again.md": prompt, ".salvage/tasks/old.md": task("status: done"),
	})
	server := a.model(mends())
	a.options = []string{claudeInstalled(t)}
	wantText(t, a.start(example(t, "matrix"), a.hub.ScheduleEvent()).exits(0).log(), "count=2")
	wantDraft(t, a.hub, "fix")
	wantDraft(t, a.hub, "again")

	requests := len(server.Requests())
	wantText(t, a.start(example(t, "matrix"), a.hub.ScheduleEvent()).exits(0).log(), "count=0")
	if len(server.Requests()) != requests || len(a.hub.Pulls()) != 2 {
		t.Errorf("with no task due an agent ran, or the pull requests are not the two: %+v", a.hub.Pulls())
	}
	conforms(t, a.hub)
}

func TestTheBotGoesFromACommentToAMerge(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{fixTask: prompt})
	a.model(mends())
	a.options = []string{claudeInstalled(t)}
	say := func(number int, body string) (reactions []string) {
		id := a.hub.AddComment(hub.Comment{Number: number, Body: body})
		a.start(example(t, "bot"), a.hub.CommentEvent("created", id)).exits(0)
		return a.hub.Reactions(id)
	}
	issue := a.hub.AddIssue(hub.Issue{Title: prompt, Body: "It keeps commas."})
	if say(issue, "Thanks for reporting this."); len(a.hub.Calls()) > 0 {
		t.Errorf("an ordinary comment started the action: %v", a.hub.Calls())
	}
	if reactions := say(issue, "/salvage run"); len(reactions) != 1 {
		t.Errorf("the command got the reactions %v, want one", reactions)
	}
	draft := wantDraft(t, a.hub, "issue-1")
	say(draft.Number, "/salvage merge "+draft.HeadSHA)
	if text, _ := a.hub.File(hub.DefaultBranch, "slugify.js"); text != fixed || !a.hub.Pull(draft.Number).Merged {
		t.Errorf("the draft is not merged: the default branch has %q", text)
	}
	conforms(t, a.hub)
}

// setupGo stands in for actions/setup-go: it puts a toolchain that the job's image lacks on the PATH of later steps.
const setupGo = `inputs:
  go-version-file: {}
  cache: {}
runs:
  using: composite
  steps:
    - shell: bash
      run: echo /opt/toolchain/bin >> "$GITHUB_PATH"
`

// withGo gives the job setup-go, and a user who is not root, as on a runner.
func (a *act) withGo() {
	setup := a.t.TempDir()
	write(a.t, filepath.Join(setup, "action.yml"), setupGo)
	a.flags = append(a.flags, "--local-repository", "actions/setup-go@v6="+setup)
	goroot := mustRun(a.t, command(a.t, "go", "env", "GOROOT"))
	a.options = append(a.options, "--volume="+goroot+":/opt/toolchain:ro", "--user=1000:1000")
}

func TestTheHostActionUsesAToolchainFromAnEarlierStep(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{
		fixTask: task("base_check: off"), "go.mod": "module slugify\n\ngo 1.21\n", "slugify.go": "package slugify\n",
	})
	a.model(model.Step{Shell: "echo $(id -u) $(go version) && " + writes(fixed), Then: done})
	a.options = []string{claudeInstalled(t)}
	a.withGo()
	log := a.start(example(t, "host"), a.hub.ScheduleEvent()).exits(0).log()

	wantText(t, wantDraft(t, a.hub, "fix").Body, "go vet ./...", "go test ./...")
	wantText(t, log, "< ok: 1000 go version go", "outcome=completed", "Success - Post OWNER/salvage/action/host@v1")
	conforms(t, a.hub)
}

func TestActsPostStepFinishesAMainStepThatWasKilled(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{fixTask: prompt})
	server := a.model(model.Step{Shell: writes(fixed)}, model.Step{Hang: model.Silent})
	a.options = []string{claudeInstalled(t)}
	run := a.start(readmeWorkflow(t), a.hub.ScheduleEvent())
	run.await("the agent made its fix", func() bool {
		return slices.ContainsFunc(server.Requests(), func(r model.Request) bool { return r.Step == 2 })
	})
	a.killSalvage()

	wantText(t, run.exits(1).log(), "The main step was killed", "Success - Post OWNER/salvage@v1")
	wantKept(t, a.hub, fixed)
	wantText(t, onlyIssue(t, a.hub).Body, "**Incomplete.**", "cancelled")
	conforms(t, a.hub)
}

func TestWorkThatCannotBePushedEndsAsAnArtifact(t *testing.T) {
	t.Parallel()
	a := newAct(t, hub.Files{fixTask: prompt})
	a.model(mends())
	a.options = []string{claudeInstalled(t)}
	a.hub.RefusePushes()
	wantText(t, a.start(readmeWorkflow(t), a.hub.ScheduleEvent()).exits(1).log(), "verdict=green")

	zips := glob(t, a.artifacts, "*", "salvage-*", "*.zip")
	if len(zips) != 1 || len(a.hub.Pulls()) > 0 {
		t.Fatalf("the artifacts are %v and the pull requests %v, want one artifact alone", zips, a.hub.Pulls())
	}
	archive, err := zip.OpenReader(zips[0])
	check(t, err)
	defer archive.Close()
	content, err := fs.ReadFile(archive, archive.File[0].Name)
	check(t, err)
	bundle := filepath.Join(t.TempDir(), "work.bundle")
	write(t, bundle, string(content))
	a.hub.Git("fetch", "--quiet", bundle, "refs/*:refs/*")
	wantKept(t, a.hub, fixed)
	wantText(t, onlyIssue(t, a.hub).Body, "/artifacts/")
	conforms(t, a.hub)
}
