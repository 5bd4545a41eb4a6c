package worktree_test

import (
	"os/exec"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func pointerTo(content string) string { return strings.TrimSuffix(hub.LFSPointer(content), "\n") }

func TestFilesThatBelongInLFS(t *testing.T) {
	const smudged = "printf large > x.bin"
	large := pointerTo("large")
	runAll(t, []cycle{
		{
			name: "edited", repo: pointer, earlier: smudged, agent: "printf larger > x.bin",
			want: files{"x.bin": pointerTo("larger")}, gate: "grep -qx larger x.bin",
		},
		{
			name: "moved", repo: pointer, earlier: smudged, agent: "mv x.bin y.bin",
			want: files{"x.bin": gone, "y.bin": large}, gate: "grep -qx large y.bin",
		},
		{name: "a pointer is moved", repo: pointer, agent: "git mv x.bin y.bin", want: files{"x.bin": gone, "y.bin": large}},
		{name: "fetched by the agent", repo: pointer, agent: smudged},
		{
			name: "under a new rule", agent: "echo '*.psd filter=lfs -text' > src/.gitattributes; echo x | tee {.,src}/x.psd",
			want: files{"src/.gitattributes": "*.psd filter=lfs -text", "x.psd": "x", "src/x.psd": pointerTo("x\n")},
		},
		{
			name: "empty, a link and a secret", repo: pointer,
			agent: "touch empty.bin; ln -s a link.bin; echo " + secret + " > key.bin",
			want:  files{"empty.bin": "", "link.bin": "-> a", "key.bin": pointerTo(replaced + "\n")},
			left:  reasons{"key.bin": work.LeftSecret},
		},
	}, "edited", "under a new rule", "empty, a link and a secret")
}

func TestAFileInLFSMayBeOverGitHubsLimit(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	s := newSite(t, "", pointer)
	s.open()
	s.sh("truncate -s 101M big big.bin")
	snapshot := s.capture()
	same(t, "the snapshot", files{"big.bin": pointerTo(strings.Repeat("\x00", 101<<20))}, s.changes(snapshot.Commit))
	same(t, "what is left out", reasons{"big": work.LeftTooLarge}, reasonsOf(snapshot))
}

func TestWithTheRealLFSClient(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	const repo = example + "; git lfs install --local; git lfs track '*.bin'; echo large | tee x.bin y.bin; commit"
	c := cycle{
		repo: repo, agent: "echo larger > x.bin; git mv y.bin z.bin", gate: "grep -qx larger x.bin; grep -qx large z.bin",
		want: files{"x.bin": pointerTo("larger\n"), "y.bin": gone, "z.bin": pointerTo("large\n")},
	}
	s := c.site(t, otherMount())
	same(t, "what earlier steps changed", 0, len(s.open()))
	c.run(t, s)

	s.state = tempDir(t, "")
	s.create()
	s.sh("git lfs install --local; git worktree add -q ../other")
	s.sh("echo stashed > x.bin; echo " + secret + " > y.bin; git stash -q")
	s.captured()
	sides, err := s.tree.SideWork(t.Context())
	must(t, err)
	stash := s.snapshotOf(sides[0].Capture, nil)
	same(t, "what is left out of the stash", reasons{"y.bin": work.LeftSecret}, reasonsOf(stash))
	same(t, "its checkout", "stashed\n"+replaced, s.fresh(stash.Commit, "", nil).sh("cat x.bin y.bin; git status -s"))
}
