package verify_test

import (
	"context"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/machine/proc"
	"salvage/internal/machine/rundir"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/testkit/repo"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

func TestMain(m *testing.M) {
	proc.Init()
	// The property's runs are few and the same each time. The flags of rapid still choose others.
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "15"), flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const secret = "hunter2-hunter2"

type files = map[string]string

// fixture is a verifier over a real workspace. In the base, the file answer says "old" and its test accepts only "new".
type fixture struct {
	*verify.Verifier
	t    *testing.T
	user *repo.Local
	// work is the request for a commit on the base.
	work verify.Request
	// notes is the file that commands know as $NOTES.
	notes string
	// state is the run's folder.
	state string
}

// newFixture commits the changes on the base. With inPlace, the run's worktree is the user's checkout.
func newFixture(t *testing.T, inPlace bool, changes files) *fixture {
	t.Helper()
	t.Parallel()
	base := files{"answer": "old\n", "tests/answer_test.sh": "grep -q new answer\n", ".gitignore": "cache/\n"}
	return buildFixture(t, inPlace, base, changes)
}

func buildFixture(t *testing.T, inPlace bool, base, changes files) *fixture {
	t.Helper()
	user := repo.New(t, base)
	f := &fixture{t: t, user: user, notes: filepath.Join(user.Home, "notes")}
	user.Git("checkout", "-qb", "work")
	user.Commit(changes)
	commit := user.Git("rev-parse", "HEAD")
	user.Git("checkout", "-q", "main")

	p := host.Process{Dir: user.Dir, Secrets: redact.New(secret)}
	p.Environ = append(user.Env(), "PATH="+repo.Path(), "NOTES="+f.notes)
	p.Console = logs.NewConsole(io.Discard, p.Secrets, logs.Options{})
	git, err := vault.NewGit(p.Environ)
	must(t, err)
	source, err := git.Inspect(t.Context(), user.Dir)
	must(t, err)
	folder, err := rundir.Create(t.Context(), t.TempDir(), "1-1")
	must(t, err)
	t.Cleanup(folder.Unlock)
	f.state = folder.Path()
	v, err := vault.Create(t.Context(), git, folder.Private("vault"), source, vault.Remote{URL: user.Dir})
	must(t, err)
	space := workspace.New(workspace.Config{
		Process: p, Isolation: host.Isolation{OwnsCheckout: inPlace}, Folder: folder, Git: git, Vault: v, Source: source,
	})
	t.Cleanup(func() { _ = space.Leave(context.Background()) }) // a test may have removed it
	permit, err := space.Admit(t.Context(), workspace.Origin{})
	must(t, err)

	f.Verifier = &verify.Verifier{
		Workspace: space, Vault: v, Console: p.Console, Secrets: p.Secrets, LogFile: folder.LogFile,
		Journal: folder.Append,
	}
	task := work.Task{Name: "fix", Policy: work.Policy{BaseCheck: work.BaseOff}}
	f.work = verify.Request{Task: task, Base: source.Head, Commit: commit, Permit: permit}
	return f
}

// verify gives the evidence of some gates on the work.
func (f *fixture) verify(gates ...string) work.Evidence {
	f.t.Helper()
	f.work.Task.Gates = gates
	evidence, err := f.Verify(f.t.Context(), f.work)
	must(f.t, err)
	return evidence
}

// verifyIn goes the engine's way: it restores a commit, and verifies it where it lies.
func (f *fixture) verifyIn(commit string) work.Evidence {
	f.t.Helper()
	r := f.work
	r.Commit = commit
	tree, setup, err := f.Restore(f.t.Context(), r)
	defer setup.Stop()
	must(f.t, err)
	evidence, err := f.VerifyIn(f.t.Context(), r, tree)
	must(f.t, err)
	return evidence
}

// noted gives the words that commands have written to $NOTES.
func (f *fixture) noted() string {
	text, _ := os.ReadFile(f.notes)
	return strings.Join(strings.Fields(string(text)), " ")
}

func statuses(e work.Evidence) string {
	var all []string
	for _, gate := range e.Gates {
		all = append(all, string(gate.Status))
	}
	return strings.Join(all, " ")
}

func warnings(e work.Evidence) string {
	var all []string
	for _, warning := range e.Warnings {
		all = append(all, string(warning.Kind))
	}
	return strings.Join(all, " ")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
