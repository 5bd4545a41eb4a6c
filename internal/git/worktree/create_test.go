package worktree_test

import (
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
)

// fresh gives a throwaway checkout of a commit, after setup.
func (s *site) fresh(commit, setup string, arrange func(*worktree.Config), links ...string) *site {
	s.t.Helper()
	fresh, top := *s, tempDir(s.t, "")
	fresh.dir, fresh.state = filepath.Join(top, "fresh"), top
	c := fresh.treeConfig()
	c.Throwaway = true
	if arrange != nil {
		arrange(&c)
	}
	out, err := worktree.Create(s.t.Context(), c, commit, branch, s.checkout, links...)
	must(s.t, err)
	if setup != "" {
		fresh.sh(setup)
	}
	fresh.tree, err = out.Baseline(s.t.Context())
	must(s.t, err)
	return &fresh
}

func TestAFreshCheckoutIsLikeAClone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", example+"; git remote add origin /origin; echo private > .env")
	s.create()
	s.sh(fix + "mkdir build; echo built > build/x; echo left > x.excluded; git config mine.key x")
	snapshot := s.capture()
	_, err := s.tree.LeftOutCommit(t.Context(), snapshot.Commit, snapshot.LeftOut)
	must(t, err)
	s.pin(snapshot.Commit)

	fresh := s.fresh(snapshot.Commit, "", nil)
	pinned := fresh.pin(snapshot.Commit)
	changes := fresh.gate(pinned, "git diff-index --quiet HEAD; echo no > a")
	same(t, "the tracked changes", "the tracked file a changed", changes)
	must(t, pinned.Unpin(t.Context()))
	const repository = "git config --local -l; git log --format=%H; git symbolic-ref HEAD; git status --porcelain"
	same(t, "the repository", s.sh(repository), fresh.sh(repository))
	same(t, "what no commit has", "", fresh.sh(`git ls-files --others; test ! -e .git/objects/info/alternates
		git cat-file --batch-all-objects --batch | grep -ax -e private -e built -e left || :`))

	if os.Geteuid() == 0 {
		fresh = s.fresh(snapshot.Commit, "", func(c *worktree.Config) { c.Owner = &worktree.Owner{UID: 10001, GID: 10001} })
		fresh.pin(snapshot.Commit)
		others := fresh.sh(`find . ! -uid 10001 ! \( -type f -path './.git/objects/*' \)`)
		same(t, "what is not the separate user's", "", others)
	}
}

func TestAFreshCheckoutKnowsWhatGitConverted(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{
		"echo 'one eol=crlf' > src/.gitattributes",
		"echo '* ident' > .git/info/attributes",
		"git config core.autocrlf true",
		"echo '* text' > .gitattributes; git config core.eol crlf",
	} {
		t.Run(rules, func(t *testing.T) {
			slow.Except(t, rules, "git config core.autocrlf true")
			t.Parallel()
			s := newSite(t, "", example+"; echo '$Id$' > src/one; "+rules+"; commit")
			s.config()
			fresh := s.fresh(s.base, "echo new > a; touch src/one", nil)
			same(t, "what setup altered", "a", fresh.altered(s.base))
			before, pinned := picture(t, fresh.dir), fresh.pin(s.base)
			same(t, "the tracked changes of a touch", "", fresh.gate(pinned, "touch src/*"))
			same(t, "those of a write", "the tracked file src/one changed", fresh.gate(pinned, "echo x > src/one"))
			must(t, pinned.Unpin(t.Context()))
			same(t, "the disk after the gates", before, picture(t, fresh.dir))
		})
	}
}
