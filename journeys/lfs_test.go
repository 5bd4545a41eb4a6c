package journeys

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"salvage/internal/git/lfs"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

const (
	lfsRule = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
	addsLFS = fix + "; echo new > new.bin"
)

// lfsWorld has a file in LFS, which a job checks out as a pointer. It fails the test if a ref is ever pushed before the
// object that addsLFS makes.
func lfsWorld(t *testing.T) world {
	w := newWorld(t, hub.Files{".gitattributes": lfsRule, "old.bin": hub.LFSPointer("old\n")})
	w.AddLFS("old\n")
	t.Cleanup(func() {
		if w.onRefs("new.bin") != "" && !w.HasLFS("new\n") {
			t.Error("a ref names an object that the server lacks")
		}
	})
	return w
}

// withClient runs a script in a directory, with the real git-lfs.
func withClient(t *testing.T, dir, script string) {
	t.Helper()
	client, err := exec.LookPath("git-lfs")
	if err != nil {
		t.Skip("git-lfs is not installed")
	}
	cmd := exec.Command("sh", "-ec", "git lfs install --skip-repo; "+script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + repo.Path() + ":" + filepath.Dir(client), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestLFSFilesArePublishedAsPointers(t *testing.T) {
	slow.Test(t)
	w := lfsWorld(t)
	w.Intercept(func(c hub.Call) *hub.Fault {
		if c.Kind == hub.Push && !w.HasLFS("new\n") {
			t.Errorf("%v came before the object", c)
		}
		return nil
	})
	const hasContent = "grep -qx new new.bin && grep -qx old moved.bin && git diff --quiet HEAD"
	inputs := stage.Inputs{"verify": hasContent, "clean_verify": "auto"}
	task := w.run(agentRuns(addsLFS+"; git mv old.bin moved.bin", inputs)).Task()
	wantFacts(t, task, work.Finished, work.Green, work.Completed)
	w.wantFile(task.SHA, "new.bin", hub.LFSPointer("new\n"))
	w.wantFile(task.SHA, "moved.bin", hub.LFSPointer("old\n"))

	address := strings.Replace(w.RepoURL, "//", "//x-access-token:"+hub.Token+"@", 1)
	withClient(t, t.TempDir(), "git clone -q -b salvage/fix "+address+" .; "+hasContent)
}

func TestLFSOnALaptop(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	l := stage.NewLocal(t, map[string]string{"a": "old\n", ".gitattributes": lfsRule})
	withClient(t, l.Dir, "echo old > old.bin; git add -A; git -c user.name=A -c user.email=a@localhost commit -qm Add")
	run := l.Salvage("run", "--name", "fix", "--prompt", "Add a file", "--command", "cat old.bin old.bin > new.bin",
		"--verify", "test $(grep -cx old new.bin) = 2")
	wantCode(t, run, work.ExitOK)
	withClient(t, l.Dir, "git switch -q salvage/fix; test $(grep -cx old new.bin) = 2; git lfs fsck")
}

func TestWhatTheLFSServerRefusesIsLeftOutAndBundled(t *testing.T) {
	slow.Test(t)
	w := lfsWorld(t)
	w.Always(hub.Of(hub.LFS), hub.Fault{Status: http.StatusForbidden, Message: "This repository is over its data quota."})
	step := w.run(agentRuns(addsLFS))
	wantFacts(t, step.Task(), work.Finished, work.Green, work.Salvaged)
	w.wantChanged(step.Task(), "a")
	wantLeftOutPaths(t, step.Task(), work.LeftOut{Path: "new.bin", Reason: work.LeftLFS})
	wantText(t, step.Log(), "over its data quota")
	wantText(t, w.follow(w.onlyDraft().Body, "new.bin"), "new\n")
}

func TestNoLFSFaultLosesAnObject(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	pointer, _ := lfs.Parse([]byte(hub.LFSPointer("new\n")))
	for n, request := range []string{"batch", "upload", "verify"} {
		call := hub.Call{Kind: hub.LFS}
		for _, f := range []callFault{{call, n, false, false}, {call, n, true, false}, {call, n, false, true}} {
			t.Run(fmt.Sprintf("%s after=%t lasting=%t", request, f.after, f.lasting), func(t *testing.T) {
				w := lfsWorld(t)
				calls := f.bringOn(w)
				step := w.run(agentRuns(addsLFS))
				if int(calls.Load()) <= n {
					t.Fatal("the fault was never met")
				}
				if !f.lasting {
					wantFacts(t, step.Task(), work.Finished, work.Green, work.Completed)
					return
				}
				wantCode(t, step.Process, work.ExitFailed)
				wantText(t, w.follow(step.Job.Summary(), ".git/"+pointer.Path()), "new\n")
			})
		}
	}
}

func TestTheAgentsLFSConfigIsNotObeyed(t *testing.T) {
	slow.Test(t)
	w := lfsWorld(t)
	var asked atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
	defer other.Close()
	agent := addsLFS + "; git config -f .lfsconfig lfs.url " + other.URL + "; git config lfs.url " + other.URL
	w.wantChanged(w.run(agentRuns(agent, stage.Inputs{"clean_verify": "auto"})).Task(), ".lfsconfig", "a", "new.bin")
	if asked.Load() {
		t.Error("the server that the agent named was asked")
	}
}
