package worktree_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"salvage/internal/testkit/stage"
	"salvage/internal/worktree"
)

// afterAgent is the example in place, after an agent has run.
func afterAgent(t *testing.T, agent string) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t, otherMount(), example)
	s.adopt()
	s.sh(agent)
	return s
}

func (s *site) hold(commit string) *worktree.Held {
	s.t.Helper()
	held, err := s.tree.Hold(s.t.Context(), commit, branch)
	must(s.t, err)
	return held
}

func TestGatesThatDisturbTheCommit(t *testing.T) {
	t.Parallel()
	for gate, want := range map[string]string{
		"touch a new src/one; cp a x; mv x a":         "",
		"git add -A; git gc -q":                       "",
		"echo more >> a":                              "the tracked file a changed",
		"cp -p new x; echo NEW > new; touch -r x new": "the tracked file new changed",
		"chmod +x src/one":                            "the tracked file src/one changed",
		"mv src lib; ln -s lib src":                   "tracked files changed: src/one, src/two",
		"rm a; mkfifo a":                              "the tracked file a changed",
		"echo x > x; commit":                          "HEAD moved to another commit",
		"git switch -qc other":                        "HEAD left the branch " + branch,
		"rm -rf .git":                                 "HEAD left the branch " + branch,
		"echo x >> .gitignore; echo x > x":            "the tracked file .gitignore changed",
		"git update-index --assume-unchanged src/two; echo x >src/two": "the tracked file src/two changed",
	} {
		t.Run(gate, func(t *testing.T) {
			s := afterAgent(t, fix+"echo new > new")
			snapshot, before := s.capture(), picture(t, s.dir)
			held := s.hold(snapshot.Commit)
			s.sh(gate)
			disturbance, err := held.Disturbance(t.Context())
			must(t, err)
			same(t, "the disturbance", want, disturbance)
			// A gate that was stopped is not looked at, and what it wrote must go all the same.
			s.sh("echo late > late")
			must(t, held.Release(t.Context()))
			same(t, "the disk after the gates", before, picture(t, s.dir))
			same(t, "HEAD after the gates", snapshot.Commit, s.sh("git rev-parse HEAD"))
		})
	}
}

func TestHoldingAnotherCommitThanTheDisks(t *testing.T) {
	s := afterAgent(t, "rm .gitignore src/one; mkdir build; echo first | tee a build/x")
	first, wanted := s.capture(), picture(t, s.dir)
	s.sh("git checkout -q .; echo second | tee a b build/x")
	s.capture()
	before := picture(t, s.dir)
	held := s.hold(first.Commit)
	same(t, "the disk for the gates", wanted, picture(t, s.dir))
	must(t, held.Release(t.Context()))
	same(t, "the disk after the gates", before, picture(t, s.dir))

	must(t, s.tree.Place(t.Context(), s.base, branch))
	same(t, "git status on the base", "M a\n?? b", s.sh("git status --porcelain"))
}

func TestIgnoredOutputOfGatesStaysOutWhenUncovered(t *testing.T) {
	s := afterAgent(t, fix)
	for range 2 {
		held := s.hold(s.capture().Commit)
		s.sh("mkdir -p build; echo gate | tee build/output build/taken")
		must(t, held.Release(t.Context()))
		s.sh("test -e build/script || echo agent > build/script")
	}
	s.sh("rm .gitignore; echo agent > build/taken")
	same(t, "the snapshot", files{"a": "ok", ".gitignore": gone, "build/script": "agent", "build/taken": "agent"}, s.changes(s.capture().Commit))
}

func TestIgnoredSince(t *testing.T) {
	s := afterAgent(t, "mkdir build; touch build/old; echo __pycache__ >> .gitignore")
	mark := s.tree.Mark()
	s.sh("mkdir src/build __pycache__; touch .env src/build/new __pycache__/x")
	s.capture()
	same(t, "the new ignored files", []string{".env", "src/build/"}, s.tree.IgnoredSince(mark))
}

func TestLayKeepsInstallsAndLeftOutFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, otherMount(), example+"; mkdir build; echo installed > build/tool")
	s.adopt()
	want := picture(t, s.dir)
	s.sh(fix + "mkdir new src/build; touch new/x src/build/x .env; echo kept > new/x.excluded; echo " + secret + " > src/one")
	snapshot := s.capture()
	s.tree.Withhold(nil)
	s.lay(s.base, "")
	same(t, "the disk", want, picture(t, s.dir))
	same(t, "what was moved aside", "kept\n"+secret, s.sh("cd "+s.tree.Aside()+"/*; cat new/x.excluded src/one"))

	s.lay(snapshot.Commit, "")
	same(t, "the laid snapshot", "ok\ninstalled", s.sh("git status --porcelain; cat a new/x build/tool"))
}

func TestWorktreeThatIsGone(t *testing.T) {
	s := afterAgent(t, `echo mine > "$OUT/file"; cd ..; rm -rf repo; ln -s outside repo`)
	if _, err := s.tree.Capture(t.Context()); err == nil {
		t.Error("a link in the worktree's place was followed")
	}
	s.lay(s.base, "")
	same(t, "the files", "old\nmine", s.sh(`git status --porcelain; cat a "$OUT"/*`))
}

func TestDiscardRemovesALargeCheckout(t *testing.T) {
	t.Parallel()
	s := newSite(t, os.TempDir(), example)
	s.create()
	for i := range 2000 {
		must(t, os.WriteFile(filepath.Join(s.dir, "src", strconv.Itoa(i)), nil, 0o644))
	}
	_, err := s.tree.Look(t.Context())
	must(t, err)
	trash := filepath.Join(s.state, "trash")
	must(t, os.MkdirAll(filepath.Join(trash, "earlier", "checkout"), 0o700))
	s.tree.Discard(trash)
	if _, err := os.Stat(s.dir); err == nil {
		t.Error("the checkout is still there")
	}
	stage.Eventually(t, "the end of the trash", func() bool {
		_, err := os.Stat(trash)
		return err != nil
	})
}
