package worktree_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

func TestSubjectsAreTheAgents(t *testing.T) {
	s := afterAgent(t, fix+"git commit -qam First; git switch -qc mine; git commit -q --allow-empty -m Second; git gc -q")
	same(t, "the subjects", []string{"First", "Second"}, s.captured().Subjects)
}

func TestTooManyFilesGoIntoTheBundleOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t, otherMount(), example)
	s.maxNewFiles = 100
	s.open()
	s.sh(fix + "mkdir -p new/cache; echo x > new/x; echo x > x.excluded; truncate -s 600M huge; " +
		"echo " + secret + " | tee key > new/cache/key")
	for i := range 101 {
		must(t, os.WriteFile(filepath.Join(s.dir, "new", "cache", fmt.Sprint(i)), nil, 0o644))
	}
	snapshot := s.capture()
	same(t, "the snapshot", files{"a": "ok", "new/x": "x", "key": replaced}, s.changes(snapshot.Commit))
	same(t, "what is left out", reasons{
		"new/cache/": work.LeftTooMany, "x.excluded": work.LeftExcluded,
		"huge": work.LeftTooLarge, "key": work.LeftSecret,
	}, reasonsOf(snapshot))

	extra, err := s.tree.LeftOutCommit(t.Context(), snapshot.Commit, snapshot.LeftOut)
	must(t, err)
	same(t, "what is too large", []string{"huge"}, extra.TooLarge)
	added, err := s.vault.Read().Diff(t.Context(), snapshot.Commit, extra.Commit)
	must(t, err)
	if _, has := added["x.excluded"]; !has || len(added) != 103 {
		t.Errorf("the bundle adds %d files, want the cache and x.excluded", len(added))
	}
	same(t, "the key", replaced+"\n", string(s.vault.Read().File(t.Context(), extra.Commit, "new/cache/key")))
}

func TestLeftOutCommitIsWholeOnlyWithEveryFile(t *testing.T) {
	t.Parallel()
	const excluded = "echo x > x.excluded; "
	for _, c := range []struct {
		name, agent string
		// more is left out by an earlier capture, or by the remote.
		more  work.LeftOut
		added int
		whole bool
	}{
		{name: "nothing left out", agent: fix, whole: true},
		{name: "excluded", agent: excluded, added: 1, whole: true},
		{name: "a deletion", agent: "rm a", more: work.LeftOut{Path: "a", Reason: work.LeftSecret}, whole: true},
		{name: "a clone", agent: "mkdir x e; (cd e;" + clone + "); cd x; touch x;" + clone, added: 1, whole: true},
		{name: "a secret", agent: excluded + "echo " + secret + " > key", added: 1, whole: true},
		{name: "an excluded secret", agent: "echo " + secret + " > x.excluded", added: 1, whole: true},
		{name: "a packed secret", agent: "echo " + secret + " | gzip > x.excluded"},
		{name: "an earlier step's file", agent: "echo more >> creds.json"},
		{name: "an uncovered file", agent: "rm .gitignore"},
		{name: "a forbidden name", agent: "echo x > git~1"},
		{name: "too large", agent: excluded + "truncate -s 600M huge", added: 1},
		{name: "no longer on disk", agent: fix, more: work.LeftOut{Path: "gone", Reason: work.LeftExcluded}},
	} {
		t.Run(c.name, func(t *testing.T) {
			slow.Except(t, c.name, "excluded", "a secret", "too large", "no longer on disk")
			t.Parallel()
			s := newSite(t, otherMount(), example+"; echo dummy | tee creds.json .env")
			s.open()
			s.sh(c.agent)
			snapshot := s.capture()
			if c.more.Path != "" {
				snapshot.LeftOut = append(snapshot.LeftOut, c.more)
			}
			extra, err := s.tree.LeftOutCommit(t.Context(), snapshot.Commit, snapshot.LeftOut)
			must(t, err)
			added, err := s.vault.Read().Diff(t.Context(), snapshot.Commit, cmp.Or(extra.Commit, snapshot.Commit))
			must(t, err)
			same(t, "the files added", c.added, len(added))
			same(t, "whole", c.whole, extra.Whole)
		})
	}
}

func TestWithheldPathsStayOut(t *testing.T) {
	s := afterAgent(t, fix+"echo x > refused")
	watcher := s.tree.Watch()
	_, err := watcher.Checkpoint(t.Context())
	must(t, err)
	s.tree.Withhold([]work.LeftOut{{Path: "refused", Reason: work.LeftWorkflow}})
	snapshot := s.snapshotOf(watcher.Checkpoint(t.Context()))
	same(t, "the snapshot", fixed, s.changes(snapshot.Commit))
	same(t, "what is left out", reasons{"refused": work.LeftWorkflow}, reasonsOf(snapshot))
}

func TestPollTellsEditsFromTouches(t *testing.T) {
	s := afterAgent(t, fix)
	poll := func(script string) worktree.Activity {
		watcher := s.tree.Watch()
		s.sh(script)
		activity, err := watcher.Poll(t.Context())
		must(t, err)
		return activity
	}
	first := poll("mkdir build")
	same(t, "a poll after ignored output", first, poll("touch build/x"))
	if touched := poll("touch a src/one"); touched.Content != first.Content || !touched.Changed.After(first.Changed) {
		t.Errorf("after a touch the poll is %v, and was %v", touched, first)
	}
	if edited := poll("echo no > a"); edited.Content == first.Content {
		t.Error("an edit did not change the poll")
	}
}

func TestCheckpointsWhileTheAgentChurns(t *testing.T) {
	s := afterAgent(t, fix)
	watcher, done := s.tree.Watch(), make(chan error)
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
		same(t, "the checkpoint's fix", "ok", s.changes(s.snapshotOf(watcher.Checkpoint(t.Context())).Commit)["a"])
	}
	same(t, "the last snapshot", s.sh("git add -A; git write-tree"), s.capture().Tree)
}

func TestAnotherProcessTakesTheLastSnapshot(t *testing.T) {
	t.Parallel()
	s := newSite(t, otherMount(), withSubmodule+"; echo 'a dummy credential' > creds.json")
	s.open()
	s.sh(fix + "cp creds.json copy; echo x > vendor/lib/lib; rm -rf .git")
	want := s.capture()
	var err error
	s.tree, err = worktree.OpenFromBaseline(s.treeConfig())
	must(t, err)
	got := s.capture()
	same(t, "the snapshot", fixed, s.changes(got.Commit))
	same(t, "what is left out", want.LeftOut, got.LeftOut)
}

// The post step of a newer release may find the baseline of an older one.
func TestABaselineOfTheFirstReleaseStillOpens(t *testing.T) {
	t.Parallel()
	const sameCommit = "export GIT_AUTHOR_DATE=@1700000000 GIT_COMMITTER_DATE=@1700000000 TZ=UTC\n"
	s := newSite(t, otherMount(), sameCommit+example+"; echo 'a dummy credential' > creds.json; echo x > .env")
	config := s.config()
	stored, err := os.ReadFile("testdata/ef1d2af.baseline")
	must(t, err)
	must(t, os.Mkdir(config.Store, 0o700))
	must(t, os.WriteFile(filepath.Join(config.Store, "baseline"), stored, 0o600))
	s.tree, err = worktree.OpenFromBaseline(config)
	must(t, err)
	s.sh(fix + "rm .gitignore src/one; cp creds.json copy; echo more >> creds.json")
	snapshot := s.capture()
	same(t, "the snapshot", files{"a": "ok", ".gitignore": gone, "src/one": gone}, s.changes(snapshot.Commit))
	const old = work.LeftPreExisting
	same(t, "what is left out", reasons{".env": old, "copy": old, "creds.json": old}, reasonsOf(snapshot))
}

func TestOpenForRescue(t *testing.T) {
	t.Parallel()
	for _, c := range []cycle{
		{name: "nothing"},
		{
			name: "edits", agent: fix + "rm src/one; echo x > x; git add x; chmod +x src/two",
			want: files{"a": "ok", "src/one": gone, "x": "x", "src/two": "+x two"},
		},
		{name: "sparse", repo: cloned("--sparse"), agent: fix, want: fixed},
		{name: "submodule", repo: withSubmodule, agent: fix, want: fixed},
		{name: "autocrlf", repo: cloned("-c core.autocrlf=true"), agent: fix, want: fixed},
		{name: "a pipe", agent: fix + "mkfifo .gitattributes", want: fixed},
		{
			name: "a repository", agent: fix + "git init -q sub; touch sub/x",
			want: files{"a": "ok", "sub/x": ""},
		},
		{
			name: "login files", agent: "echo x | tee .netrc gha-creds-1.json src/.netrc", want: files{"src/.netrc": "x"},
			left: reasons{".netrc": work.LeftPreExisting, "gha-creds-1.json": work.LeftPreExisting},
		},
		{
			name: "uncovered", agent: "mkdir build; touch .env build/x x; rm .gitignore",
			want: files{".gitignore": gone, "x": ""},
			left: reasons{".env": work.LeftPreExisting, "build/": work.LeftPreExisting}, status: "?? .env\n?? build/",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			slow.Except(t, c.name, "edits", "a repository", "uncovered")
			t.Parallel()
			s := c.site(t, otherMount())
			s.sh(c.agent)
			config, before := s.config(), []any{picture(t, s.dir), picture(t, filepath.Join(s.dir, ".git"))}
			var err error
			s.checkout, s.tree, err = worktree.OpenForRescue(t.Context(), config, s.base)
			must(t, err)
			snapshot := s.capture()
			same(t, "the snapshot", c.want, s.changes(snapshot.Commit))
			same(t, "what is left out", c.left, reasonsOf(snapshot))
			same(t, "the checkout", before, []any{picture(t, s.dir), picture(t, filepath.Join(s.dir, ".git"))})
			c.judge(t, s, snapshot)
		})
	}
}
