package journeys

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/deliver/handoff"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// handed is what a first job has left in its folder. Each test that publishes it has a repository of its own.
type handed struct {
	from   world
	folder string
	inputs stage.Inputs
}

func handOver(t *testing.T, files hub.Files, inputs stage.Inputs) handed {
	t.Helper()
	w := world{hub.New(t), t}
	w.Commit(hub.DefaultBranch, hub.Files{"a": "old\n"})
	w.Commit(hub.DefaultBranch, files)
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	job := w.nightly()
	w.first(job, inputs, noArtifacts)
	return handed{w, folderOf(job), inputs}
}

// copied is a parcel in a copy of the folder, for a copy of the repository.
type copied struct {
	world
	dir    string
	inputs stage.Inputs
}

func (h handed) copy(t *testing.T, task string) copied {
	t.Helper()
	t.Parallel()
	w, folder := world{hub.New(t), t}, t.TempDir()
	w.Git("fetch", "-q", "--update-head-ok", h.from.Dir, "+refs/heads/*:refs/heads/*")
	w.AddIssue(hub.Issue{Title: "Make a hold ok"})
	must(t, os.CopyFS(folder, os.DirFS(h.folder)))
	dirs, _ := filepath.Glob(filepath.Join(folder, "task-"+task+"-*"))
	return copied{w, dirs[0], plus(h.inputs, stage.Inputs{"handoff": folder, "mode": "publish"})}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c copied) publish() *stage.Step { return c.run(c.inputs) }

func (c copied) manifest() string { return filepath.Join(c.dir, "salvage-handoff.json") }

func (c copied) bundle() string {
	files, _ := filepath.Glob(filepath.Join(c.dir, "*.bundle"))
	return files[0]
}

func (c copied) edit(change func(m *handoff.Manifest)) {
	var m handoff.Manifest
	must(c.t, json.Unmarshal([]byte(textIn(c.manifest())), &m))
	change(&m)
	text, _ := json.Marshal(m)
	must(c.t, os.WriteFile(c.manifest(), text, 0o644))
}

// reseal gives the parcel another bundle, with a manifest to match.
func (c copied) reseal(bundle, commit string) {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(bundle)))
	must(c.t, os.Remove(c.bundle()))
	must(c.t, os.WriteFile(filepath.Join(c.dir, sum[:12]+".bundle"), []byte(bundle), 0o644))
	c.edit(func(m *handoff.Manifest) {
		m.Task.Bundle = handoff.Bundle{Size: int64(len(bundle)), SHA256: sum}
		if commit != "" {
			m.Task.Pieces[0].Commit = commit
		}
	})
}

// forge replaces the work by the commit that a script leaves at HEAD, in a clone of the default branch.
func (c copied) forge(script string) {
	dir := c.t.TempDir()
	cmd := exec.Command("sh", "-ec", "git clone -q "+c.Dir+" .; git config user.name x; git config user.email x@x; "+
		"tree() { printf '%s\\n' \"$@\" | git mktree; }; blob=$(echo ok | git hash-object -w --stdin); "+script+
		"; git bundle create -q .git/out HEAD --not --remotes; git rev-parse HEAD")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + repo.Path(), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%v\n%s", err, out)
	}
	c.reseal(textIn(dir, ".git", "out"), strings.TrimSpace(string(out)))
}

const commitTree = `git update-ref HEAD $(git commit-tree -p HEAD -m x $t)`

var onIssue = agentRuns(fix, stage.Inputs{"issue": "1"})

func TestAFolderThatCannotBeBelievedIsRefusedWithNothingWritten(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	h := handOver(t, hub.Files{"b": "x\n"}, plus(onIssue, stage.Inputs{"digest": "true"}))
	account := func(change func(*handoff.Account)) func(copied) {
		return func(c copied) { c.edit(func(m *handoff.Manifest) { change(m.Task.Account) }) }
	}
	for name, c := range map[string]struct {
		tamper func(c copied)
		says   string
	}{
		"a manifest cut short": {func(c copied) { must(c.t, os.Truncate(c.manifest(), 300)) }, "cut short"},
		"a bundle cut short":   {func(c copied) { must(c.t, os.Truncate(c.bundle(), 300)) }, "cut short"},
		"a task's folder gone": {func(c copied) { must(c.t, os.RemoveAll(c.dir)) }, "is missing"},
		"another issue":        {func(c copied) { c.edit(func(m *handoff.Manifest) { m.Task.Issue = 2 }) }, "for issue 2"},
		"another task":         {func(c copied) { c.inputs["name"] = "other" }, "not given that task"},
		"green with a failed gate": {
			account(func(a *handoff.Account) { a.Evidence.Gates[0].ExitCode = 1 }), "has not passed its gates",
		},
		"a pack cut short, and sealed": {func(c copied) { c.reseal(textIn(c.bundle())[:300], "") }, "cannot be used"},
		"a tree with .git in it": {func(c copied) {
			c.forge(`t=$(tree "040000 tree $(tree "100644 blob $blob	config")	.git"); ` + commitTree)
		}, "cannot be used"},
		"a million files in six trees": {func(c copied) {
			c.forge(`e="100644 blob $blob"; for i in $(seq 6); do t=$(seq 10 | sed "s/^/$e	$(printf %010d 0)/" | git mktree)
				e="040000 tree $t"; done; ` + commitTree)
		}, "more files than can be listed"},
		"a history of its own": {func(c copied) { c.forge("git checkout -q --orphan x; git commit -qm x") }, "0 parents"},
	} {
		t.Run(name, func(t *testing.T) {
			parcel := h.copy(t, "fix")
			c.tamper(parcel)
			before := parcel.state()
			step := parcel.publish()
			wantCode(t, step.Process, work.ExitRefused)
			wantText(t, step.Task().Reason, "handoff of fix", c.says)
			parcel.wantState(before)
		})
	}
}

func TestABadTaskIsRefusedAndTheOthersAreDelivered(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	tasks := hub.Files{"tasks/bad.md": "Fix", "tasks/good.md": "Fix"}
	h := handOver(t, tasks, agentRuns(fix, stage.Inputs{"name": "", "prompt": "", "tasks": "tasks/*.md"}))
	t.Run("a link", func(t *testing.T) {
		c := h.copy(t, "bad")
		outside, inside := filepath.Join(t.TempDir(), "bundle"), c.bundle()
		must(t, os.Rename(inside, outside))
		must(t, os.Symlink(outside, inside))
		step := c.publish()
		wantCode(t, step.Process, work.ExitIncomplete)
		wantText(t, taskNamed(t, step.Result(), "bad").Reason, "is a link")
		c.wantDraftOf(taskNamed(t, step.Result(), "good"))
	})
}

func TestAForgedCommitBringsNothingButItsTree(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	h := handOver(t, hub.Files{"b": "x\n"}, onIssue)
	t.Run("its words and its author", func(t *testing.T) {
		c := h.copy(t, "fix")
		c.forge(fix + "; git commit -qam 'Closes #7 @everyone' --author 'Boss <boss@localhost>'")
		const loud = "<img src=x> @everyone closes #7 [x](http://localhost)"
		c.edit(func(m *handoff.Manifest) {
			a := m.Task.Account
			a.Reason, a.Timeline, a.Evidence.Detail = loud, []string{loud}, loud
		})
		task := c.publish().Task()
		wantNoText(t, c.wantDraftOf(task).Body, " <img", " @everyone", " #7", " [x](")
		wantNoText(t, c.Git("cat-file", "commit", task.SHA), "#7", "Boss")
	})
	for name, c := range map[string]struct {
		tamper  func(c copied)
		verdict work.Verdict
	}{
		"hidden commits": {func(c copied) {
			c.forge("echo x > hidden; git add .; git commit -qm x; git rm -q hidden; " + fix + "; git commit -qam y")
		}, work.Unverified},
		"a file over the limit": {func(c copied) {
			c.forge(fix + "; truncate -s 101M hidden; git add .; git commit -qm x")
		}, work.Unverified},
		"another branch": {func(c copied) {
			c.Commit("other", hub.Files{"theirs": "x\n"})
			c.forge("git checkout -q other; " + fix + "; git commit -qam x")
		}, work.Green},
		"other gates": {func(c copied) {
			c.edit(func(m *handoff.Manifest) { m.Task.Account.Evidence.Gates[0].Command = "true" })
		}, work.Unverified},
	} {
		t.Run(name, func(t *testing.T) {
			parcel := h.copy(t, "fix")
			c.tamper(parcel)
			task := parcel.publish().Task()
			wantFacts(t, task, work.Finished, c.verdict, work.Incomplete)
			parcel.wantFile(task.Preserved[0], "a", "ok\n")
			wantNoText(t, parcel.Git("log", "--all", "--name-only"), "hidden")
			if len(parcel.Pulls())+len(parcel.Refs("refs/heads/salvage/")) > 0 {
				t.Error("it got a draft")
			}
			if c.verdict != work.Green {
				parcel.wantNothingGreen()
			}
		})
	}
	t.Run("the name of an earlier run", func(t *testing.T) {
		c := h.copy(t, "fix")
		earlier := c.run(plus(onIssue, stage.Inputs{"command": half}))
		c.edit(func(m *handoff.Manifest) { m.Run = earlier.Result().Run })
		c.wantDraftOf(c.publish().Task())
		c.wantFile(earlier.Task().Preserved[0], "a", "half\n")
	})
}

func TestTheSecondJobTakesTheCommandAndThePermissionFromItsOwnEvent(t *testing.T) {
	slow.Test(t)
	d := newDesk(t, fix, nil)
	say := func(author, body string) *hub.Job {
		id := d.AddComment(hub.Comment{Number: theIssue, Author: author, Body: body})
		return d.NewJob(d.CommentEvent("created", id), hub.CheckoutV6)
	}
	job := say(hub.Writer, "/salvage run")
	d.first(job, d.inputs)
	for _, other := range [][2]string{
		{"stranger", "/salvage run"}, {"stranger", "Thanks"}, {hub.Writer, "/salvage status"}, {hub.Writer, "Thanks"},
	} {
		d.second(say(other[0], other[1]), plus(d.inputs, stage.Inputs{"handoff": folderOf(job)}))
		if refs := d.Refs(work.RefPrefix); len(refs)+len(d.Pulls()) > 0 {
			t.Fatalf("%q gave the refs %v", other, refs)
		}
	}
}
