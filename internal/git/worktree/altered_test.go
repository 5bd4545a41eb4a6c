package worktree_test

import (
	"strings"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
)

func (s *site) altered(commit string) string {
	s.t.Helper()
	paths, err := s.tree.Altered(s.t.Context(), commit)
	must(s.t, err)
	return strings.Join(paths, " ")
}

func TestWhatSetupAlters(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ repo, setup, agent, want string }{
		"changes":           {example, "echo x >> src/one; rm src/two; chmod +x a; touch new", ":", "a src/one src/two"},
		"the agent's too":   {example, "echo x | tee a src/one", fix + "git checkout -q src/one", "src/one"},
		"the same content":  {example, "cp a x; mv x a", ":", ""},
		"an excluded file":  {example + "; touch x.excluded; commit", "echo x > x.excluded", ":", ""},
		"line endings":      {example + "; echo '* text' > .gitattributes; commit", `printf 'old\r\n' > a`, ":", ""},
		"LFS content":       {pointer, "printf large > x.bin", ":", ""},
		"other LFS content": {pointer, "printf other > x.bin", ":", "x.bin"},
		"a filter":          {crypt, unlock, ":", ""},
		"a submodule":       {withSubmodule + "; git submodule -q deinit --all", "git submodule -q update --init", ":", ""},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "changes", "the same content", "LFS content")
			t.Parallel()
			s := newSite(t, "", c.repo)
			s.open()
			s.checkOut(s.base, c.setup)
			s.sh(c.agent)
			same(t, "the altered paths", c.want, s.altered(s.capture().Commit))
		})
	}
}

func TestUnalterMakesTheSameChangeWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", example+"; echo 'a eol=crlf' > .gitattributes; touch b c d; commit")
	s.open()
	const mend = "echo mended | tee a b; rm -r src\n"
	s.checkOut(s.base, mend+"echo mended > c; rm d; mkdir d")
	s.sh("git checkout -q b; echo agent | tee c d/x")
	must(t, s.tree.Unalter(t.Context(), strings.Fields("a b c d src/one src/two .gitignore")))
	same(t, "the disk", "old\r\nagent\nagent\none", s.sh("cat a b c d/x src/one"))
	same(t, "what is still altered", "d", s.altered(s.base))
	s.sh("rm d/x")
	same(t, "the snapshot", files{"c": "agent"}, s.changes(s.capture().Commit))

	s.sh(mend)
	reopened, err := worktree.OpenFromBaseline(s.treeConfig())
	must(t, err)
	want := files{"a": "mended", "b": "mended", "c": "agent", "src/one": gone, "src/two": gone}
	same(t, "the snapshot after the same change", want, s.changes(s.capture().Commit))
	same(t, "that of the saved baseline", want, s.changes(s.snapshotOf(reopened.Capture(t.Context())).Commit))
}

func TestAnExcludedFileIsNoTrackedChange(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", example+"; echo old > x.excluded; commit")
	s.open()
	pinned := s.pin(s.base)
	same(t, "the tracked changes", "", s.gate(pinned, "echo built > x.excluded"))
	must(t, pinned.Unpin(t.Context()))
	same(t, "the file after the gates", "old", s.sh("cat x.excluded"))
}
