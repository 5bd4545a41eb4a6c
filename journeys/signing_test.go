package journeys

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

var signs = stage.Inputs{"sign_commits": "true"}

// wantSigned checks that the draft, its status, the result and the work's ref all name one signed commit.
func (w world) wantSigned(task work.TaskResult) {
	w.t.Helper()
	draft := w.wantDraftOf(task)
	if !w.Signed(task.SHA) || task.Tree != w.Git("rev-parse", task.SHA+"^{tree}") || len(task.Problems) > 0 {
		w.t.Errorf("the result is %+v, and the commit:\n%s", task, w.Git("cat-file", "commit", task.SHA))
	}
	if record := w.lastRecord(); record.Commit != task.SHA || w.Git("rev-parse", record.Ref) != task.SHA {
		w.t.Errorf("the record is %+v", record)
	}
	wantText(w.t, draft.Body, "/salvage merge "+task.SHA)
}

func TestGitHubSignsWhereARuleAsks(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for _, branches := range []string{"main", "salvage/**"} {
		t.Run(branches, func(t *testing.T) {
			w := newWorld(t, nil)
			ruleset(branches, "required_signatures")(w)
			const odd = "; echo x > run; chmod +x run; ln -s a link; git init -q $HOME/lib; git -C $HOME/lib " +
				"-c user.name=A -c user.email=a@localhost commit -q --allow-empty -m x; " +
				"git -c protocol.file.allow=always submodule add $HOME/lib lib"
			task := w.run(agentRuns(fix + odd)).Task()
			w.wantSigned(task)
			wantText(t, w.Git("ls-tree", "--format=%(objectmode) %(path)", task.SHA), "100755 run", "120000 link", "160000 lib")
		})
	}
}

func TestSigningKeepsAMergesParents(t *testing.T) {
	slow.Test(t)
	w, head, tip := conflictingDraft(t)
	task := w.run(agentRuns(merges, signs)).Task()
	w.wantMergeOf(task, head, tip)
	wantText(t, w.Git("cat-file", "commit", task.SHA), "\ngpgsig ")
}

func TestABaseThatSalvageMadeIsSignedToo(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, hub.Files{".github/workflows/ci.yml": "old\n"})
	w.RefuseWorkflowsOffDefault()
	ruleset("**", "required_signatures")(w)
	job := w.nightly()
	w.Commit(hub.DefaultBranch, hub.Files{".github/workflows/ci.yml": "new\n", "a": "theirs\n"})
	w.wantSigned(stage.RunStep(t, job, agentRuns(fix)).Task())
}

func TestACommitThatIsNotTheVerifiedOneIsNeverPublished(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	for name, answer := range map[string]func(w world) hub.Fault{
		"another tree": func(w world) hub.Fault {
			other := w.Commit("other", hub.Files{"a": "ok\n", "planted": "x\n"})
			return hub.Fault{Status: http.StatusCreated, Body: fmt.Sprintf(`{"sha": %q}`, other)}
		},
		"no commit": func(world) hub.Fault { return hub.Fault{Status: http.StatusCreated, Body: `{"sha": "--all"}`} },
		"a refusal": func(world) hub.Fault { return hub.Fault{Status: http.StatusUnprocessableEntity} },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.Always(hub.On("POST", "/git/commits"), answer(w))
			step := w.run(agentRuns(fix, signs))
			wantCode(t, step.Process, work.ExitFailed)
			w.wantChanged(step.Task(), "a")
			wantText(t, w.onlyDraft().Body, "The commit is not signed")
		})
	}
}

func TestAKillAfterSigningLeavesOneDraftThatThePostStepOwnsTo(t *testing.T) {
	slow.Test(t)
	w, started := newWorld(t, nil), make(chan *stage.Step, 1)
	w.Once(hub.On("POST", "/git/commits"), hub.Fault{After: true, Status: http.StatusBadGateway})
	kill := func() { (<-started).Signal(syscall.SIGKILL) }
	w.Once(hub.On("POST", "/pulls"), hub.Fault{After: true, Drop: true, Do: kill})
	step := stage.StartStep(t, w.nightly(), agentRuns(fix, signs))
	started <- step
	step.Wait()
	step.Post()
	w.wantSigned(step.Task())
}

func TestAPersonalTokenCannotSign(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	personal := stage.Inputs{"github_token": w.TokenFor(hub.Writer)}
	step := w.run(agentRuns(fix, signs, personal))
	wantCode(t, step.Process, work.ExitRefused)
	wantText(t, step.Log(), "signs no commit for a personal token")

	ruleset("main", "required_signatures")(w)
	step = w.run(agentRuns(fix, personal))
	wantText(t, step.Log(), "git commit --amend -S")
	wantText(t, w.Git("log", "-1", "--format=%an <%ae>", step.Task().SHA), hub.Writer+" <"+w.Email(hub.Writer)+">")
}

func TestTheTokensBotIsTheAuthorAndSignsOff(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, nil)
	sha := w.run(agentRuns(fix, stage.Inputs{"signoff": "true"})).Task().SHA
	const bot = "github-actions[bot] <41898282+github-actions[bot]@users.noreply.127.0.0.1>"
	got := w.Git("log", "-1", "--format=%an <%ae>%n%(trailers)", sha)
	if got != bot+"\nSalvage-Task: fix\nSigned-off-by: "+bot {
		t.Errorf("the commit has:\n%s", got)
	}
}
