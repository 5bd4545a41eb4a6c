package worktree_test

import (
	"testing"
	"time"

	"salvage/internal/git/worktree"
)

func TestPollCountsNewCommitsThatChangeNoFile(t *testing.T) {
	t.Parallel()
	const empty = " commit -q --allow-empty -m "
	s := newSite(t, "", twoCommits)
	s.open()
	s.sh(`git config core.logAllRefUpdates false; rm -r .git/logs; git worktree add -q --detach "$OUT/other"`)
	watcher := s.tree.Watch()
	poll := func() worktree.Activity {
		activity, err := watcher.Poll(t.Context())
		must(t, err)
		return activity
	}
	for _, c := range []struct {
		script   string
		progress bool
	}{
		{"git" + empty + "one", true},
		{"git status; git log; git diff; git branch twin", false},
		{"git" + empty + "two --amend", true},
		{"git switch -q twin; git switch -q --detach main; git pack-refs --all", false},
		{"git" + empty + "detached", true},
		{"git update-ref refs/remotes/origin/x $(git commit-tree -m fetched HEAD^{tree})", false},
		{"git branch aside $(git commit-tree -m aside HEAD^{tree}); git pack-refs --all", true},
		{"git notes add -m note", true},
		{"git stash store $(git commit-tree -p HEAD -p main -m stash HEAD^{tree})", true},
		{`git -C "$OUT/other"` + empty + "elsewhere", true},
		{"git -C lib" + empty + "inside", true},
		{"git config core.logAllRefUpdates true; git" + empty + "undone; git reset -q --soft HEAD^", true},
	} {
		before := poll()
		time.Sleep(20 * time.Millisecond) // The clock that dates files is coarse.
		s.sh(c.script)
		after := poll()
		if after.Changed.After(before.Changed) != c.progress || (after.Content != before.Content) != c.progress {
			t.Errorf("%s: the poll went from %v to %v, want progress: %t", c.script, before, after, c.progress)
		}
	}
}
