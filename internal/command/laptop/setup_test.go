package laptop_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/history"
	"salvage/internal/backlog/plan"
	"salvage/internal/command/laptop"
	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/machine/workspace"
	"salvage/internal/task/verify"
	"salvage/internal/text/logs"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// repo is a user's repository, with real git and gates that always pass.
type repo struct {
	*testing.T
	dir string
	env []string
	// meanwhile has a script for each time that the gates run, and verified the commits that they ran on.
	meanwhile, verified []string
}

func newRepo(t *testing.T, script string) *repo {
	t.Parallel()
	r := &repo{T: t, dir: t.TempDir()}
	r.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	r.sh(`git config --global user.name Me; git config --global user.email me@localhost
		git config --global protocol.file.allow always; git config --global init.defaultBranch main
		git init -q; echo old > a; ` + script + "\ngit add -A; git commit -qm Start")
	return r
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *repo) sh(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

// draft leaves what a run does whose agent is a script: a commit on the task's branch, its ref and its record.
func (r *repo) draft(task, from, script string) {
	r.Helper()
	tree := filepath.Join(r.TempDir(), "tree")
	record := history.Record{
		Format: history.Format, Task: task, Time: time.Now(), Base: r.sh("git rev-parse " + from),
		BaseBranch: "main", Branch: work.BranchPrefix + task,
		Facts: work.Facts{Outcome: work.Completed, Verdict: work.Green},
	}
	if lower, chained := strings.CutPrefix(from, work.BranchPrefix); chained && lower != task {
		record.BaseBranch, record.Parent = from, work.ParentDraft{Task: lower, Head: record.Base, Root: "main"}
	}
	record.Commit = r.sh("git worktree add -q --detach " + tree + " " + from + "; cd " + tree + "; (" + script +
		") >/dev/null 2>&1; git add -Af 2>/dev/null; git commit -qm Work -m 'Salvage-Task: " + task + "'; git rev-parse HEAD")
	record.Run = record.Commit[:7]
	record.Ref = history.WorkRef(task, record.Run, "1")
	r.must(os.WriteFile(tree+".record", []byte(record.Message()), 0o600))
	r.sh("rm -rf " + tree + "; git worktree prune; git branch -qf " + record.Branch + " " + record.Commit +
		"; git update-ref " + record.Ref + " " + record.Commit + "; git update-ref " + history.RecordRef(task, record.Run) +
		" $(git commit-tree $(git mktree </dev/null) < " + tree + ".record)")
}

func (r *repo) backlog() backlog.Backlog {
	r.Helper()
	git, err := vault.NewGit(r.env)
	r.must(err)
	source, err := git.Inspect(r.Context(), r.dir)
	r.must(err)
	v, err := vault.Create(r.Context(), git, r.TempDir(), source, vault.Remote{URL: source.CommonDir})
	r.must(err)
	past, err := history.Load(r.Context(), v)
	r.must(err)
	options, err := config.Parse(config.Values{"verify": "true"}, config.CLI)
	r.must(err)
	facts := plan.BaseFacts{Head: source.Head, CheckedOut: source.Branch, Tips: past.Branches}
	return backlog.Backlog{
		Tasks:   backlog.Tasks{Options: options, Vault: v, Dir: source.Root},
		Tracker: backlog.Local(backlog.Repository{Vault: v, History: past, Facts: facts}),
		History: past, Console: logs.NewConsole(io.Discard, redact.New(), logs.Options{}),
	}
}

// merge gives the last task's result, which must be the wanted one.
func (r *repo) merge(want work.MergeResult, tasks ...string) work.Merge {
	r.Helper()
	b := r.backlog()
	merges, err := laptop.Merge(r.Context(), laptop.MergeParts{
		Backlog: b, Vault: b.Tasks.Vault, User: b.Tasks.Vault.User(r.env), Console: b.Console,
		Admit: func(context.Context, workspace.Origin) (workspace.Permit, error) { return workspace.Permit{}, nil },
		Verify: func(_ context.Context, request verify.Request) (work.Evidence, error) {
			if n := len(r.verified); n < len(r.meanwhile) {
				r.sh(r.meanwhile[n])
			}
			r.verified = append(r.verified, request.Commit)
			return work.Evidence{Commit: request.Commit, Verdict: work.Green}, nil
		},
	}, tasks)
	r.must(err)
	last := merges[len(merges)-1]
	if last.Result != want {
		r.Fatalf("got %+v, want %s", merges, want)
	}
	return last
}

func (r *repo) want(script, output string) {
	r.Helper()
	if got := r.sh(script); got != output {
		r.Errorf("%s gives %q, want %q", script, got, output)
	}
}
