package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
)

func TestOnlyRegistryFilesInClosedFoldersAreCopied(t *testing.T) {
	temp, open := t.TempDir(), filepath.Join(t.TempDir(), "uv.toml")
	const kept = "registry=http://npm.test/\r\n//npm.test/:_authToken=${NODE_AUTH_TOKEN}\r\n" +
		"//own.test/:_authToken=dummy-of-the-registry\r\n_password=password\r\n"
	check(t, os.WriteFile(temp+"/.npmrc", []byte(kept+"//hub.test/:_authToken="+token), 0o600))
	check(t, os.WriteFile(temp+"/step.sh", []byte("deploy"), 0o600))
	check(t, os.Symlink("step.sh", temp+"/pip.conf"))
	environ := []string{
		"NPM_CONFIG_USERCONFIG=" + temp + "/.npmrc", "PIP_CONFIG_FILE=" + temp + "/pip.conf", "UV_CONFIG_FILE=" + open,
	}
	box := &Sandbox{User: &proc.User{UID: os.Getuid(), GID: os.Getgid()}, home: t.TempDir()}
	shared, err := box.ShareRegistries(environ, []string{"", temp}, redact.New(token))
	check(t, err)
	want := Shared{Secrets: []string{"dummy-of-the-registry"}, Censored: []string{"NPM_CONFIG_USERCONFIG"}}
	if diff := cmp.Diff(want, shared); diff != "" {
		t.Error(diff)
	}
	shell := box.Shell("/", environ)
	for name, want := range map[string]string{"NPM_CONFIG_USERCONFIG": kept, "PIP_CONFIG_FILE": ""} {
		path := shell.Getenv(name)
		if got, err := os.ReadFile(path); err != nil || string(got) != want || filepath.Dir(path) != box.home {
			t.Errorf("%s is %s, with %q: %v", name, path, got, err)
		}
	}
	if got := shell.Getenv("UV_CONFIG_FILE"); got != open {
		t.Errorf("an open file became %s", got)
	}
}

func TestMissedVariables(t *testing.T) {
	environ := []string{
		"NODE_AUTH_TOKEN=" + token, "NPM_TOKEN=another", "INPUT_GITHUB_TOKEN=" + token, "GITHUB_TOKEN=" + token,
		"GH_TOKEN=" + token, "INDEX=https://x:" + token + "@index.test",
	}
	project := t.TempDir()
	check(t, os.WriteFile(project+"/.npmrc", []byte("//hub.test/:_authToken=${GITHUB_TOKEN}"), 0o600))
	for _, c := range []struct {
		setup, workspace string
		want             []string
	}{
		{"npm ci", t.TempDir(), []string{"INDEX", "NODE_AUTH_TOKEN"}},
		{"npm ci", project, []string{"GITHUB_TOKEN", "INDEX", "NODE_AUTH_TOKEN"}},
		{`login "$GH_TOKEN" $NPM_TOKEN`, t.TempDir(), []string{"GH_TOKEN", "INDEX", "NODE_AUTH_TOKEN"}},
	} {
		if diff := cmp.Diff(c.want, Missed(environ, redact.New(token), c.setup, c.workspace)); diff != "" {
			t.Errorf("%s: %s", c.setup, diff)
		}
	}
}
