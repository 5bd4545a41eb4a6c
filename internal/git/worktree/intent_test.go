package worktree_test

import (
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/work"
)

func TestTheIndexStatesIntent(t *testing.T) {
	const untrack = "git rm -q --cached src/one; "
	runAll(t, []cycle{
		{
			name: "an ignored file that is added", agent: "mkdir build; echo x | tee build/x build/y; git add -f build/x",
			want: files{"build/x": "x"},
		},
		{
			name: "added to an ignored directory of setup's", setup: "mkdir build; echo old > build/old",
			agent: "echo x > build/x; git add -f build; git commit -qm x; echo y > build/x",
			want:  files{"build/x": "y"}, left: reasons{"build/": work.LeftPreExisting},
		},
		{
			name: "an earlier step's ignored files stay out", earlier: "mkdir build; echo old | tee build/old .env",
			agent: "echo ok > a; git add -Af", want: files{"a": "ok"},
			left: reasons{".env": work.LeftPreExisting, "build/": work.LeftPreExisting},
		},
		{
			name: "an added file that is left out", agent: "echo x > .env.excluded; echo " + secret + " > .env; git add -Af",
			want: files{".env": replaced}, left: reasons{".env": work.LeftSecret, ".env.excluded": work.LeftExcluded},
		},
		{
			name: "in a split index", agent: "git update-index --split-index --index-version 4; echo x > .env; git add -f .env",
			want: files{".env": "x"},
		},
		{name: "added and taken back", agent: "echo x > .env; git add -f .env; git rm -q --cached .env"},
		{
			name: "untracked and ignored", agent: untrack + "echo one >> .git/info/exclude; echo one > src/.gitignore",
			want: files{"src/one": gone, "src/.gitignore": "one"}, gate: "test ! -e src/one",
		},
		{
			name: "untracked, ignored and written", agent: untrack + "echo one | tee src/.gitignore >> src/one",
			want: files{"src/one": gone, "src/.gitignore": "one"},
		},
		{name: "untracked", agent: untrack, want: files{"src/one": gone}},
		{name: "untracked and written", agent: untrack + "echo 1 > src/one", want: files{"src/one": "1"}},
		{name: "an emptied index", agent: "git rm -rq --cached .; echo ok > a", want: files{"a": "ok"}},
		{name: "a new repository", agent: "rm -rf .git; git init -q; git add a; git commit -qm x"},
		{name: "a reset to an older commit", repo: example + "; echo b > b; commit", agent: "git reset -q HEAD~"},
	}, "an ignored file that is added", "an earlier step's ignored files stay out", "untracked", "an emptied index")
}

func TestAFileThatIsWrittenBackAfterTheGatesIsNotUntracked(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", example)
	s.open()
	s.sh("rm a")
	cycle{}.judge(t, s, s.capture())
	s.sh("echo old > a")
	same(t, "the snapshot", files(nil), s.changes(s.capture().Commit))
}

func TestARescueTakesAddedFilesButNoDotEnv(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", example+"; mkdir build; echo x | tee build/x build/y .env; git add -f build/x .env")
	c := s.config()
	var err error
	_, s.tree, err = worktree.OpenForRescue(t.Context(), c, s.base)
	must(t, err)
	snapshot := s.capture()
	same(t, "the snapshot", files{"build/x": "x"}, s.changes(snapshot.Commit))
	same(t, "what is left out", reasons{".env": work.LeftPreExisting}, reasonsOf(snapshot))
}
