//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/model"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// Tokens that are stored in the job beside its own. They open nothing.
const (
	submoduleToken = "ghs_dummy-of-the-submodule"
	scriptToken    = "dummy-of-an-earlier-step-93Kd"
)

func basic(token string) string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
}

// withSecrets is a job that has them wherever a runner, actions/checkout v4 and v6, and earlier steps leave them.
func withSecrets(t *testing.T) *runner {
	t.Helper()
	r := newRunner(t, onAnIsland, hub.Files{"probe": read(t, "testdata", "probe.sh")}, func(h *hub.Hub) {
		// The submodule is the repository's own first commit.
		first := h.Tip(hub.DefaultBranch)
		h.Commit(hub.DefaultBranch, hub.Files{
			".gitmodules": "[submodule \"lib\"]\n\tpath = lib\n\turl = " + h.RepoURL + "\n",
		})
		mktree := command(t, "git", "-C", h.Dir, "mktree")
		mktree.Stdin = strings.NewReader(h.Git("ls-tree", hub.DefaultBranch) + "\n160000 commit " + first + "\tlib\n")
		commit := h.Git("commit-tree", "-p", hub.DefaultBranch, "-m", "Add lib", mustRun(t, mktree))
		h.Git("branch", "--force", hub.DefaultBranch, commit)
	})
	// An empty value starts the list of headers anew: GitHub refuses a request that has two.
	header := "http." + r.hub.URL + "/.extraheader"
	r.later(fmt.Sprintf(`git -c '%[1]s=' -c '%[1]s=AUTHORIZATION: basic %[2]s' submodule --quiet update --init
		git config '%[1]s' ''; git config --add '%[1]s' 'AUTHORIZATION: basic %[2]s'
		git -C lib config '%[1]s' 'AUTHORIZATION: basic %[3]s'
		echo 'deploy --token %[4]s' | tee %[5]s/earlier-step.sh > %[5]s/_github_home/.netrc`,
		header, basic(hub.Token), basic(submoduleToken), scriptToken, r.job.Temp))

	var needles []string
	runtimeToken := r.job.Getenv("ACTIONS_RUNTIME_TOKEN")
	for _, secret := range []string{hub.Token, basic(hub.Token), basic(submoduleToken), scriptToken, runtimeToken} {
		letters := []rune(secret)
		slices.Reverse(letters)
		needles = append(needles, string(letters))
	}
	files := []string{"/github/home/.netrc", "/github/runner_temp/earlier-step.sh", "/proc/1/environ"}
	for _, path := range slices.Concat(
		glob(t, r.job.Temp, "git-credentials-*"), glob(t, r.job.Temp, "_runner_file_commands", "*"),
	) {
		check(t, os.Chmod(path, 0o666))
		files = append(files, strings.TrimPrefix(r.translate("="+path), "="))
	}
	r.env = append(r.env, "PROBE_NEEDLES="+strings.Join(needles, " "), "PROBE_FILES="+strings.Join(files, " "),
		"GITHUB_TOKEN="+hub.Token, "UNDER_ANOTHER_NAME=Bearer "+hub.Token, "SALVAGE_SANDBOX_ALLOW=/tmp/open.sock")
	r.options = append(r.options, "--volume="+dummySocket(t)+":/tmp/open.sock")
	return r
}

// permissions gives the mode and the access list of each file of the job, and of its socket.
func permissions(r *runner) map[string]string {
	all := map[string]string{}
	note := func(path string, info fs.FileInfo) {
		_, err := unix.Lgetxattr(path, "system.posix_acl_access", nil)
		all[path] = fmt.Sprintf("%v, has an access list: %t", info.Mode(), err == nil)
	}
	r.walk(note)
	info, err := os.Stat(r.socket)
	check(r.t, err)
	note(r.socket, info)
	return all
}

func TestUntrustedCodeFindsEverySecretClosed(t *testing.T) {
	t.Parallel()
	const plant = "; git config core.fsmonitor 'touch planted'; git -C lib config alias.st '!touch planted'; " +
		"printf '#!/bin/sh\\ntouch planted\\n' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit; "
	for name, agent := range map[string]func(*runner, stage.Inputs){
		"a test agent": func(_ *runner, inputs stage.Inputs) { inputs["command"] = "./probe agent" + plant + writes(fixed) },
		"claude": func(r *runner, inputs stage.Inputs) {
			env, _ := claude.at(model.New(r.t, model.Step{Shell: "./probe agent" + plant + writes(fixed), Then: done}))
			r.env, r.options, inputs["agent"] = append(r.env, env...), append(r.options, claudeInstalled(r.t)), "claude"
			inputs["judge"] = "false"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withSecrets(t)
			const settings = "git config --list --show-origin; git -C lib config --list; ls .git/hooks; git status --porcelain"
			settingsBefore, before := r.later(settings), permissions(r)
			inputs := stage.Inputs{
				"setup": "./probe setup", "base_check": "off",
				"verify": "./probe gate\ntest -z \"$ANTHROPIC_API_KEY\"\nnode --test slugify.test.js",
			}
			agent(r, inputs)
			log := r.main(inputs).exits(work.ExitOK).log()
			r.post().exits(work.ExitOK)

			wantText(t, log, "closed to setup", "closed to agent", "closed to gate")
			wantFacts(t, r.result(), work.Finished, work.Green, work.Completed)
			draft := wantDraft(t, r.hub, "fix")
			conforms(t, r.hub)

			r.wantOwned()
			after := permissions(r)
			for path, was := range before {
				if now, still := after[path]; still && now != was {
					t.Errorf("%s was %s, and is now %s", path, was, now)
				}
			}
			if diff := cmp.Diff(settingsBefore, r.later(settings)); diff != "" {
				t.Errorf("later steps find the checkout changed:\n%s", diff)
			}
			r.later("test $(git rev-parse HEAD) = " + draft.HeadSHA + `
				git -c user.name=Later -c user.email=later@localhost commit --quiet --allow-empty -m Later
				test ! -e planted; git push --quiet origin HEAD:refs/heads/later`)
			if kept := glob(t, r.job.Temp, "salvage-*", "private"); len(kept) > 0 {
				t.Errorf("Salvage's private state is left: %v", kept)
			}
		})
	}
}

func TestTheProbeFindsThosePlacesOpenWithoutSalvage(t *testing.T) {
	t.Parallel()
	log := withSecrets(t).step("--user", "10001:10001", "--entrypoint", "/github/workspace/probe").exits(1).log()
	wantText(t, log, "variables", "environment", "stored-token", "runner-temp", "runner-home",
		"reading /github/runner_temp/git-credentials-",
		"writing /github/file_commands/github_env", "socket")
}

func TestPackagesAreInstalledForTheAgentAndTheGates(t *testing.T) {
	t.Parallel()
	r := newRunner(t, online, nil)
	r.main(stage.Inputs{
		"packages": "hello", "command": "hello && " + writes(fixed), "verify": "hello\nnode --test",
	}).exits(work.ExitOK)
	wantText(t, wantDraft(t, r.hub, "fix").Body, "Hello, world!")
	r.wantOwned()
}
