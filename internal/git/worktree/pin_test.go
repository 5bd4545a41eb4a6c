package worktree_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/testkit/repo"
)

// afterAgent is the example in place, after an agent has run.
func afterAgent(t *testing.T, agent string) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t, otherMount(), example)
	s.open()
	s.sh(agent)
	return s
}

func (s *site) pin(commit string) *worktree.Pinned {
	s.t.Helper()
	pinned, err := s.tree.Pin(s.t.Context(), commit, branch)
	must(s.t, err)
	return pinned
}

// gate runs a script as a gate, and gives the tracked changes.
func (s *site) gate(pinned *worktree.Pinned, script string) string {
	s.t.Helper()
	changes, err := pinned.TrackedChanges(s.t.Context(), func() { s.sh(script) })
	must(s.t, err)
	return changes
}

func TestGatesThatChangeTheCommit(t *testing.T) {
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
			pinned := s.pin(snapshot.Commit)
			same(t, "the tracked changes", want, s.gate(pinned, gate))
			// A gate that was stopped is not scanned, and what it wrote must go all the same.
			stopped, stop := context.WithCancel(t.Context())
			changes, _ := pinned.TrackedChanges(stopped, func() { s.sh("echo late > late"); stop() })
			same(t, "the tracked changes after another gate", want, changes)
			must(t, pinned.Unpin(t.Context()))
			same(t, "the disk after the gates", before, picture(t, s.dir))
			same(t, "HEAD after the gates", snapshot.Commit, s.sh("git rev-parse HEAD"))
		})
	}
}

func TestPinningAnotherCommitThanTheDisks(t *testing.T) {
	s := afterAgent(t, "rm .gitignore src/one; mkdir build; echo first | tee a build/x")
	first, wanted := s.capture(), picture(t, s.dir)
	s.sh("git checkout -q .; echo second | tee a b build/x")
	s.capture()
	before := picture(t, s.dir)
	pinned := s.pin(first.Commit)
	same(t, "the disk for the gates", wanted, picture(t, s.dir))
	must(t, pinned.Unpin(t.Context()))
	same(t, "the disk after the gates", before, picture(t, s.dir))

	must(t, s.tree.ResetGitDir(t.Context(), s.base, branch))
	same(t, "git status on the base", "M a\n?? b", s.sh("git status --porcelain"))
}

func TestIgnoredOutputOfGatesStaysOutWhenUncovered(t *testing.T) {
	s := afterAgent(t, fix)
	for range 2 {
		pinned := s.pin(s.capture().Commit)
		s.gate(pinned, "mkdir -p build; echo gate | tee build/output build/taken")
		must(t, pinned.Unpin(t.Context()))
		s.sh("test -e build/script || echo agent > build/script")
	}
	s.sh("rm .gitignore; echo agent > build/taken")
	want := files{"a": "ok", ".gitignore": gone, "build/script": "agent", "build/taken": "agent"}
	same(t, "the snapshot", want, s.changes(s.capture().Commit))
}

func TestIgnoredFilesSinceWatch(t *testing.T) {
	s := afterAgent(t, "mkdir build; touch build/old; echo __pycache__ >> .gitignore")
	same(t, "the ignored files before a Watch", 0, len(s.captured().Ignored))
	s.tree.Watch()
	s.sh("mkdir src/build __pycache__; touch .env src/build/new __pycache__/x")
	same(t, "the new ignored files", []string{".env", "src/build/"}, s.captured().Ignored)
}

func TestCheckOutKeepsInstallsAndLeftOutFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, otherMount(), example+"; mkdir build; echo installed > build/tool")
	s.open()
	want := picture(t, s.dir)
	s.sh(fix + "mkdir new src/build; touch new/x src/build/x .env")
	s.sh("echo kept > new/x.excluded; echo " + secret + " > src/one")
	snapshot := s.capture()
	s.tree.Withhold(nil)
	s.checkOut(s.base, "")
	same(t, "the disk", want, picture(t, s.dir))
	same(t, "what was moved aside", "kept\n"+secret, s.sh("cd "+s.state+"/tree/left-out/*; cat new/x.excluded src/one"))

	s.checkOut(snapshot.Commit, "")
	same(t, "the laid snapshot", "ok\ninstalled", s.sh("git status --porcelain; cat a new/x build/tool"))
}

func TestWorktreeThatIsGone(t *testing.T) {
	s := afterAgent(t, `echo mine > "$OUT/file"; cd ..; rm -rf repo; ln -s outside repo`)
	if _, err := s.tree.Capture(t.Context()); err == nil {
		t.Error("a link in the worktree's place was followed")
	}
	s.checkOut(s.base, "")
	same(t, "the files", "old\nmine", s.sh(`git status --porcelain; cat a "$OUT"/*`))
}

func TestDiscardRemovesALargeCheckout(t *testing.T) {
	t.Parallel()
	s := newSite(t, os.TempDir(), example)
	s.create()
	for i := range 2000 {
		must(t, os.WriteFile(filepath.Join(s.dir, "src", strconv.Itoa(i)), nil, 0o644))
	}
	_, err := s.tree.Watch().Poll(t.Context())
	must(t, err)
	trash := filepath.Join(s.state, "trash")
	must(t, os.MkdirAll(filepath.Join(trash, "earlier", "checkout"), 0o700))
	same(t, "whether the checkout is large", true, s.checkout.Large())
	confined.Discard(trash, s.dir)
	if _, err := os.Stat(s.dir); err == nil {
		t.Error("the checkout is still there")
	}
	repo.Eventually(t, "the end of the trash", func() bool {
		_, err := os.Stat(trash)
		return err != nil
	})
}
