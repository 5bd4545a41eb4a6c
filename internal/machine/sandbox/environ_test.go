package sandbox

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
)

func TestEnviron(t *testing.T) {
	kept := []string{
		"PATH=/bin", "ANTHROPIC_API_KEY=the-agents-own", "GITHUB_REPOSITORY=acme/widgets", "MY_INPUT_X=1", "EMPTY=",
	}
	withheld := []string{
		"INPUT_PROMPT=x", "INPUT_GITHUB-TOKEN=x", "ACTIONS_RUNTIME_TOKEN=x", "ACTIONS_ID_TOKEN_REQUEST_URL=x", "STATE_a=x",
		"SALVAGE_APP_PRIVATE_KEY=x", "GITHUB_TOKEN=x", "GH_TOKEN=x",
		"GITHUB_ENV=x", "GITHUB_OUTPUT=x", "GITHUB_PATH=x", "GITHUB_STATE=x",
		"GITHUB_STEP_SUMMARY=x", "GIT_DIR=x", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=x",
		"RENAMED=" + token, "REMOTE=https://x:" + token + "@git.test/a", "HEADER=" + header,
	}
	all := slices.Concat(withheld, kept)
	if diff := cmp.Diff(kept, Environ(all, redact.New(token))); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(all, slices.Concat(withheld, kept)) {
		t.Error("Salvage's own environment was changed")
	}
}

func TestOnlyTheSeparateUserGetsAHomeOfItsOwn(t *testing.T) {
	environ := []string{
		"HOME=/root", "SSH_AUTH_SOCK=/run/ssh", "XDG_CONFIG_HOME=/root/.config", "TMPDIR=/root/tmp", "LANG=C",
		"PATH=/bin",
	}
	if diff := cmp.Diff(append(slices.Clone(environ), "PWD=/work"), (&Sandbox{}).Shell("/work", environ).Env); diff != "" {
		t.Error(diff)
	}
	box := &Sandbox{User: &proc.User{UID: 7, GID: 7}, home: "/home/a"}
	want := []string{
		"HOME=/home/a", "LANG=C", "LOGNAME=salvage", "PATH=/bin:/home/a/.local/bin", "PWD=/work",
		"RUNNER_TEMP=/home/a/tmp", "TMPDIR=/home/a/tmp", "USER=salvage",
	}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(box.Shell("/work", environ).Env))); diff != "" {
		t.Error(diff)
	}
}
