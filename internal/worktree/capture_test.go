package worktree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/work"
	"salvage/internal/worktree"
)

func TestShelves(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, agent string
		want        []files
	}{
		{"stash", fix + "git stash -q", []files{fixed}},
		{"two stashes", fix + "git stash -q; rm src/one; git stash -q", []files{{"src/one": gone}, fixed}},
		{"untracked too", fix + "echo new > new; echo " + secret + " > key; git stash -qu", []files{{"a": "ok", "new": "new"}}},
		{"ignored too", fix + "echo more >> creds.json; git stash -qa", []files{fixed}},
		{"another branch", "git switch -qc mine;" + fix + "commit; git switch -q -", []files{fixed}},
		{"another branch, then more work", "git switch -qc mine;" + fix + "commit; git switch -q -; echo x > x", []files{fixed}},
		{"a branch that was merged", "git switch -qc mine;" + fix + "commit; git switch -q -; git merge -q mine", nil},
		{"reset away", fix + "commit; git reset -q --hard HEAD~", []files{fixed}},
		{"wrecked", fix + "git stash -q; rm -rf .git/objects", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, otherMount(), example+"; echo earlier > a; git stash -q; echo dummy | tee creds.json .env")
			s.adopt()
			s.sh(c.agent)
			empty := s.capture().Empty()
			shelves, err := s.tree.Shelves(t.Context(), empty)
			var got []files
			for _, shelf := range shelves {
				got = append(got, s.changes(s.snapshotOf(shelf, nil).Commit))
			}
			must(t, err)
			same(t, "the shelves", c.want, got)
			again, err := s.tree.Shelves(t.Context(), empty)
			must(t, err)
			same(t, "the shelves a second time", 0, len(again))
		})
	}
}

func TestSubjectsAreTheAgents(t *testing.T) {
	s := afterAgent(t, fix+"git commit -qam First; git switch -qc mine; git commit -q --allow-empty -m Second; git gc -q")
	same(t, "the subjects", []string{"First", "Second"}, s.tree.Subjects(t.Context()))
}

func TestTooManyFilesGoIntoTheBundleOnly(t *testing.T) {
	s := afterAgent(t, fix+"mkdir -p new/cache; echo x > new/x; echo x > x.excluded; truncate -s 600M huge; echo "+secret+" | tee key > new/cache/key")
	for i := range 10_001 {
		must(t, os.WriteFile(filepath.Join(s.dir, "new", "cache", fmt.Sprint(i)), nil, 0o644))
	}
	snapshot := s.capture()
	same(t, "the snapshot", files{"a": "ok", "new/x": "x"}, s.changes(snapshot.Commit))
	same(t, "what is left out", reasons{"new/cache/": work.LeftTooMany, "x.excluded": work.LeftExcluded, "huge": work.LeftTooLarge, "key": work.LeftSecret}, reasonsOf(snapshot))

	extras, tooLarge, err := s.tree.Extras(t.Context(), snapshot)
	must(t, err)
	same(t, "what is too large", []string{"huge"}, tooLarge)
	added, err := s.vault.Read().Diff(t.Context(), snapshot.Commit, extras)
	must(t, err)
	if _, has := added["x.excluded"]; !has || len(added) != 10_002 {
		t.Errorf("the bundle adds %d files, want the cache less its key, and x.excluded", len(added))
	}
}

func TestWithheldPathsStayOut(t *testing.T) {
	s := afterAgent(t, fix+"echo x > refused")
	_, err := s.tree.Checkpoint(t.Context())
	must(t, err)
	s.tree.Withhold([]work.LeftOut{{Path: "refused", Reason: work.LeftWorkflow}})
	snapshot := s.snapshotOf(s.tree.Checkpoint(t.Context()))
	same(t, "the snapshot", fixed, s.changes(snapshot.Commit))
	same(t, "what is left out", reasons{"refused": work.LeftWorkflow}, reasonsOf(snapshot))
}

func TestLookTellsEditsFromTouches(t *testing.T) {
	s := afterAgent(t, fix)
	look := func(script string) worktree.Activity {
		s.tree.Mark()
		s.sh(script)
		activity, err := s.tree.Look(t.Context())
		must(t, err)
		return activity
	}
	first := look("mkdir build")
	same(t, "a look after ignored output", first, look("touch build/x"))
	if touched := look("touch a src/one"); touched.Content != first.Content || !touched.Changed.After(first.Changed) {
		t.Errorf("after a touch the look is %v, and was %v", touched, first)
	}
	if edited := look("echo no > a"); edited.Content == first.Content {
		t.Error("an edit did not change the look")
	}
}

func TestCheckpointsWhileTheAgentChurns(t *testing.T) {
	s := afterAgent(t, fix)
	done := make(chan error)
	go func() {
		var err error
		for i := 0; i < 300 && err == nil; i++ {
			name := filepath.Join(s.dir, fmt.Sprint("churn", i%3))
			if _ = os.RemoveAll(name); i%2 == 0 && os.Mkdir(name, 0o755) == nil {
				name = filepath.Join(name, "x")
			}
			err = os.WriteFile(name, []byte("x"), 0o644)
		}
		done <- err
	}()
	for churning := true; churning; {
		select {
		case err := <-done:
			must(t, err)
			churning = false
		default:
		}
		same(t, "the checkpoint's fix", "ok", s.changes(s.snapshotOf(s.tree.Checkpoint(t.Context())).Commit)["a"])
	}
	same(t, "the last snapshot", s.sh("git add -A; git write-tree"), s.capture().Tree)
}

func TestAnotherProcessTakesTheLastSnapshot(t *testing.T) {
	t.Parallel()
	s := newSite(t, otherMount(), withSubmodule+"; echo 'a dummy credential' > creds.json")
	s.adopt()
	s.sh(fix + "cp creds.json copy; echo x > vendor/lib/lib; rm -rf .git")
	want := s.capture()
	var err error
	s.tree, err = worktree.Reopen(s.tree.Config)
	must(t, err)
	got := s.capture()
	same(t, "the snapshot", fixed, s.changes(got.Commit))
	same(t, "what is left out", want.LeftOut, got.LeftOut)
}

func TestFound(t *testing.T) {
	t.Parallel()
	for _, c := range []cycle{
		{name: "nothing"},
		{name: "edits", agent: fix + "rm src/one; echo x > x; git add x; chmod +x src/two", want: files{"a": "ok", "src/one": gone, "x": "x", "src/two": "+x two"}},
		{name: "sparse", repo: cloned("--sparse"), agent: fix, want: fixed},
		{name: "submodule", repo: withSubmodule, agent: fix, want: fixed},
		{name: "autocrlf", repo: cloned("-c core.autocrlf=true"), agent: fix, want: fixed},
		{name: "a pipe", agent: fix + "mkfifo .gitattributes", want: fixed},
		{name: "a repository", agent: fix + "git init -q sub; touch sub/x", want: fixed, left: reasons{"sub/": work.LeftNestedRepo}},
		{
			name: "uncovered", agent: "mkdir build; touch .env build/x x; rm .gitignore", want: files{".gitignore": gone, "x": ""},
			left: reasons{".env": work.LeftPreExisting, "build/": work.LeftPreExisting}, status: "?? .env\n?? build/",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := c.site(t, otherMount())
			s.sh(c.agent)
			config, before := s.config(), []any{picture(t, s.dir), picture(t, filepath.Join(s.dir, ".git"))}
			var err error
			s.tree, err = worktree.Found(t.Context(), config, s.base)
			must(t, err)
			snapshot := s.capture()
			same(t, "the snapshot", c.want, s.changes(snapshot.Commit))
			same(t, "what is left out", c.left, reasonsOf(snapshot))
			same(t, "the checkout", before, []any{picture(t, s.dir), picture(t, filepath.Join(s.dir, ".git"))})
			c.judge(t, s, snapshot)
		})
	}
}
