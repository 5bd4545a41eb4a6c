package worktree_test

import (
	"strings"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
)

func TestLinksToEarlierFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", withSubmodule+`; mkdir -p build/deep src/build gen taken/x
		touch build/deep/tool src/build/x gen/old 'odd [name]' taken/x/y`)
	s.open()
	same(t, "the earlier files", "build,gen,odd [name],src/build,taken,vendor/lib",
		strings.Join(s.checkout.EarlierFiles(), ","))
	s.sh("rm -r src/one src/two taken; echo x | tee gen/new taken .env")
	commit, before := s.capture().Commit, picture(t, s.dir)

	fresh := s.fresh(commit, "", nil, s.checkout.EarlierFiles()...)
	pinned := fresh.pin(commit)
	same(t, "the links", "./build\n./gen/old\n./odd [name]\n./src/build", fresh.sh("find . -type l | sort"))
	same(t, "the untracked files", "", fresh.sh("git ls-files --others --exclude-standard"))
	same(t, "the tracked changes", "", fresh.gate(pinned, "cat build/deep/tool vendor/lib/lib gen/new taken"))
	same(t, "what setup altered", "", fresh.altered(commit))
	must(t, pinned.Unpin(t.Context()))
	must(t, confined.RemoveAll(fresh.dir))
	same(t, "the worktree", before, picture(t, s.dir))
}

func TestEarlierFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", withSubmodule+"; git submodule -q deinit --all")
	s.open()
	s.sh("mkdir build new; touch build/x new/x new/.env")
	s.capture()
	same(t, "the earlier files of a clean checkout", 0, len(s.checkout.EarlierFiles()))
	rescued, _, err := worktree.OpenForRescue(t.Context(), s.treeConfig(), s.base)
	must(t, err)
	same(t, "those of a rescue", []string{"build", "new/.env"}, rescued.EarlierFiles())
}
