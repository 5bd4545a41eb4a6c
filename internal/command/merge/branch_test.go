package merge_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/command/merge"
	"salvage/internal/testkit/inprocess"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestWhatIsInTheWayIsRefusedBeforeTheGates(t *testing.T) {
	for name, c := range map[string]struct{ agent, user, path string }{
		"edited":               {"echo new > a", "echo mine > a", "a"},
		"staged":               {"echo new > a", "echo mine > a; git add a; echo old > a", "a"},
		"deleted":              {"echo new > a", "rm a", "a"},
		"edited, and to go":    {"rm a", "echo mine > a", "a"},
		"ignored":              {"echo new > b", "echo b > .git/info/exclude; echo mine > b", "b"},
		"file for a directory": {"mkdir d; echo new > d/b", "echo mine > d", "d"},
		"link for a directory": {"mkdir d; echo new > d/a", "ln -s . d", "d"},
		"directory for a file": {"echo new > d", "mkdir d; echo mine > d/b", "d/b"},
		"staged under a file":  {"echo new > d", "mkdir d; echo mine > d/b; git add d; rm -r d", "d/b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.draft("fix", "main", c.agent)
			const state = "git rev-parse main; git status --porcelain --ignored; git diff; git diff --cached"
			before := r.Sh(c.user + "; " + state)
			if m := r.merge(merge.InTheWay, "fix"); strings.Join(m.Paths, " ") != c.path || len(r.verified) > 0 {
				t.Errorf("in the way: %q, verified: %q", m.Paths, r.verified)
			}
			r.Want(state, before)
		})
	}
}

func TestFilesAndDirectoriesChangePlaces(t *testing.T) {
	r := newRepo(t, "mkdir d; echo old > d/b")
	r.draft("fix", "main", "rm -r a d; mkdir a; echo new > a/b; echo new > d")
	r.merge(merge.Merged, "fix")
	r.Want("cat a/b d; git status --porcelain", "new\nnew")
}

func TestTheUsersHooksAndMergeSettingsDoNotApply(t *testing.T) {
	r := newRepo(t, "echo old > b")
	r.draft("fix", "main", "echo new > a")
	r.Sh(`git config merge.autoStash true; git config branch.main.mergeOptions --squash; git config merge.ff false
		git config merge.verifySignatures true; echo mine > b; git add b
		for hook in post-merge reference-transaction; do
			printf '#!/bin/sh\ntouch ran' > .git/hooks/$hook; chmod +x .git/hooks/$hook
		done`)
	m := r.merge(merge.Merged, "fix")
	r.Want("git rev-parse main; git status --porcelain", m.Commit+"\nM  b")
}

func TestABranchThatMovesIsVerifiedAgain(t *testing.T) {
	for name, move := range map[string]string{
		"forward": "echo mine > b; git add b; git commit -qm Mine", "back": "git reset -q --hard HEAD^",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.draft("fix", "main", "echo new > a")
			r.Sh("git commit -q --allow-empty -m Later")
			r.meanwhile = []string{move + "; git tag moved"}
			r.merge(merge.Merged, "fix")
			r.Want("git rev-parse main main^", r.verified[1]+"\n"+r.Sh("git rev-parse moved"))
		})
	}
}

func TestWhatElseHappensWhileTheGatesRun(t *testing.T) {
	const commit = "git commit -q --allow-empty -m Mine"
	for name, c := range map[string]struct {
		meanwhile []string
		want      merge.Result
		left      string
	}{
		"it keeps moving": {[]string{commit, commit, commit}, merge.BranchMoving, "old\nold"},
		"an edit":         {[]string{"echo mine > a"}, merge.InTheWay, "mine\nold"},
		"another branch":  {[]string{"git switch -qc other"}, merge.Merged, "old\nnew"},
		"a rebase":        {[]string{"git rebase -q --root --exec false || true"}, merge.Busy, "old\nold"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.draft("fix", "main", "echo new > a")
			r.meanwhile = c.meanwhile
			r.merge(c.want, "fix")
			r.Want("cat a; git show main:a", c.left)
		})
	}
}

func TestTheCheckoutMayBeAnotherWorktree(t *testing.T) {
	r := newRepo(t, "")
	r.draft("fix", "main", "echo new > a")
	other := t.TempDir()
	r.Sh("git switch -q salvage/fix; git worktree add -q " + other + " main")
	r.merge(merge.Merged, "fix")
	r.Want("cd "+other+"; cat a; git status --porcelain", "new")
}

func TestAChainIsMergedFromBelow(t *testing.T) {
	r := newRepo(t, "")
	r.draft("lower", "main", "echo lower > a")
	r.draft("upper", "salvage/lower", "echo upper > b")
	r.draft("top", "salvage/upper", "echo top > b")
	r.draft("lower", "salvage/lower", "echo later > a")
	r.merge(merge.Waits, "upper")
	r.merge(merge.Merged, "lower")
	r.Sh("echo edited > a; git commit -qam Edit; git branch -qD salvage/lower")
	if last := r.merge(merge.Merged, "top", "upper"); last.Task.Name != "top" {
		t.Errorf("%s came last", last.Task.Name)
	}
	r.Want("cat a b", "edited\ntop")
}

func TestWhatCountsAsMerged(t *testing.T) {
	const (
		squash = "git merge -q --squash salvage/fix; "
		commit = "git commit -qaC salvage/fix; "
		rework = "echo edited > a; git commit -qam Edit; "
	)
	for name, c := range map[string]struct {
		user, later string
		merged      bool
	}{
		"untouched":                 {user: "true"},
		"only checked out":          {user: "git switch -q salvage/fix"},
		"only checked out detached": {user: "git switch -q --detach salvage/fix"},
		"deleted":                   {user: "git branch -qD salvage/fix"},
		"another task's trailer":    {user: "git commit -q --allow-empty -m X -m 'Salvage-Task: fix-2'"},
		"edited since":              {user: squash + commit + rework, merged: true},
		"with git's own message":    {user: squash + "git commit -q --no-edit; " + rework, merged: true},
		"changed as it was merged":  {user: squash + "echo adapted > a; " + commit, merged: true},
		"deleted after":             {user: squash + commit + rework + "git branch -qD salvage/fix", merged: true},
		"seen from an older branch": {user: "git branch old; " + squash + commit + "git switch -q old", merged: true},
		"added to after":            {user: squash + commit + rework, later: "echo more > b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.draft("fix", "main", "echo new > a")
			r.Sh("git commit -q --allow-empty -m Later; " + c.user)
			if c.later != "" {
				r.draft("fix", "salvage/fix", c.later)
			}
			s, err := r.Open("status", nil).Backlog.Tracker.Status(t.Context(), "fix")
			if draft := s.DraftOf(s.LastDrafted()); err != nil || draft.Merged != c.merged {
				t.Errorf("the draft is %+v, with the error %v", draft, err)
			}
			if c.later != "" {
				r.merge(merge.Merged, "fix")
				r.Want("cat a b", "edited\nmore")
			}
		})
	}
}

func TestASubmoduleMovesWithItsCommit(t *testing.T) {
	library := t.TempDir()
	r := newRepo(t, "git init -q "+library+"; git -C "+library+" commit -q --allow-empty -m One; "+
		"git submodule add -q "+library+" lib")
	newer := r.Sh("cd " + library + "; git commit -q --allow-empty -m Two; git rev-parse HEAD")
	r.draft("fix", "main", "git update-index --cacheinfo 160000,"+newer+",lib; git submodule add "+library+" added")
	if m := r.merge(merge.Merged, "fix"); strings.Join(m.Submodules, " ") != "added" {
		t.Errorf("left to check out: %q", m.Submodules)
	}
	r.Want("git -C lib rev-parse HEAD; git status --porcelain", newer)
}

func TestLFSFilesGetTheirContentOrAreNamed(t *testing.T) {
	client, err := exec.LookPath("git-lfs")
	if err != nil {
		t.Skip("git-lfs is not installed")
	}
	r := newRepo(t, "")
	r.Environ = append(r.Environ, "PATH="+r.Sh("echo $PATH")+":"+filepath.Dir(client))
	r.MoveMain("git lfs install --skip-repo; git lfs track '*.bin'")
	r.draft("fix", "main", "echo here > here.bin; echo lost > lost.bin")
	r.Sh("rm $(grep -rlx lost .git/lfs/objects)")
	if m := r.merge(merge.Merged, "fix"); strings.Join(m.Pointers, " ") != "lost.bin" {
		t.Errorf("pointers: %q", m.Pointers)
	}
	r.Want("cat here.bin; git status --porcelain", "here")
}

func TestOnlyTheTasksOwnChangeLands(t *testing.T) {
	for name, rewrite := range map[string]string{
		"dropped": "git reset -q --hard HEAD~",
		"amended": "git rm -q dump.sql; git commit -q --amend --allow-empty -m Amended",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.MoveMain("echo private > dump.sql")
			r.draft("fix", "main", "echo new > a")
			r.Sh(rewrite)
			r.merge(merge.Merged, "fix")
			r.Want("cat a; git log --format= --name-only main -- dump.sql", "new")
		})
	}
}

func TestWorkThatWasRevertedIsMergedAgain(t *testing.T) {
	for name, after := range map[string]string{
		"at once": "true", "after other work": "echo other > b; git add b; git commit -qm Other",
		"with its branch deleted": "git branch -qD salvage/fix",
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "at once")
			r := newRepo(t, "")
			r.draft("fix", "main", "echo new > a")
			r.merge(merge.Merged, "fix")
			r.Sh("git revert --no-edit HEAD; " + after)
			r.merge(merge.Merged, "fix")
			r.merge(merge.AlreadyMerged, "fix")
			r.Want("cat a", "new")
		})
	}
}

func TestConflictMarkersNeverReachTheBranch(t *testing.T) {
	p := inprocess.OnLaptop(t)
	p.Run("echo ok > a; echo mine > notes")
	p.MoveMain("echo theirs > notes")
	if report, err := p.Continue("true", ""); err != nil || report.Verdict != work.Void {
		t.Fatalf("the update is %s, with the error %v", report.Verdict, err)
	}
	p.Sh("git branch -qD salvage/fix")
	s := p.Open("merge", nil)
	merges, err := s.Merge().ToBranch(t.Context(), s.Backlog.Vault.User(s.Environ), []string{"fix"})
	if err != nil || merges[0].Evidence.Verdict != work.Void || merges.Code() != work.ExitIncomplete {
		t.Errorf("%+v, %v", merges, err)
	}
	if text := merges.Text(s.Links); !strings.Contains(text, "salvage continue fix") {
		t.Errorf("no remedy in:\n%s", text)
	}
	p.Want("cat a notes", "old\ntheirs")
}

func TestTheExitCodeSaysWhetherAnythingWasMerged(t *testing.T) {
	for _, c := range []struct {
		results []merge.Result
		want    int
	}{
		{[]merge.Result{merge.Merged, merge.AlreadyMerged}, work.ExitOK},
		{[]merge.Result{merge.Conflict, merge.NotTried}, work.ExitIncomplete},
		{[]merge.Result{merge.NotGreen}, work.ExitIncomplete},
		{[]merge.Result{merge.AlreadyMerged, merge.InTheWay}, work.ExitRefused},
		{[]merge.Result{merge.Merged, merge.InTheWay}, work.ExitIncomplete},
		{[]merge.Result{merge.Merged, merge.Failed}, work.ExitFailed},
	} {
		var merges merge.Merges
		for _, result := range c.results {
			merges = append(merges, merge.Merge{Result: result})
		}
		if got := merges.Code(); got != c.want {
			t.Errorf("%s exits %d, want %d", c.results, got, c.want)
		}
	}
}
