package worktree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/work"
)

func TestAMoveIsNeverHalfPublished(t *testing.T) {
	const three = example + "; echo three > src/three; commit"
	runAll(t, []cycle{
		{
			name: "to an excluded name", agent: fix + "git mv src/one one.excluded; rm src/two",
			want: files{"a": "ok", "src/two": gone}, left: reasons{"one.excluded": work.LeftExcluded},
			gate: "test -e src/one -a ! -e one.excluded",
		},
		{
			name: "a folder whose files were edited", repo: three,
			agent: "mv src lib; echo x | tee lib/one lib/two; echo " + secret + " | gzip > lib/three",
			want:  files{"src/one": gone, "src/two": gone, "lib/one": "x", "lib/two": "x"},
			left:  reasons{"lib/three": work.LeftSecret}, gate: "grep -q three src/three",
		},
		{
			name: "a published file needs the old place", agent: "mv a b; mkdir a; mv b a/b.excluded; echo x > a/x",
			want: files{"a": gone, "a/x": "x"}, left: reasons{"a/b.excluded": work.LeftExcluded},
		},
		{
			name: "a value that the repository had anyway", repo: example + "; echo " + secret + " > key; commit",
			agent: "git mv key src", want: files{"key": gone, "src/key": secret},
		},
		{
			name: "output with a deleted file's name", agent: "rm a; mkdir out; echo " + secret + " | gzip > out/a",
			want: files{"a": gone}, left: reasons{"out/a": work.LeftSecret},
		},
	}, "to an excluded name", "a folder whose files were edited")
}

func TestARescueKeepsTheOldHalfToo(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", example+"\n"+fix+"mv src/one one.excluded")
	c := s.config()
	var err error
	s.checkout, s.tree, err = worktree.OpenForRescue(t.Context(), c, s.base)
	must(t, err)
	same(t, "the snapshot", files{"a": "ok"}, s.changes(s.capture().Commit))
}

func TestMovedFilesCountTowardNoLimit(t *testing.T) {
	t.Parallel()
	const count = 150
	s := newSite(t, "", "git init -q -b main .; mkdir -p old/{0..14}")
	s.maxNewFiles = 100
	for i := range count {
		must(t, os.WriteFile(filepath.Join(s.dir, "old", fmt.Sprint(i/10), fmt.Sprint(i)), nil, 0o644))
	}
	s.sh("commit")
	s.open()
	s.sh("git mv old new")
	snapshot := s.capture()
	same(t, "what is left out", reasons(nil), reasonsOf(snapshot))
	same(t, "the snapshot's tree", s.sh("git write-tree"), snapshot.Tree)
}
