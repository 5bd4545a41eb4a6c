package vault_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/git/vault"
	"salvage/internal/work"
)

func TestPatchAndDiffstat(t *testing.T) {
	f := local(t, map[string]string{"a": "1\n2\n", "dir/x": "x\n", "file": "x\n"})
	commit := f.commit(f.base, map[string]string{
		"a": "1\n3\n4\n", "dir/x": "", "dir": "\x00", "file": "", "file/\"odd\"\n\\": "x\n",
	})
	changes, err := f.Read().Changes(t.Context(), f.base, commit)
	must(t, err)
	same(t, "the diffstat", []work.Change{
		{Path: "a", Kind: work.FileEdited, Added: 2, Deleted: 1}, {Path: "dir", Kind: work.FileAdded, Binary: true},
		{Path: "dir/x", Kind: work.FileDeleted, Deleted: 1}, {Path: "file", Kind: work.FileDeleted, Deleted: 1},
		{Path: "file/\"odd\"\n\\", Kind: work.FileAdded, Added: 1},
	}, changes)

	undo, err := f.Read().Diff(t.Context(), commit, f.base)
	must(t, err)
	tree, err := f.Patch(t.Context(), commit, undo)
	must(t, err)
	snapshot, err := f.SnapshotOfMerge(t.Context(), f.base, "", tree, "Nothing\n")
	must(t, err)
	same(t, "the commit of an unchanged tree", f.base, snapshot.Commit)
}

func TestCarry(t *testing.T) {
	f := local(t, map[string]string{"a": "1\n2\n3\n4\n5\n", "b": "old\n"})
	worked := f.commit(f.base, map[string]string{"a": "work\n2\n3\n4\n5\n"})
	landed := f.commit(f.base, map[string]string{"a": "1\n2\n3\n4\nlanded\n", "b": "landed\n"})
	both, err := f.Merge(t.Context(), f.base, worked, landed)
	must(t, err)
	tree := both.Tree
	merged := string(f.Read().File(t.Context(), tree, "a")) + string(f.Read().File(t.Context(), tree, "b"))
	same(t, "the merge", "work\n2\n3\n4\nlanded\nlanded\n", merged)

	both, err = f.Merge(t.Context(), f.base, worked, f.commit(f.base, map[string]string{"a": "other\n"}))
	if err != nil || !slices.Equal(both.Conflicting, []string{"a"}) {
		t.Errorf("got %+v and %v, want a conflict in a", both, err)
	}
}

func TestImportsReachBundlesAndNoCheckout(t *testing.T) {
	f := local(t, map[string]string{"a": "old\n"})
	worked := f.commit(f.base, map[string]string{"a": "ok\n"})
	files := func(add vault.AddFile) error { return add("big\nfile", vault.Executable, 4, strings.NewReader("data")) }
	extras, err := f.Import(t.Context(), worked, "More\n", files)
	must(t, err)
	bundle := filepath.Join(t.TempDir(), "work.bundle")
	must(t, f.Bundle(t.Context(), bundle, f.base, map[string]string{"refs/salvage/fix/1": extras}))

	gitDir, err := os.OpenRoot(filepath.Join(f.checkout, ".git"))
	must(t, err)
	defer gitDir.Close()
	_, err = f.ShareObjects(gitDir, false)
	must(t, err)
	inCheckout := sh(t, f.checkout, "git show "+worked+":a; git cat-file -e "+extras+" || echo no extras")
	same(t, "what the checkout has", "ok\nno extras", inCheckout)
	inBundle := sh(t, f.checkout, "git fetch -q "+bundle+" refs/salvage/fix/1; git show 'FETCH_HEAD:big\nfile'")
	same(t, "what the bundle has", "data", inBundle)
}

func TestIndexFileIsWhatGitReads(t *testing.T) {
	f := local(t, map[string]string{"a": "old\n"})
	entry := vault.Entry{Mode: vault.Executable, OID: f.Read().Resolve(t.Context(), f.base+":a")}
	var paths []string
	for _, length := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 4094, 4095, 4096, 5000} {
		paths = append(paths, strings.Repeat("x", length))
	}
	index, want := f.NewIndexFile(0), ""
	for i, path := range paths {
		index.Add(path, entry, vault.Stat{}, i%2 == 1)
		want += []string{"H", "S"}[i%2] + " 100755 " + entry.OID + " 0\t" + path + "\n"
	}
	must(t, os.WriteFile(filepath.Join(f.checkout, ".git", "index"), index.Bytes(), 0o644))
	same(t, "the index", strings.TrimSpace(want), sh(t, f.checkout, "git fsck --no-dangling; git ls-files -t --stage"))
}

func TestInspect(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	git, err := vault.NewGit(environ(dir))
	must(t, err)
	if _, err := git.Inspect(t.Context(), dir); !errors.Is(err, vault.ErrNoRepository) {
		t.Errorf("outside a repository, got %v", err)
	}
	head := sh(t, dir, `git init -q -b trunk; git commit -q --allow-empty -m x
		git remote add origin https://user:dummy-password@example.invalid/r
		git config filter.git-crypt.clean false; printf '[core]\nsparseCheckout\nautocrlf\n' >> .git/config
		git rev-parse HEAD`)
	_, s := inspect(t, dir)
	excludes := filepath.Join(dir, ".config/git/ignore")
	same(t, "the source",
		[]any{head, "trunk", "https://example.invalid/r", true, []string{"git-crypt"}, excludes, true},
		[]any{s.Head, s.Branch, s.Origin, s.Sparse, s.Filters, s.Excludes, s.Plain()})
	same(t, "the last conversion", [2]string{"core.autocrlf", "true"}, s.Conversion[len(s.Conversion)-1])

	sh(t, dir, "git worktree add -q --detach linked; git config core.excludesFile '~/mine'")
	_, linked := inspect(t, filepath.Join(dir, "linked"))
	same(t, "the ignore file that a setting names", filepath.Join(dir, "linked/mine"), linked.Excludes)
	if linked.Plain() || linked.Branch != "" || linked.CommonDir != s.GitDir {
		t.Errorf("the linked worktree is %+v", linked)
	}
}

func TestConfigFileKeepsOddValues(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	settings := [][2]string{{"a.b", " x\"y\\z\n#;"}, {`url.https://x.y/"z".insteadof`, ""}, {"a.b", "again"}}
	must(t, os.WriteFile(filepath.Join(dir, "config"), vault.ConfigFile(settings), 0o644))
	git, err := vault.NewGit(environ(dir))
	must(t, err)
	got, err := git.Settings(t.Context(), filepath.Join(dir, "config"))
	must(t, err)
	same(t, "the settings", settings, got)
}

func TestVaultOutlivesTheCheckoutAndItsAlternates(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sh(t, dir, `git init -q first; cd first; echo old > a; git add a; git commit -qm x; cd ..; git clone -qs first second
		echo "$PWD/gone" >> second/.git/objects/info/alternates`)
	f := newFixture(t, filepath.Join(dir, "second"), vault.Remote{URL: dir})
	sh(t, dir, "rm -rf first second")
	files, err := f.Read().Files(t.Context(), f.base)
	must(t, err)
	same(t, "the files", []string{"a"}, slices.Collect(maps.Keys(files)))
	same(t, "the content", "old\n", string(f.Read().File(t.Context(), f.base, "a")))
}

func TestPackedWorkStillReachesACheckout(t *testing.T) {
	f := local(t, map[string]string{"a": "old\n"})
	worked := f.commit(f.base, map[string]string{"a": "ok\n"})
	must(t, f.PackLoose(t.Context()))
	must(t, f.PackLoose(t.Context())) // with nothing left to pack
	if f.Stored(worked) {
		t.Error("the commit is still loose")
	}
	gitDir, err := os.OpenRoot(filepath.Join(f.checkout, ".git"))
	must(t, err)
	defer gitDir.Close()
	_, err = f.ShareObjects(gitDir, false)
	must(t, err)
	same(t, "what the checkout has", "ok", sh(t, f.checkout, "git show "+worked+":a"))
}
