package publish_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/repo"
)

func TestARefusedPushIsTriedOnceAndGetsItsOwnRemedy(t *testing.T) {
	hookSays := func(words string) func(*testing.T, *hub.Hub) {
		return func(t *testing.T, h *hub.Hub) {
			hooks := t.TempDir()
			h.Git("config", "core.hooksPath", hooks)
			script := "#!/bin/sh\necho '" + words + "'\nexit 1\n"
			if err := os.WriteFile(filepath.Join(hooks, "pre-receive"), []byte(script), 0o755); err != nil {
				t.Fatal(err)
			}
		}
	}
	forbid := func(_ *testing.T, h *hub.Hub) { h.Always(hub.Of(hub.Push), hub.Fault{Status: http.StatusForbidden}) }
	for task, c := range map[string]struct {
		refuse func(*testing.T, *hub.Hub)
		remedy string
	}{
		"issue-401":  {hookSays("no"), "no ruleset or hook"},
		"issue-512":  {hookSays("no"), "no ruleset or hook"},
		"fix-tls":    {hookSays("no"), "no ruleset or hook"},
		"deadline":   {hookSays("no"), "no ruleset or hook"},
		"timeout":    {hookSays("the check failed due to timeout: HTTP 502"), "no ruleset or hook"},
		"workflow":   {hookSays("refusing to allow salvage/workflow: see the workflow"), "no ruleset or hook"},
		"app403":     {forbid, "contents: write"},
		"secret":     {func(_ *testing.T, h *hub.Hub) { h.RefusePushes() }, "or branch protection"},
		"protection": {func(_ *testing.T, h *hub.Hub) { h.ProtectSecret("old") }, "Push protection"},
		"in-the-way": {func(_ *testing.T, h *hub.Hub) { h.Commit("salvage", hub.Files{"b": "new\n"}) }, "is in the way"},
	} {
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			h := hub.New(t)
			base := h.Commit(hub.DefaultBranch, hub.Files{"a": "old\n"})
			var pushes atomic.Int32
			h.Intercept(func(call hub.Call) *hub.Fault {
				if hub.PushTo("refs/")(call) {
					pushes.Add(1)
				}
				return nil
			})
			c.refuse(t, h)
			err := pushOnTop(t, h, base, "refs/heads/salvage/"+task)
			if err == nil {
				t.Fatal("the push was taken")
			}
			if got := vault.Remedy(err); !strings.Contains(got, c.remedy) || pushes.Load() != 1 {
				t.Errorf("after %d pushes the remedy is %q, want one with %q, for:\n%v", pushes.Load(), got, c.remedy, err)
			}
		})
	}
}

// pushOnTop pushes a new commit from a vault of its own, and gives the push's error.
func pushOnTop(t *testing.T, h *hub.Hub, base, ref string) error {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	git, err := vault.NewGit([]string{"PATH=" + repo.Path()})
	check(err)
	remote := vault.Remote{URL: h.RepoURL, Token: func(context.Context) (string, error) { return hub.Token, nil }}
	v, err := vault.Create(t.Context(), git, t.TempDir(), vault.Source{}, remote)
	check(err)
	_, err = v.Fetch(t.Context(), base, 1)
	check(err)
	commit, err := v.Commit(t.Context(), base, "Work\n", base)
	check(err)
	_, err = v.Push(t.Context(), vault.Update{Ref: ref, New: commit})
	return err
}
