package home

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/machine/proc"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/redact"
)

const token = "ghs_dummy-of-the-job"

// user has a home with some files, and a checkout in its folder `project`.
type user struct {
	Config
	t *testing.T
	// dir and cache are those of the latest HOME.
	dir, cache string
}

// newUser takes "~" in a variable for the home.
func newUser(t *testing.T, files map[string]string, environ ...string) *user {
	dir := Real(t.TempDir())
	repo.In(t, dir).Write(files)
	u := &user{t: t, cache: filepath.Join(t.TempDir(), "cache")}
	u.Config = Config{Home: dir, Credentials: redact.New(token), Origin: "https://git.test/a"}
	u.User.Dir = dir + "/project"
	for _, entry := range environ {
		u.User.Env = append(u.User.Env, strings.ReplaceAll(entry, "~", dir))
	}
	return u
}

func (u *user) furnish() (*Plan, proc.Shell) {
	u.t.Helper()
	u.Closed, u.dir = []string{u.Home, u.User.Dir}, u.t.TempDir()
	p := NewPlan(u.Config)
	for _, err := range []error{p.FurnishCache(u.cache), p.Furnish(u.dir, u.cache)} {
		if err != nil {
			u.t.Fatal(err)
		}
	}
	return p, p.Enter(proc.Shell{Dir: "/checkout", Env: u.User.Env}, u.dir, "/temp", u.cache)
}

func (u *user) wantFiles(want map[string]string) {
	u.t.Helper()
	for name, text := range want {
		if got := smallFile(filepath.Join(u.dir, name)); got != text {
			u.t.Errorf("%s holds %q, want %q", name, got, text)
		}
	}
}

func TestWhatThePathOpens(t *testing.T) {
	for _, c := range []struct{ path, files, want string }{
		{"~/tools/jdk/bin", "tools/jdk/bin/java tools/jdk/lib/a tools/jdk/conf/a tools/notes", "tools/jdk"},
		{"~/.fly/bin", ".fly/bin/fly .fly/config", ".fly/bin"},
		{"~/src/x/bin", "src/x/bin/x src/x/lib/a src/x/.git/HEAD src/x/.env", "src/x/bin src/x/lib"},
		{"~/.xenv/shims", ".xenv/shims/x .xenv/versions/1 .xenv/.git/HEAD", ".xenv"},
		{"~/web/node_modules/.bin", "web/node_modules/.bin/x web/.env", "web/node_modules"},
		{"~/bin", "bin/x share/photo", "bin"},
		{"~/.local/bin", ".local/bin/x .local/lib/a .local/share/keyrings/a", ".local/bin/x .local/bin .local/lib"},
		{"~:~/.ssh:~/.config:.:bin", "a .ssh/id .config/a bin/x", ""},
		{"~/project/.venv/bin", "project/.venv/bin/x project/.venv/lib/a project/.venv/pyvenv.cfg", "project/.venv"},
		{"~/project/bin:~/project/node_modules/.bin", "project/bin/x project/lib/a project/node_modules/.bin/x", ""},
		{"", ".nvm/nvm.sh .cargo/bin/cargo .rustup/toolchains/stable/a .aws/a",
			".cargo/bin/cargo .rustup/toolchains/stable .nvm"},
	} {
		files := map[string]string{}
		for _, name := range strings.Fields(c.files) {
			files[name] = ""
		}
		p, _ := newUser(t, files, "PATH="+c.path).furnish()
		var got []string
		for _, path := range p.Readable {
			got = append(got, p.NameOf(path))
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s opens %v, want %s", c.path, got, c.want)
		}
	}
}

func TestRegistriesAreCopiedAndOtherCredentialsAreNot(t *testing.T) {
	const npmrc = "registry=http://npm.test/\r\n//npm.test/:_authToken=${NODE_AUTH_TOKEN}\r\n" +
		"//own.test/:_authToken=dummy-7Qx3Lm9Zr2-of-the-registry\r\n_password=password\r\n"
	const private = "[registries.own]\ntoken = \"b\"\n"
	u := newUser(t, map[string]string{
		"temp/npmrc":              npmrc + "//hub.test/:_authToken=" + token,
		".config/pip/pip.conf":    "index-url = https://pip.test/simple\n",
		".cargo/credentials.toml": "[registry]\ntoken = \"a\"\n" + private, ".pypirc": "password = c",
		".netrc": "machine pip.test\n  login a\n  password b\nmachine go.test login c password d\n" +
			"machine git.test login e password f\nmachine mail.test login g password h\ndefault login i password j\n",
	}, "NPM_CONFIG_USERCONFIG=~/temp/npmrc", "GOPROXY=https://go.test,https://git.test/go", "MAIL_URL=https://mail.test")
	u.Git = [][2]string{
		{"user.name", "Me"}, {"credential.helper", "store"}, {"commit.gpgsign", "true"}, {"core.hookspath", "/hooks"},
		{"url.https://me:secret@git.test/.insteadof", "https://git.test/"}, {"url.git@git.test:.insteadof", "https://"},
	}
	p, shell := u.furnish()
	u.wantFiles(map[string]string{
		".npmrc": npmrc, ".cargo/credentials.toml": "\n" + private, ".pypirc": "",
		".netrc": "machine pip.test\n  login a\n  password b\nmachine go.test login c password d\n",
	})
	git := smallFile(u.dir + "/.gitconfig")
	if !strings.Contains(git, "Me") || strings.Count(git, "=") != 3 ||
		shell.Getenv("NPM_CONFIG_USERCONFIG") != u.dir+"/.npmrc" {
		t.Errorf("the variables are %q, and git has:\n%s", shell.Env, git)
	}
	want := [][]string{{"dummy-7Qx3Lm9Zr2-of-the-registry"}, {u.Home + "/temp/npmrc"}, {u.Home + "/.config/pip/pip.conf"}}
	if diff := cmp.Diff(want, [][]string{p.Secrets, p.Censored, p.Readable}); diff != "" {
		t.Error(diff)
	}
}

func TestVariablesLeadAwayFromTheUsersFolders(t *testing.T) {
	u := newUser(t, map[string]string{"shared/a": ""},
		"GOCACHE=/var/go", "GOPATH=~/code", "XDG_CONFIG_HOME=~/settings", "SSH_AUTH_SOCK=/run/ssh", "RUNNER_TEMP=/runner",
		"CARGO_HOME=~/shared", "PIP_CACHE_DIR=/checkout/.pip", "PYENV_ROOT=~/.pyenv", "UV_CACHE_DIR=.uv",
		"GEM_HOME=/gems")
	u.Allowed = []string{u.Home + "/shared"}
	_, shell := u.furnish()
	for name, want := range map[string]string{
		"GEM_HOME": u.cache + "/.cache/gems", "GEM_PATH": "/gems:",
		"HOME": u.dir, "TMPDIR": "/temp", "RUNNER_TEMP": "/temp",
		"GOCACHE": u.cache + "/.cache/go-build", "GOPATH": u.dir + "/go",
		"XDG_CONFIG_HOME": "", "SSH_AUTH_SOCK": "", "CARGO_HOME": u.Home + "/shared", "PIP_CACHE_DIR": "/checkout/.pip",
		"PYENV_ROOT": u.Home + "/.pyenv", "UV_CACHE_DIR": ".uv", "npm_config_cache": u.cache + "/.npm",
	} {
		if got := shell.Getenv(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestACacheFollowsTheUsersSettingsWhateverWasLeftInIt(t *testing.T) {
	const module = "go/pkg/mod/cache/download/go.test/!own/@v/"
	u := newUser(t, map[string]string{
		".m2/settings.xml": "mirror", ".cargo/config.toml": "registry", "victim/config.toml": "mine",
		"project/go.sum":      "go.test/Own v1.0.0 h1:a\n../../../../../victim v1 h1:b\n",
		module + "v1.0.0.zip": "1", module + "v2.0.0.zip": "2",
	})
	u.furnish()
	u.wantFiles(map[string]string{".m2/settings.xml": "mirror", module + "v1.0.0.zip": "1", module + "v2.0.0.zip": ""})
	for _, err := range []error{
		os.WriteFile(u.dir+"/.m2/fetched", []byte("jar"), 0o600), os.Remove(u.Home + "/.m2/settings.xml"),
		os.RemoveAll(u.cache + "/.cargo"), os.Symlink(u.Home+"/victim", u.cache+"/.cargo"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	u.furnish()
	u.wantFiles(map[string]string{".m2/settings.xml": "", ".m2/fetched": "jar", ".cargo/config.toml": "registry"})
	if got := smallFile(u.Home + "/victim/config.toml"); got != "mine" {
		t.Errorf("a link in the cache led Salvage to write %q", got)
	}
}
