package worktree_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"salvage/internal/testkit/slow"
)

// TestMain keeps the property quick and the same on every run. Flags on the command line come later and win.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.checks", "3"), flag.Set("rapid.seed", "1")
	if slow.Enabled {
		_ = flag.Set("rapid.checks", "30")
	}
	os.Exit(m.Run())
}

// randomEdits draws a script of edits on a few names, so that they often collide.
func randomEdits(t *rapid.T, label string) string {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "src", "one", "x.o", "-b c"}), 1, 3)
	edit := rapid.Custom(func(t *rapid.T) string {
		path := "'./" + strings.Join(names.Draw(t, "path"), "/") + "'"
		text := rapid.SampledFrom([]string{"", `x\n`, `y\r\n`, `\0`}).Draw(t, "text")
		return strings.NewReplacer("PATH", path, "TEXT", text).Replace(rapid.SampledFrom([]string{
			"vacate PATH; printf 'TEXT' > PATH", "vacate PATH; printf 'TEXT' > PATH; chmod +x PATH",
			"vacate PATH; ln -s ../src PATH",
			"vacate PATH; mkdir PATH", "vacate PATH", "vacate PATH; mkdir PATH; echo '*.o' > PATH/.gitignore",
		}).Draw(t, "edit"))
	})
	// vacate makes room for a path, whatever is there or above it.
	const vacate = `vacate() { local dir; dir=$(dirname "$1")
		if [ -L "$dir" -o ! -d "$dir" -o "$(cd "$dir" 2>/dev/null && pwd -P)" != "$PWD${dir#.}" ]; then
		vacate "$dir"; mkdir "$dir"; fi; rm -rf "$1"; }`
	return fmt.Sprintf("%s\n%s\n", vacate, strings.Join(rapid.SliceOfN(edit, 1, 10).Draw(t, label), "\n"))
}

func TestSnapshotsAreWhatGitWouldAdd(t *testing.T) {
	t.Parallel()
	// With slow.Enabled, TestMain gives it more seeds.
	rapid.Check(t, func(t *rapid.T) {
		attributes := rapid.SampledFrom([]string{"", "* text=auto"}).Draw(t, "attributes")
		base := "echo '" + attributes + "' > .gitattributes\n" + randomEdits(t, "base")
		s := newSite(t, otherMount(), example+"; "+base+"git add -Af; git commit -qm base; git clean -qffdx")
		s.open()
		c := cycle{agent: randomEdits(t, "agent")}
		plain := s.sh(`cp -R . "$OUT/plain"; cd "$OUT/plain"` + "\n" + c.agent + "git add -A; git write-tree")
		laid := picture(t, s.dir)
		s.sh(c.agent)
		snapshot := s.capture()
		same(t, "the tree", plain, snapshot.Tree)
		c.judge(t, s, snapshot)
		s.checkOut(s.base, "")
		same(t, "the disk after CheckOut", laid, picture(t, s.dir))
		s.checkOut(snapshot.Commit, "")
		same(t, "the laid snapshot", plain, s.sh("git status --porcelain; git add -A; git write-tree"))
	})
}
