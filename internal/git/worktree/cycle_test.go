package worktree_test

import (
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// cycle is one task from the base to the gates and back.
type cycle struct {
	name string
	// repo makes the repository; without it, that is the example. earlier is an earlier step of the job.
	repo, earlier, setup, agent string
	want                        files
	left                        reasons
	// status is what `git status --porcelain` shows the gates, and gate is a further check of theirs.
	status, gate string
}

func (c cycle) site(t tester, stateParent string) *site {
	t.Helper()
	if c.repo == "" {
		c.repo = example
	}
	return newSite(t, stateParent, c.repo+"\n"+c.earlier)
}

// run checks all that must hold whatever the checkout is and whatever the agent does.
func (c cycle) run(t tester, s *site) {
	t.Helper()
	if c.setup != "" {
		s.checkOut(s.base, c.setup)
	}
	laid := picture(t, s.dir)
	if idle := s.capture(); !idle.Empty() || idle.LeftOut != nil {
		t.Errorf("an idle agent changed %v and left out %v", idle.Changes, idle.LeftOut)
	}
	watcher := s.tree.Watch()
	s.sh(c.agent)
	outside := picture(t, s.outside)
	_, err := watcher.Checkpoint(t.Context())
	must(t, err)
	snapshot := s.capture()
	same(t, "the snapshot", c.want, s.changes(snapshot.Commit))
	same(t, "what is left out", c.left, reasonsOf(snapshot))
	_, err = s.tree.SideWork(t.Context())
	must(t, err)

	c.judge(t, s, snapshot)
	if again := s.captured(); again.Tree != snapshot.Tree {
		t.Errorf("after the gates, the snapshot is %v", s.changes(again.Tree))
	}

	s.checkOut(s.base, c.setup)
	same(t, "the disk after CheckOut", laid, picture(t, s.dir))
	same(t, "HEAD after CheckOut", s.base, s.sh("git rev-parse HEAD"))
	if idle := s.capture(); !idle.Empty() {
		t.Errorf("after CheckOut, the snapshot has %v", idle.Changes)
	}
	// Programs that an agent plants write there when they run.
	same(t, "the directory outside", outside, picture(t, s.outside))
	// The vault has neither kind of index, and checking that would take four more processes.
	const fsck = " -c core.commitGraph=false -c core.multiPackIndex=false fsck --no-dangling "
	s.sh("git --git-dir=" + filepath.Join(s.state, "vault") + fsck + snapshot.Commit)
}

func (c cycle) judge(t tester, s *site, snapshot work.Snapshot) {
	t.Helper()
	left := picture(t, s.dir)
	pinned, err := s.tree.Pin(t.Context(), snapshot.Commit, branch)
	must(t, err)
	head := s.sh("git rev-parse HEAD --symbolic-full-name HEAD")
	same(t, "HEAD for the gates", snapshot.Commit+"\nrefs/heads/"+branch, head)
	if c.status == "" && c.setup == "" {
		s.sh("git diff-index --exit-code --stat HEAD") // unlike status, this trusts the index's stat data
	}
	same(t, "git status for the gates", c.status, s.sh("git status --porcelain"))
	gate := "git log -p -1 >/dev/null\n" + c.gate + "\nmkdir -p report/deep; echo x > report/deep/x; echo x > coverage"
	same(t, "the tracked changes", "", s.gate(pinned, gate))
	must(t, pinned.Unpin(t.Context()))
	same(t, "the disk after the gates", left, picture(t, s.dir))
}

// runAll runs each cycle in place, with the state on another mount as in a container. One that has files to move
// aside also runs with the state on the same. If any cycles are named as quick, the others are slow.
func runAll(t *testing.T, cycles []cycle, quick ...string) {
	t.Parallel()
	for _, c := range cycles {
		for where, stateParent := range map[string]string{"one mount": os.TempDir(), "two mounts": otherMount()} {
			if where == "one mount" && c.left == nil {
				continue
			}
			t.Run(c.name+"/"+where, func(t *testing.T) {
				slow.Except(t, where, "two mounts")
				if quick != nil {
					slow.Except(t, c.name, quick...)
				}
				t.Parallel()
				s := c.site(t, stateParent)
				s.open()
				c.run(t, s)
			})
		}
	}
}
