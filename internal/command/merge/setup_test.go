package merge_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"salvage/internal/backlog/history"
	"salvage/internal/command/merge"
	"salvage/internal/task/verify"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/work"
)

func TestMain(m *testing.M) { inprocess.Main(m) }

// repo is a user's repository, with gates that always pass.
type repo struct {
	*inprocess.Project
	t *testing.T
	// meanwhile has a script for each time that the gates run, and verified the commits that they ran on.
	meanwhile, verified []string
}

func newRepo(t *testing.T, script string) *repo {
	r := &repo{Project: inprocess.OnLaptop(t), t: t}
	if script != "" {
		r.MoveMain("git config --global protocol.file.allow always; " + script)
	}
	return r
}

// draft leaves what a run does whose agent is a script: a commit on the task's branch, its ref and its record.
func (r *repo) draft(task, from, script string) {
	r.t.Helper()
	tree := filepath.Join(r.t.TempDir(), "tree")
	record := history.Record{
		Format: history.Format, Task: task, Time: time.Now(), Base: r.Git("rev-parse", from),
		BaseBranch: "main", Branch: work.BranchPrefix + task,
		Facts: work.Facts{Outcome: work.Completed, Verdict: work.Green},
	}
	if parent, stacked := strings.CutPrefix(from, work.BranchPrefix); stacked && parent != task {
		record.BaseBranch, record.Parent = from, work.ParentDraft{Task: parent, Head: record.Base, Root: "main"}
	}
	record.Commit = r.Sh("git worktree add -q --detach " + tree + " " + from + "; cd " + tree + "; (" + script +
		") >/dev/null 2>&1; git add -Af 2>/dev/null; git commit -qm Work -m 'Salvage-Task: " + task + "'; git rev-parse HEAD")
	record.Run = record.Commit[:7]
	record.Ref = history.WorkRef(task, record.Run, "1")
	if err := os.WriteFile(tree+".record", []byte(record.Message()), 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.Sh("rm -rf " + tree + "; git worktree prune; git branch -qf " + record.Branch + " " + record.Commit +
		"; git update-ref " + record.Ref + " " + record.Commit + "; git update-ref " + history.RecordRef(task, record.Run) +
		" $(git commit-tree $(git mktree </dev/null) < " + tree + ".record)")
}

func (r *repo) VerifyStored(_ context.Context, s verify.Stored) (work.Evidence, error) {
	if n := len(r.verified); n < len(r.meanwhile) {
		r.Sh(r.meanwhile[n])
	}
	r.verified = append(r.verified, s.Commit)
	return work.Evidence{Commit: s.Commit, Verdict: work.Green}, nil
}

// merge returns the last task's result, which must be the wanted one.
func (r *repo) merge(want merge.Result, tasks ...string) merge.Merge {
	r.t.Helper()
	s := r.Open("merge", nil)
	command := merge.Command{Backlog: s.Backlog, Gates: r}
	merges, err := command.ToBranch(r.t.Context(), s.Backlog.Vault.User(s.Environ), tasks)
	if err != nil || merges[len(merges)-1].Result != want {
		r.t.Fatalf("got %+v and %v, want %s", merges, err, want)
	}
	return merges[len(merges)-1]
}
