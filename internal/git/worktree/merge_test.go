package worktree_test

import (
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
)

// diverged has a draft that changes `a`, checked out, and a main that has changed `a` and much else since.
const diverged = example + `; echo 1 > x.excluded; commit; git switch -qc draft; echo draft > a; commit
	git switch -q main; echo main > a; echo 2 > x.excluded; echo ` + secret + ` > key; git rm -q src/two
	mkdir build; echo x > build/x; git add -f build; commit; echo y > y; commit; git switch -q draft`

func TestAMergeStaysAMerge(t *testing.T) {
	t.Parallel()
	const merge = "git merge -q origin/main >/dev/null || :;" + fix
	for name, c := range map[string]struct {
		agent string
		// merged is the second parent, and want the changes from that or from the base.
		merged string
		want   files
		left   reasons
	}{
		"resolved and committed": {agent: merge + "git commit -qam Merge", merged: "main", want: fixed},
		"resolved":               {agent: merge, merged: "main", want: fixed},
		"and built on":           {agent: merge + "commit; git commit -qm x --allow-empty", merged: "main", want: fixed},
		"rebased":                {agent: "git rebase -q origin/main >/dev/null || :;" + fix, merged: "main", want: fixed},
		"of an older commit":     {agent: "git merge -q origin/main~ >/dev/null || :;" + fix, merged: "main~", want: fixed},
		"aborted":                {agent: merge + "git reset -q --hard;" + fix, want: fixed},
		"not begun":              {agent: fix + "commit", want: fixed},
		"with an edit to a file that is left out": {
			agent: merge + "echo 3 > x.excluded", merged: "main", want: fixed, left: reasons{"x.excluded": "excluded"},
		},
		"of a commit that the agent calls main": {
			agent: "git switch -qc mine HEAD~; echo hidden > x; commit; git update-ref refs/remotes/origin/main HEAD\n" +
				"git switch -q -; git merge -q --no-edit origin/main",
			want: files{"x": "hidden"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "resolved", "aborted", "of a commit that the agent calls main")
			t.Parallel()
			s := newSite(t, "", diverged)
			s.dir = s.repo + "-own"
			config := s.config()
			must(t, s.vault.Follow(t.Context(), s.base, vault.Branch{Name: "main"}))
			out, err := worktree.Create(t.Context(), config, s.base, branch, nil)
			must(t, err)
			s.tree, err = out.Baseline(t.Context())
			must(t, err)
			s.sh(c.agent)
			for range 2 {
				capture := s.captured()
				snapshot, err := s.vault.SnapshotOfMerge(t.Context(), s.base, capture.Merged, capture.Tree, "Work\n")
				must(t, err)
				snapshot.LeftOut = capture.LeftOut
				from, parents := *s, s.base
				if c.merged != "" {
					from.base = s.sh("git -C " + s.repo + " rev-parse " + c.merged)
					parents += " " + from.base
				}
				same(t, "the changes", c.want, from.changes(snapshot.Commit))
				same(t, "what is left out", c.left, reasonsOf(snapshot))
				pinned := s.pin(snapshot.Commit)
				same(t, "the parents", parents, s.sh("git log -1 --format=%P"))
				same(t, "origin/main", s.sh("git -C "+s.repo+" rev-parse main"), s.sh("git rev-parse origin/main"))
				must(t, pinned.Unpin(t.Context()))
			}
		})
	}
}
