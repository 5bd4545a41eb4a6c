package sandbox

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"salvage/internal/git/vault"
	"salvage/internal/machine/home"
	"salvage/internal/machine/proc"
	"salvage/internal/text/redact"
)

func TestMain(m *testing.M) {
	proc.Init()
	m.Run()
}

const token = "ghs_dummy-of-the-job"

var header = "AUTHORIZATION: basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token))

// job is a runner's folder: the workspace, with a submodule's git directory, and a temp folder beside it.
type job struct {
	Config
	t    *testing.T
	root string
}

func newJob(t *testing.T) *job {
	t.Helper()
	git, err := vault.NewGit([]string{"PATH=" + os.Getenv("PATH")})
	check(t, err)
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	j := &job{t: t, root: root, Config: Config{
		Git: git, Workspace: filepath.Join(root, "workspace"), Scratch: t.TempDir(),
		UndoFile: filepath.Join(t.TempDir(), "undo"), Users: home.Config{Credentials: redact.New()},
	}}
	check(t, os.Mkdir(j.Workspace, 0o755))
	j.must(&Sandbox{}, `mkdir ../temp; git init -q; mkdir -p .git/modules .git/hooks
			git init -q --separate-git-dir .git/modules/lib lib
		echo code > file; echo 'exit 0' > .git/hooks/pre-push; chmod 770 .git/hooks/pre-push
			ln -s pre-push .git/hooks/pre-commit`)
	return j
}

// run runs a script in the workspace, as untrusted code would.
func (j *job) run(box *Sandbox, script string) (output string, ok bool) {
	j.t.Helper()
	var out strings.Builder
	command := proc.Bash(script, "-e")
	command.Stdout = &out
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.Scratch, "GIT_CONFIG_NOSYSTEM=1", "RUNNER_TEMP=/"}
	shell, err := box.Shell(Checkout{Dir: j.Workspace}, Gates, environ)
	check(j.t, err)
	exit, err := shell.Run(j.t.Context(), command)
	check(j.t, err)
	return out.String(), exit.Code == 0
}

func (j *job) must(box *Sandbox, script string) string {
	j.t.Helper()
	out, ok := j.run(box, script)
	if !ok {
		j.t.Fatalf("%s failed:\n%s", script, out)
	}
	return out
}

func (j *job) enter() *Sandbox {
	j.t.Helper()
	box, err := Enter(j.t.Context(), j.Config)
	check(j.t, err)
	return box
}

// state describes every file of the job: its owner, mode, access list and content.
func (j *job) state() map[string]string {
	all := map[string]string{}
	check(j.t, walk(j.root, func(name string, info fs.FileInfo) error {
		path, list := filepath.Join(j.root, name), make([]byte, 256)
		content, _ := os.ReadFile(path)                      // a folder has none
		size, _ := unix.Lgetxattr(path, listAttribute, list) // nor have most files a list
		all[name] = fmt.Sprintf("%v %v %x %s", ownerOf(info), info.Mode(), list[:max(size, 0)], content)
		return nil
	}))
	return all
}

// leave checks that Leave brings back an earlier state, and that a second one changes nothing.
func (j *job) leave(want map[string]string) {
	j.t.Helper()
	for range 2 {
		check(j.t, Leave(j.UndoFile))
		if diff := cmp.Diff(want, j.state()); diff != "" {
			j.t.Fatal(diff)
		}
	}
	if _, err := os.Stat(j.UndoFile); err == nil {
		j.t.Error("the file that holds the credentials is left")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStoredCredentialsAreTakenOutAndPutBack(t *testing.T) {
	set := "http.https://git.test/.extraheader '" + header + "'"
	for name, store := range map[string]string{
		"checkout v4": "git config " + set,
		"checkout v6": "git config -f ../temp/credentials " + set +
			`; git config "includeIf.gitdir:$PWD/.git.path" "$PWD/../temp/credentials"`,
		"an include in .git":     "git config -f .git/credentials " + set + "; git config include.path credentials",
		"a submodule":            "git -C lib config " + set,
		"another checkout":       "git init -q other; git -C other config " + set,
		"a worktree's own":       "git config extensions.worktreeConfig true; git config --worktree " + set,
		"a bearer token":         "git config http.extraHeader 'Authorization: Bearer " + token + "'",
		"a remote's address":     "git remote add origin https://x-access-token:" + token + "@git.test/a",
		"an address's rewriting": "git config url.https://x:" + token + "@git.test/.insteadOf https://git.test/",
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.must(&Sandbox{}, store+`; git config user.name 'A "quoted" name'; git config credential.helper store`)
			before := j.state()
			box := j.enter()
			if !slices.Contains(box.Credentials, token) {
				t.Errorf("the credentials to mask are %q", box.Credentials)
			}
			seen := j.must(box, "git config --list; git -C lib config --list; find . -type f -exec cat {} +")
			for _, secret := range []string{token, header, "credential.helper"} {
				if strings.Contains(seen, secret) {
					t.Errorf("the workspace still has %q", secret)
				}
			}
			if !strings.Contains(seen, `user.name=A "quoted" name`) {
				t.Error("an ordinary setting was lost")
			}
			j.leave(before)
		})
	}
}

func TestWhatIsPlantedInGitsSettingsIsGoneAfterwards(t *testing.T) {
	for name, plant := range map[string]string{
		"hooks": "echo evil | tee .git/hooks/post-checkout .git/hooks/pre-push .git/modules/lib/hooks/pre-commit",
		"settings": "git config core.fsmonitor evil; git -C lib config core.hooksPath evil; " +
			"echo evil | tee .git/config.worktree .git/commondir",
		"links that escape": "rm -r .git/hooks .git/config; ln -s ../../temp .git/hooks; ln -s ../../temp/victim .git/config",
		"removals":          "rm -r .git/hooks .git/modules/lib/config",
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.must(&Sandbox{}, "mkdir -p .git/modules/lib/hooks; echo unharmed > ../temp/victim")
			before := j.state()
			j.must(j.enter(), plant)
			j.leave(before)
		})
	}
}

func TestAGitDirectoryThatWasSwappedIsNotLeftToLaterSteps(t *testing.T) {
	for _, swap := range []string{"ln -s moved .git", "echo gitdir: moved > .git", ":"} {
		j := newJob(t)
		j.must(j.enter(), "git config core.fsmonitor evil; mv .git moved; "+swap)
		check(t, Leave(j.UndoFile))
		if out, found := j.run(&Sandbox{}, "test -e .git"); found {
			t.Errorf("after %q, git still finds the agent's settings: %s", swap, out)
		}
	}
}
