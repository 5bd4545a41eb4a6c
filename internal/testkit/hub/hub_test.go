package hub_test

import (
	"encoding/base64"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/testkit/hub"
)

// shell runs a script in a directory, with the real git and nothing of this process's environment but PATH.
func shell(t *testing.T, dir, script string) (string, error) {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func mustShell(t *testing.T, dir, script string) string {
	t.Helper()
	out, err := shell(t, dir, script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func checkedOut(t *testing.T, style hub.CheckoutStyle) (*hub.Hub, string) {
	t.Helper()
	t.Parallel()
	h := hub.New(t)
	h.Commit("main", hub.Files{"a": "older\n", "gone": "x"})
	h.Commit("main", hub.Files{"a": "old\n", "gone": hub.Deleted, "run": "#!/bin/sh\n"})
	return h, h.NewJob(h.ScheduleEvent(), style).Workspace
}

const pushAll = "git add -A; git commit -qm work; git push origin HEAD:refs/salvage/t/1"

func TestCheckoutPushesWithItsStoredToken(t *testing.T) {
	for name, style := range map[string]hub.CheckoutStyle{"v4": hub.CheckoutV4, "v6": hub.CheckoutV6} {
		t.Run(name, func(t *testing.T) {
			h, dir := checkedOut(t, style)
			const script = "git rev-list --count HEAD; git branch --show-current; ls; test -x run; " +
				"grep -c extraheader .git/config || true"
			got := mustShell(t, dir, script)
			if want := "1\nmain\na\nrun\n" + map[string]string{"v4": "1", "v6": "0"}[name]; got != want {
				t.Errorf("the checkout shows %q, want %q", got, want)
			}
			// Above a mebibyte git probes first, and then sends in chunks.
			noise := make([]byte, 3<<20)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			if err := os.WriteFile(filepath.Join(dir, "noise"), noise, 0o644); err != nil {
				t.Fatal(err)
			}
			mustShell(t, dir, pushAll)
			if content, _ := h.File("refs/salvage/t/1", "noise"); content != string(noise) {
				t.Error("the pushed file differs")
			}
			calls := h.Calls()
			if len(calls) != 1 || calls[0].Login != hub.Bot || !cmp.Equal(calls[0].Refs, []string{"refs/salvage/t/1"}) {
				t.Errorf("calls = %v, want one push by the bot", calls)
			}
		})
	}
}

func TestGitNeedsOneValidToken(t *testing.T) {
	h, dir := checkedOut(t, hub.CheckoutNoToken)
	header := func(token string) string {
		return " -c 'http.extraheader=Authorization: basic " + base64.StdEncoding.EncodeToString([]byte("x:"+token)) + "'"
	}
	for script, want := range map[string]string{
		"git fetch":                        "could not read Username",
		"git" + header("wrong") + " fetch": "could not read Username",
		"git" + header(hub.Token) + header(hub.Token) + " fetch":            "Duplicate header",
		"git" + header(h.TokenFor("reader")) + " push origin HEAD:refs/x/y": "denied to reader",
	} {
		if out, err := shell(t, dir, script); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: %v, %q; want a failure with %q", script, err, out, want)
		}
	}
}

func TestPartialCloneAndFetchBySHA(t *testing.T) {
	h, _ := checkedOut(t, hub.CheckoutNoToken)
	url := strings.Replace(h.RepoURL, "://", "://x:"+hub.Token+"@", 1) + ".git"
	fork := h.Pull(h.AddPull(hub.Pull{Head: "main", Fork: true, Author: "stranger"}, hub.Files{"a": "theirs\n"}))
	got := mustShell(t, t.TempDir(), "git clone -q --filter=blob:none "+url+" .; "+
		"git rev-list --objects --missing=print HEAD | grep -c '^?'; "+
		"git fetch -q origin "+fork.HeadSHA+"; git show FETCH_HEAD:a")
	if got != "2\ntheirs" || h.Tip("main") == fork.HeadSHA {
		t.Errorf("got %q, want two missing blobs and the fork's file, which is not on main", got)
	}
}

func TestRefusedPushes(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*hub.Hub)
		change  string
		want    []string
	}{
		"all": {(*hub.Hub).RefusePushes, "echo ok >a", []string{"GH013", "[remote rejected]"}},
		"permission": {
			func(h *hub.Hub) { h.Deny("contents: write") }, "echo ok >a", []string{"denied to github-actions[bot]", "403"},
		},
		"workflow": {(*hub.Hub).RefuseWorkflows, "mkdir -p .github/workflows; echo on: >.github/workflows/x.yml", []string{
			"(refusing to allow a GitHub App to create or update workflow `.github/workflows/x.yml` " +
				"without `workflows` permission)",
		}},
		"a workflow that no branch has any more": {
			func(h *hub.Hub) {
				h.RefuseWorkflows()
				h.Commit("old", hub.Files{".github/workflows/x.yml": "on: push\n"})
				h.Git("update-ref", "refs/tags/old", "refs/heads/old")
				h.Commit("old", hub.Files{".github/workflows/x.yml": "on: issues\n"})
			},
			"git fetch -q origin refs/tags/old; git checkout -q FETCH_HEAD; echo ok >a",
			[]string{"workflow `.github/workflows/x.yml` without"},
		},
		"secret in an earlier commit": {
			func(h *hub.Hub) { h.ProtectSecret("hunter2") },
			"printf 'a\\nhunter2\\n' >'my key'; git add -A; git commit -qm key; rm 'my key'",
			[]string{"GH013", "Push cannot contain secrets", "path: my key:2"},
		},
		"large file": {
			func(*hub.Hub) {}, "head -c 105000000 /dev/zero >big",
			[]string{"GH001", "File big is 100.14 MB", "pre-receive hook declined"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h, dir := checkedOut(t, hub.CheckoutV4)
			c.arrange(h)
			out, err := shell(t, dir, c.change+"; "+pushAll)
			for _, want := range c.want {
				if err == nil || !strings.Contains(out, want) {
					t.Errorf("push: %v, want a failure with %q in:\n%s", err, want, out)
				}
			}
			if _, kept := h.File(mustShell(t, dir, "git rev-parse HEAD"), "a"); kept || len(h.Refs("refs/salvage/")) > 0 {
				t.Error("the hub kept something of the refused push")
			}
		})
	}
}

func TestRulesPassOtherPushes(t *testing.T) {
	h, dir := checkedOut(t, hub.CheckoutV4)
	h.Commit("main", hub.Files{".github/workflows/x.yml": "on: push\n"})
	h.RefuseWorkflows()
	h.ProtectSecret("hunter2")
	mustShell(t, dir, "git pull -q origin main; echo ok >a; "+pushAll)
	if content, _ := h.File("refs/salvage/t/1", "a"); content != "ok\n" {
		t.Errorf("a = %q after the push", content)
	}
}

func TestPushFaults(t *testing.T) {
	for name, fault := range map[string]hub.Fault{
		"before": {Status: http.StatusBadGateway}, "after": {Status: http.StatusBadGateway, After: true},
	} {
		t.Run(name, func(t *testing.T) {
			h, dir := checkedOut(t, hub.CheckoutV4)
			h.Once(hub.PushTo("refs/salvage/"), fault)
			if out, err := shell(t, dir, "echo ok >a; "+pushAll); err == nil || !strings.Contains(out, "502") {
				t.Errorf("push: %v, %q; want a 502", err, out)
			}
			if _, landed := h.File("refs/salvage/t/1", "a"); landed != fault.After {
				t.Errorf("landed = %v", landed)
			}
		})
	}
}

func TestPullFollowsItsBranch(t *testing.T) {
	h, dir := checkedOut(t, hub.CheckoutV4)
	n := h.AddPull(hub.Pull{Head: "topic"}, hub.Files{"b": "1"})
	sha := mustShell(t, dir, "git fetch -q origin topic; git checkout -q FETCH_HEAD; "+
		"git commit -q --allow-empty -m more; "+
		"git push -q origin HEAD:topic; git rev-parse HEAD")
	if h.Pull(n).HeadSHA != sha || h.Refs("refs/pull/")["refs/pull/1/head"] != sha {
		t.Errorf("the head is %s and the refs are %v, want %s", h.Pull(n).HeadSHA, h.Refs("refs/pull/"), sha)
	}
	if out, err := shell(t, dir, "git push -f origin main:refs/pull/1/head"); err == nil {
		t.Errorf("refs/pull took a push: %s", out)
	}
	merge := h.NewJob(h.PullEvent("synchronize", n), hub.CheckoutV6).Workspace
	if got := mustShell(t, merge, "git branch --show-current; git cat-file -p HEAD | grep -c ^parent"); got != "2" {
		t.Errorf("the checkout for pull_request shows %q, want a detached merge", got)
	}
	if mustShell(t, dir, "git push -q origin :topic"); !h.Pull(n).Closed {
		t.Error("the pull request outlived its branch")
	}
}

func TestMergeClosesIssuesByKeyword(t *testing.T) {
	h, _ := checkedOut(t, hub.CheckoutV4)
	named, other := h.AddIssue(hub.Issue{}), h.AddIssue(hub.Issue{})
	n := h.AddPull(hub.Pull{Head: "topic", Body: "Closes #1, see #2", Draft: true}, hub.Files{"b": "1"})
	base := h.Commit("main", hub.Files{"c": "2"})
	sha := h.Merge(n)
	if got := h.Git("show", "--format=%P", "--name-only", "main"); got != base+"\n\nb" || h.Tip("main") != sha {
		t.Errorf("main shows %q, want one commit on %s that adds b", got, base)
	}
	if !h.Issue(named).Closed || h.Issue(other).Closed {
		t.Errorf("issues = %+v, want only the first closed", h.Issues())
	}
}
