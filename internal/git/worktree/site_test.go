package worktree_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

const (
	branch = "salvage/fix"
	secret = "dummy-secret-of-this-test"
	// replaced is what a file has in its place.
	replaced = "REDACTEDxxxxxxxxxxxxxxxxx"
	// clone makes the directory a repository that came from a remote.
	clone = `git init -q; echo "$(git -C "$OUT/../repo" rev-parse main)" > .git/FETCH_HEAD`
	// example makes the repository of most tests. Other scripts add to it and commit.
	example = `git init -q -b main $INIT . && mkdir src && echo old > a && echo one > src/one && echo two > src/two &&
		printf '.env\nbuild/\n' > .gitignore && commit`
)

// tester is what both testing and rapid offer.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Context() context.Context
	Cleanup(func())
}

// site is a repository, the worktree that Salvage makes of it, and a directory outside both.
type site struct {
	t                    tester
	repo, outside, state string
	// dir is the worktree: the repository, or a checkout of Salvage's own.
	dir, base string
	env       []string
	vault     *vault.Vault
	checkout  *worktree.Checkout
	tree      *worktree.Baseline
	// maxNewFiles is zero for the real limit.
	maxNewFiles int
}

func tempDir(t tester, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "worktree-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	must(t, err)
	t.Cleanup(func() { must(t, confined.RemoveAll(dir)) })
	return dir
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same(t tester, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// otherMount is a directory on another file system, as a container's temp folder is, or "" if there is none.
func otherMount() string {
	if _, err := os.Stat("/dev/shm"); err != nil {
		return ""
	}
	return "/dev/shm"
}

// newSite runs a script that makes a repository. Salvage's state goes under stateParent.
func newSite(t tester, stateParent, script string) *site {
	t.Helper()
	top := tempDir(t, "")
	s := &site{t: t, repo: filepath.Join(top, "repo"), outside: filepath.Join(top, "outside")}
	s.state = tempDir(t, stateParent)
	git, err := exec.LookPath("git")
	must(t, err)
	must(t, os.Mkdir(s.repo, 0o755))
	must(t, os.Mkdir(s.outside, 0o755))
	path := filepath.Dir(git) + ":/usr/local/bin:/usr/bin:/bin"
	if client, err := exec.LookPath("git-lfs"); err == nil {
		path += ":" + filepath.Dir(client)
	}
	s.dir, s.env = s.repo, []string{
		"PATH=" + path,
		"HOME=" + top, "OUT=" + s.outside, "GIT_CONFIG_NOSYSTEM=1",
		// Otherwise each commit starts one more git.
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@localhost", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@localhost",
	}
	s.sh(script)
	return s
}

// sh runs a script in the worktree, and gives its trimmed output.
func (s *site) sh(script string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "bash", "-euc", "INIT=; commit() { git add -A && git commit -qm change; }\n"+script)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = s.dir, s.env, &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", script, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

// config makes the vault, whose remote is the repository.
func (s *site) config() worktree.Config {
	s.t.Helper()
	git, err := vault.NewGit(s.env)
	must(s.t, err)
	source, err := git.Inspect(s.t.Context(), s.repo)
	must(s.t, err)
	remote := vault.Remote{URL: source.CommonDir}
	s.vault, err = vault.Create(s.t.Context(), git, filepath.Join(s.state, "vault"), source, remote)
	must(s.t, err)
	s.base = source.Head
	return s.treeConfig()
}

func (s *site) treeConfig() worktree.Config {
	return worktree.Config{
		Path: s.dir, Vault: s.vault, Store: filepath.Join(s.state, "tree"), Secrets: redact.New(secret),
		Excluded: func(path string) bool { return strings.HasSuffix(path, ".excluded") }, MaxNewFiles: s.maxNewFiles,
	}
}

// open works in the repository itself, as the action does. It gives what earlier steps changed.
func (s *site) open() (dirty []string) {
	s.t.Helper()
	c := s.config()
	var err error
	s.checkout, dirty, err = worktree.OpenCheckout(s.t.Context(), c, s.base)
	must(s.t, err)
	s.checkOut(s.base, "")
	return dirty
}

// create works in a checkout of Salvage's own, as the command line does.
func (s *site) create() {
	s.t.Helper()
	s.dir = filepath.Join(filepath.Dir(s.repo), "own")
	c := s.config()
	out, err := worktree.Create(s.t.Context(), c, s.base, branch, nil)
	must(s.t, err)
	s.checkout = out.Checkout()
	s.tree, err = out.Baseline(s.t.Context())
	must(s.t, err)
}

func (s *site) checkOut(commit, setup string) {
	s.t.Helper()
	out, err := s.checkout.CheckOut(s.t.Context(), commit, branch)
	must(s.t, err)
	if setup != "" {
		s.sh(setup)
	}
	s.tree, err = out.Baseline(s.t.Context())
	must(s.t, err)
}

func (s *site) snapshotOf(capture worktree.Capture, err error) work.Snapshot {
	s.t.Helper()
	must(s.t, err)
	snapshot, err := s.vault.SnapshotOfMerge(s.t.Context(), s.base, "", capture.Tree, "Work\n")
	must(s.t, err)
	snapshot.LeftOut = capture.LeftOut
	return snapshot
}

func (s *site) captured() worktree.Capture {
	s.t.Helper()
	capture, err := s.tree.Capture(s.t.Context())
	must(s.t, err)
	return capture
}

func (s *site) capture() work.Snapshot {
	s.t.Helper()
	return s.snapshotOf(s.captured(), nil)
}

// files says what a commit changes: each file's content, after "+x " or "-> " for those modes, or gone.
type files map[string]string

const gone = "(gone)"

func (s *site) changes(commit string) files {
	s.t.Helper()
	entries, err := s.vault.Read().Diff(s.t.Context(), s.base, commit)
	must(s.t, err)
	var changes files
	for name, entry := range entries {
		if changes == nil {
			changes = files{}
		}
		prefix := map[vault.Mode]string{vault.Absent: gone, vault.Executable: "+x ", vault.Symlink: "-> "}[entry.Mode]
		changes[name] = prefix
		if entry.Mode != vault.Absent {
			changes[name] += strings.TrimSuffix(string(s.vault.Read().File(s.t.Context(), commit, name)), "\n")
		}
	}
	return changes
}

type reasons map[string]work.LeftOutReason

func reasonsOf(snapshot work.Snapshot) (left reasons) {
	for _, l := range snapshot.LeftOut {
		if left == nil {
			left = reasons{}
		}
		left[l.Path] = l.Reason
	}
	return left
}

// picture describes all that is in a directory, less its own `.git`.
func picture(t tester, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, dir)
		info, err := entry.Info()
		switch {
		case name == "/.git" && entry.IsDir():
			return fs.SkipDir
		case name == "/.git" || err != nil:
		case info.Mode()&fs.ModeSymlink != 0:
			all[name], err = os.Readlink(path)
		case info.Mode().IsRegular() && info.Size() < 1<<20:
			content, _ := os.ReadFile(path) // one that is closed shows as empty
			all[name] = fmt.Sprintf("%.4x, executable: %t", sha256.Sum256(content), info.Mode()&0o100 != 0)
		default:
			all[name] = info.Mode().Type().String()
		}
		return err
	}))
	return all
}
