package worktree_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
)

// sideWork describes each side by its kind and marks, with its changes.
type sideWork struct {
	Where   string
	Changes files
}

func (s *site) sideWork() (got []sideWork) {
	s.t.Helper()
	s.captured()
	sides, err := s.tree.SideWork(s.t.Context())
	must(s.t, err)
	for _, side := range sides {
		where := string(side.Place.Kind)
		if side.Place.Outgrown {
			where += ", outgrown"
		} else if !side.Apart {
			where += ", same files"
		}
		for _, left := range side.LeftOut {
			where += ", less " + left.Path
		}
		got = append(got, sideWork{where, s.changes(s.snapshotOf(side.Capture, nil).Commit)})
	}
	return got
}

func TestSideWork(t *testing.T) {
	t.Parallel()
	const branchOff, add = "git switch -qc mine;" + fix + "commit;", "git worktree add -q "
	other, extra := files{"a": "other"}, files{"x": "x"}
	for _, c := range []struct {
		name, agent string
		want        []sideWork
	}{
		{"stash", fix + "git stash -q", []sideWork{{"stash", fixed}}},
		{
			"two stashes", fix + "git stash -q; rm src/one; git stash -q",
			[]sideWork{{"stash", files{"src/one": gone}}, {"stash", fixed}},
		},
		{
			"untracked too", fix + "echo new > new; echo " + secret + " > key; git stash -qu",
			[]sideWork{{"stash, less key", files{"a": "ok", "new": "new", "key": replaced}}},
		},
		{"ignored too", fix + "echo more >> creds.json; git stash -qa", []sideWork{{"stash, less creds.json", fixed}}},
		{
			"staged in another state", "echo other > a; git add a;" + fix + "git stash -q",
			[]sideWork{{"stash", fixed}, {"stash, outgrown", other}},
		},
		{"a stash that was applied", fix + "git stash -q; git stash apply -q; echo x > x", nil},
		{"and then changed", fix + "git stash -q; echo other > a", []sideWork{{"stash, same files", fixed}}},
		{"another branch", branchOff + "git switch -q -; git gc -q; echo x > x", []sideWork{{"branch", fixed}}},
		{"a branch made without a checkout", fix + "git branch mine $(git stash create); git checkout -q a",
			[]sideWork{{"branch", fixed}}},
		{"a branch that was merged", branchOff + "git switch -q -; git merge -q mine", nil},
		{"a branch that was deleted", branchOff + "git switch -q -; git branch -qD mine",
			[]sideWork{{"commit, outgrown", fixed}}},
		{"a commit that was built on", fix + "commit; echo other > a", []sideWork{{"branch, outgrown", fixed}}},
		{"a detached commit", "git switch -q --detach;" + fix + "commit; git switch -q -", []sideWork{{"commit", fixed}}},
		{"reset away", fix + "commit; git reset -q --hard HEAD~", []sideWork{{"commit, outgrown", fixed}}},
		{"a branch from an older commit", "git switch -qc mine HEAD~;" + fix + "commit; git switch -q -",
			[]sideWork{{"branch", fixed}}},
		{"somebody else's branch", `git clone -q . "$OUT/up"; (cd "$OUT/up";` + fix + `commit)
			git fetch -q "$OUT/up" HEAD:refs/remotes/up/x; git branch x up/x; rm .git/FETCH_HEAD`, nil},
		{"wrecked", fix + "git stash -q; rm -rf .git/objects", nil},

		{"an ignored worktree", add + "build/one; cd build/one;" + fix + "echo x > .env", []sideWork{{"worktree", fixed}}},
		{"a worktree that is not ignored", add + "one; cd one;" + fix, []sideWork{{"worktree", fixed}}},
		{
			"a worktree elsewhere, with commits", add + `"$OUT/one"; cd "$OUT/one"; echo other > a; commit;` + fix +
				"mkdir build; echo x > build/x; git add -f build; rm src/two; echo " + secret + " > key",
			[]sideWork{
				{"worktree, less key", files{"a": "ok", "build/x": "x", "src/two": gone, "key": replaced}},
				{"branch, outgrown", other},
			},
		},
		{"a worktree only to look at", add + `--detach "$OUT/one" HEAD~`, nil},
		{"a worktree that was removed", add + "one; cd one;" + fix + "commit; cd ..; git worktree remove one",
			[]sideWork{{"branch", fixed}}},
		{
			"the newest comes first", add + "one; " + branchOff + "git switch -q -; sleep .05; echo x > one/x",
			[]sideWork{{"worktree", extra}, {"branch", fixed}},
		},
		{"a directory that only claims to be one", add + `one; echo "$OUT/.git" > .git/worktrees/one/gitdir
			rm -r one; echo x > "$OUT/x"`, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			slow.Except(t, c.name, "untracked too", "a stash that was applied", "another branch", "reset away", "wrecked",
				"somebody else's branch", "a worktree elsewhere, with commits", "a directory that only claims to be one")
			t.Parallel()
			s := newSite(t, otherMount(), example+`; echo b > b; commit; git worktree add -q "$OUT/theirs"
				echo earlier > a; git stash -q; echo dummy | tee creds.json .env`)
			s.open()
			s.sh(`echo x > "$OUT/theirs/x"; ` + c.agent)
			same(t, "the side work", c.want, s.sideWork())
			if left := reasonsOf(s.capture()); left != nil {
				t.Errorf("the main tree leaves out %v", left)
			}

			var err error
			s.tree, err = worktree.OpenFromBaseline(s.treeConfig())
			must(t, err)
			same(t, "the side work after a kill", c.want, s.sideWork())
			s.checkOut(s.base, "")
			same(t, "the next task's side work", []sideWork(nil), s.sideWork())
		})
	}
}

func TestALaterAgentMayGoOnInAnEarlierOnesWorktree(t *testing.T) {
	s := afterAgent(t, `git worktree add -q "$OUT/one"; git worktree add -q two; echo x > "$OUT/one/x"`)
	s.sideWork()
	s.checkOut(s.base, "")
	s.sh(`git worktree add -q two; cd "$OUT/one";` + fix)
	same(t, "the side work", []sideWork{{"worktree", files{"a": "ok", "x": "x"}}}, s.sideWork())
}

func TestWhatIsLeftOutOfAWorktreeOutlastsTheTask(t *testing.T) {
	s := afterAgent(t, "git worktree add -q build/one; echo "+secret+" | gzip > build/one/key")
	same(t, "the side work", []sideWork{{"worktree, less key", nil}}, s.sideWork())
	s.checkOut(s.base, "")
	kept, err := filepath.Glob(filepath.Join(s.state, "tree/left-out/*/build/one/key"))
	must(t, err)
	same(t, "the copies of the file", 1, len(kept))
}

func TestAnEditInAnotherWorktreeIsActivity(t *testing.T) {
	s := afterAgent(t, `git worktree add -q "$OUT/one"; sleep .05`)
	watcher := s.tree.Watch()
	before, err := watcher.Poll(t.Context())
	must(t, err)
	s.sh(`cd "$OUT/one";` + fix)
	after, err := watcher.Poll(t.Context())
	must(t, err)
	if !after.Changed.After(before.Changed) || after.Content == before.Content {
		t.Errorf("the poll went from %v to %v", before, after)
	}
}

func TestAWorktreeOfAnotherUserIsNotRead(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root works for another user")
	}
	s := newSite(t, "", example)
	c := s.config()
	c.Owner = &worktree.Owner{UID: 54321, GID: 54321}
	var err error
	s.checkout, _, err = worktree.OpenCheckout(t.Context(), c, s.base)
	must(t, err)
	s.checkOut(s.base, "")
	s.sh(`git -c safe.directory='*' worktree add -q "$OUT/one"; echo x > "$OUT/one/x"`)
	same(t, "the side work", []sideWork(nil), s.sideWork())
	s.sh(`chown 54321 "$OUT/one"`)
	same(t, "the side work of the agent's user", []sideWork{{"worktree", files{"x": "x"}}}, s.sideWork())
}

func TestPlacesPastTheLimitAreAnError(t *testing.T) {
	slow.Test(t)
	s := afterAgent(t, `head=$(git rev-parse HEAD); for i in {1..101}; do
		printf 'commit refs/heads/b%d\ncommitter A <a@localhost> 1 +0000\ndata 0\n' $i
		printf 'from %s\nM 644 inline f\ndata <<E\n%d\nE\n\n' $head $i; done | git fast-import --quiet`)
	s.captured()
	sides, err := s.tree.SideWork(t.Context())
	if len(sides) != 100 || err == nil || !strings.Contains(err.Error(), "101 places") {
		t.Errorf("%d sides and the error %v", len(sides), err)
	}
}
