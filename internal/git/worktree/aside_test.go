package worktree_test

import (
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
)

// unpinAsAnotherProcess knows only what is on disk.
func (s *site) unpinAsAnotherProcess() {
	s.t.Helper()
	store := s.treeConfig().Store
	if !worktree.SetAside(store) {
		s.t.Errorf("nothing counts as set aside")
	}
	_, err := worktree.Unpin(s.dir, store)
	must(s.t, err)
}

func TestAnotherProcessPutsBackWhatWasSetAsideForTheGates(t *testing.T) {
	t.Parallel()
	const agent = "echo ok > a; echo " + secret + ` | tee src/one key "$(printf 'odd\n"name')"
		mkdir -p cache/deep; echo x > cache/deep/x.excluded; git init -q nested; echo y > nested/y
		echo more > lib/more; ` + ownCommit
	for name, c := range map[string]struct{ state, meanwhile string }{
		"on one mount":  {},
		"across mounts": {state: otherMount()},
		"killed again while putting back": {
			meanwhile: `cd "$STORE"/pinned-*; for name in key src/one; do
				mv $(grep "^[0-9]* \"$name\"" list | cut -d' ' -f1) "$OLDPWD/$name"; done
				echo part > "$OLDPWD/.salvage-moving"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "across mounts")
			t.Parallel()
			s := newSite(t, c.state, twoCommits)
			s.open()
			s.sh(agent)
			const submodule = "git -C lib rev-parse HEAD; git -C lib status --short"
			before, lib, store := picture(t, s.dir), s.sh(submodule), s.treeConfig().Store
			s.pin(s.capture().Commit)
			same(t, "what the gates see", replaced+"\nfirst", s.sh("cat src/one lib/lib; test ! -e cache"))
			s.sh("STORE=" + store + "\n" + c.meanwhile)
			s.unpinAsAnotherProcess()
			same(t, "the worktree", before, picture(t, s.dir))
			same(t, "the submodule", lib, s.sh(submodule))
			same(t, "something is still set aside", false, worktree.SetAside(store))
		})
	}
}

func TestPuttingBackAfterAKillDeletesNothingThatWasWrittenSince(t *testing.T) {
	s := afterAgent(t, "echo ok > a; echo "+secret+" | tee src/one key; mkdir d; echo "+secret+" > d/key.excluded")
	s.pin(s.capture().Commit)
	s.sh("echo later | tee src/one key d report")
	s.unpinAsAnotherProcess()
	store := s.treeConfig().Store
	same(t, "the worktree", secret+"\n"+secret+"\n"+secret+"\nlater", s.sh("cat src/one key d/key.excluded report"))
	same(t, "the store", "later\nlater\nlater", s.sh("cd "+worktree.Displaced(store)+"; cat */src/one */key */d"))
	same(t, "the store must be kept", true, worktree.SetAside(store))
}

func TestAnotherProcessPutsBackTheChangesOfEarlierSteps(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]string{"left alone": "true", "changed by the work": "echo work > src/one"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, otherMount(), example+"; echo earlier | tee a src/one; rm src/two")
			s.open()
			c := s.treeConfig()
			same(t, "the changes count as set aside", true, worktree.SetAside(c.Store))
			s.sh(agent)
			must(t, worktree.PutBackFound(t.Context(), c))
			same(t, "the worktree", "earlier\none", s.sh("cat a; ls src"))
			kept, _ := os.ReadFile(filepath.Join(worktree.Displaced(c.Store), "earlier-steps", "src", "one"))
			if agent == "true" {
				same(t, "the file", "earlier", s.sh("cat src/one"))
			} else {
				same(t, "both versions", "work earlier\n", s.sh("cat src/one")+" "+string(kept))
			}
			same(t, "the store must be kept", agent != "true", worktree.SetAside(c.Store))
		})
	}
}
