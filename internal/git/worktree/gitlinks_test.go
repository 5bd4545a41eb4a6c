package worktree_test

import (
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestSubmodulesThatTheAgentChanges(t *testing.T) {
	t.Parallel()
	const (
		deinit = "git submodule -q deinit lib\n"
		record = "git update-index --cacheinfo 160000,"
		add    = `git submodule -q add -b next "$OUT/lib" more` + "\n"
	)
	for name, c := range map[string]struct {
		earlier, agent string
		// links gives the branch of the submodule's remote at which each changed submodule is.
		links files
		other []string
		left  reasons
		// gate passes in the worktree and in a fresh checkout.
		gate string
	}{
		"moved":               {agent: moveLib, links: files{"lib": "next"}, gate: "grep -qx second lib/new"},
		"moved and committed": {agent: moveLib + "commit", links: files{"lib": "next"}, gate: "test -f lib/d"},
		"checked out":         {earlier: deinit, agent: "git submodule -q update --init"},
		"checked out and moved": {earlier: deinit, agent: "git submodule -q update --init;" + moveLib,
			links: files{"lib": "next"}, gate: "grep -qx second lib/new"},
		"moved in the index alone": {earlier: deinit, agent: record + `$(git -C "$OUT/lib" rev-parse next),lib`,
			links: files{"lib": "next"}},
		"moved to no commit": {earlier: deinit, agent: record + "$(git rev-parse HEAD),lib",
			left: reasons{"lib/": work.LeftSubmodule}},
		"moved to its own commit": {agent: ownCommit + "commit", left: reasons{"lib/lib": work.LeftSubmodule}},
		"moved to its own commit, which it says was fetched": {
			agent: ownCommit + "git -C lib update-ref refs/remotes/origin/x HEAD", left: reasons{"lib/lib": work.LeftSubmodule},
		},
		"moved while its remote is down": {agent: moveLib + `mv "$OUT/lib" "$OUT/down"`, links: files{"lib": "next"}},
		"moved and edited": {agent: moveLib + "echo x > lib/new", links: files{"lib": "next"},
			left: reasons{"lib/new": work.LeftSubmodule}, gate: "grep -qx second lib/new"},
		"moved by an earlier step":                {earlier: moveLib},
		"moved by an earlier step, and staged":    {earlier: moveLib, agent: "git add -A"},
		"moved by an earlier step, and committed": {earlier: moveLib, agent: "commit"},
		"added": {agent: add, links: files{"more": "next"}, other: []string{".gitmodules"},
			gate: "grep -qx second more/new; git submodule -q update --init more; git diff --quiet HEAD"},
		"added, with its own commit": {agent: add + "cd more; echo own > lib; commit",
			left: reasons{"more/": work.LeftNestedRepo, ".gitmodules": work.LeftSubmodule}},
		"a repository that is only staged": {agent: `git clone -q "$OUT/lib" more; git add more 2>/dev/null`,
			left: reasons{"more/": work.LeftNestedRepo}},
		"given another path": {earlier: deinit, agent: "git mv lib more", links: files{"lib": gone, "more": "main"},
			other: []string{".gitmodules"}},
		"given another path and its own commit": {agent: ownCommit + "git mv lib more",
			left: reasons{"more/": work.LeftNestedRepo, ".gitmodules": work.LeftSubmodule}},
		"removed": {agent: "git rm -q lib", links: files{"lib": gone}, other: []string{".gitmodules"}, gate: "test ! -e lib"},
		"replaced by its files": {agent: "git rm -q --cached lib; rm lib/.git .gitmodules; git add -A",
			links: files{"lib": gone}, other: []string{".gitmodules", "lib/d/x", "lib/lib"}, gate: "test -f lib/lib"},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "moved and edited", "added", "moved by an earlier step, and staged")
			t.Parallel()
			s := newSite(t, "", twoCommits+c.earlier)
			s.open()
			want := map[string]vault.Entry{}
			for dir, branch := range c.links {
				want[dir] = vault.Entry{}
				if branch != gone {
					want[dir] = vault.Entry{Mode: vault.Gitlink, OID: s.sh(`git -C "$OUT/lib" rev-parse ` + branch)}
				}
			}
			s.sh(c.agent)
			snapshot := s.capture()
			got, err := s.vault.Read().Diff(t.Context(), s.base, snapshot.Commit)
			must(t, err)
			for _, name := range c.other {
				want[name] = got[name]
			}
			same(t, "the changes", want, got)
			same(t, "what is left out", c.left, reasonsOf(snapshot))

			disk, pinned := picture(t, s.dir), s.pin(snapshot.Commit)
			same(t, "the tracked changes", "", s.gate(pinned, c.gate))
			must(t, pinned.Unpin(t.Context()))
			same(t, "the disk after the gates", disk, picture(t, s.dir))
			same(t, "the tree after the gates", snapshot.Tree, s.captured().Tree)
			s.fresh(snapshot.Commit, "", nil).sh(c.gate)
		})
	}
}
