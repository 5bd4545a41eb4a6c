package worktree_test

import (
	"os"
	"testing"

	"salvage/internal/testkit/slow"
	"salvage/internal/work"
)

// cloned makes the example in $OUT/origin, with a second commit, and clones it.
func cloned(options string) string {
	return `mkdir "$OUT/origin"; (cd "$OUT/origin"; ` + example + `
		mkdir docs; echo doc > docs/doc; echo 1 > src/one; commit
		git config uploadpack.allowFilter true)
		git clone -q ` + options + ` "file://$OUT/origin" .`
}

const (
	withSubmodule = `mkdir "$OUT/lib"; (cd "$OUT/lib"; git init -q; echo lib > lib; commit)
		git config --global protocol.file.allow always
		` + example + `; git submodule -q add "$OUT/lib" vendor/lib; commit`
	// pointer commits an LFS pointer to the text "large".
	pointer = example + `; echo '*.bin filter=lfs -text' > .gitattributes
		sum=$(printf large | shasum -a 256 | cut -c-64)
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 5\n' $sum > x.bin; commit`
	// rot13 stands for a filter that encrypts.
	rot13  = "git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'\n"
	crypt  = example + "; echo '*.key filter=crypt' > .gitattributes; echo 'gur cynva grkg bs vg' > x.key; commit\n"
	unlock = rot13 + "rm x.key; git checkout -q x.key"
)

var checkouts = []cycle{
	{name: "shallow", repo: cloned("--depth=1"), agent: fix + "rm -rf .git", want: fixed},
	{
		name: "partial", repo: cloned("--filter=blob:none"),
		agent: fix + "rm src/one", want: files{"a": "ok", "src/one": gone},
	},
	{name: "alternates", repo: cloned(`--reference "$OUT/origin"`), agent: fix + "rm -rf .git", want: fixed},
	{name: "sparse", repo: cloned("--sparse") + "; git sparse-checkout set src", agent: fix + "rm -rf .git", want: fixed},
	{name: "sparse index", repo: cloned("") + "; git sparse-checkout set --sparse-index src", agent: fix, want: fixed},
	{
		name: "split index", repo: cloned("--sparse") + "; git update-index --split-index --index-version 4",
		agent: fix, want: fixed,
	},
	{
		name: "sparse and partial", repo: cloned("--depth=1 --filter=blob:none --sparse") + "; git sparse-checkout set src",
		agent: fix + "mkdir -p docs; echo x > docs/x", want: files{"a": "ok", "docs/x": "x"},
	},
	{
		name: "SHA-256", repo: "INIT=--object-format=sha256\n" + example,
		agent: fix + "rm -rf .git src/one", want: files{"a": "ok", "src/one": gone},
	},
	{
		name:  "CRLF by attribute",
		repo:  example + "; echo '* text eol=crlf' > src/.gitattributes; commit; rm -r src; git checkout -q src",
		agent: `printf 'x\r\n' > src/one; echo y > src/y`, want: files{"src/one": "x", "src/y": "y"},
		gate: `grep -q $'\r' src/one`,
	},
	{
		name: "legacy CRLF", repo: example + `; printf 'x\r\n' | tee dos edited; commit
			echo '* text=auto' > .gitattributes; git add .gitattributes; git commit -qm x`,
		agent: `printf 'y\r\n' | tee -a edited new`, want: files{"edited": "x\r\ny\r", "new": "y"},
	},
	{
		name: "autocrlf", repo: cloned("-c core.autocrlf=true"),
		agent: `printf 'ok\r\n' > a; touch src/one`, want: fixed, gate: `grep -q $'\r' a`,
	},
	{
		name: "no file modes", repo: example + "; git config core.fileMode false; chmod +x src/*",
		agent: fix + "chmod +x a", want: fixed,
	},
	{
		name:  "no links",
		repo:  example + "; ln -s a link; commit; git config core.symlinks false; rm link; git checkout -q link",
		agent: "printf src > link", want: files{"link": "-> src"},
	},
	{
		name: "LFS pointers", repo: pointer, agent: fix + "echo new > new.bin",
		want: files{"a": "ok", "new.bin": pointerTo("new\n")}, gate: "grep -qx new new.bin",
	},
	{
		name: "submodule", repo: withSubmodule, setup: "git submodule -q update --init",
		agent: fix + `cd vendor/lib; echo x | tee lib new`,
		want:  fixed, left: reasons{"vendor/lib/lib": work.LeftSubmodule, "vendor/lib/new": work.LeftSubmodule},
		gate: "grep -qx lib vendor/lib/lib",
	},
	{
		name: "submodule's directory removed", repo: withSubmodule + "; git submodule -q deinit --all",
		agent: fix + "rm -r vendor", want: fixed,
	},
	{
		name: "submodule checked out by the agent", repo: withSubmodule + "; git submodule -q deinit --all",
		agent: fix + "git submodule -q update --init",
		want:  fixed,
	},
	{
		name: "decrypted by setup", repo: crypt, setup: unlock, agent: fix + "echo more | tee -a x.key > new.key",
		want: fixed, left: reasons{"x.key": work.LeftFiltered, "new.key": work.LeftFiltered},
	},
	{
		name: "changed by setup", setup: "echo generated > src/one; rm src/two",
		agent: fix, want: fixed, status: "M src/one\n D src/two",
	},
	{
		name: "global ignore file", earlier: "mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore",
		agent: fix + "touch a.swp", want: fixed,
	},
}

func TestCheckoutsInPlace(t *testing.T) {
	t.Parallel()
	for _, c := range checkouts {
		t.Run(c.name, func(t *testing.T) {
			slow.Except(t, c.name, "shallow", "sparse and partial", "SHA-256", "autocrlf", "LFS pointers", "submodule",
				"decrypted by setup")
			t.Parallel()
			s := c.site(t, otherMount())
			same(t, "what earlier steps changed", 0, len(s.open()))
			c.run(t, s)
		})
	}
}

func TestOwnCheckoutsLeaveTheUsersAlone(t *testing.T) {
	t.Parallel()
	linked := cycle{
		name: "linked worktree", repo: `mkdir "$OUT/main"; cd "$OUT/main"; ` + example + `; git worktree add -q ../../repo`,
		agent: fix, want: fixed,
	}
	overwritten := cycle{name: "objects overwritten", agent: fix + overwriteObjects("666"), want: fixed}
	for _, c := range append([]cycle{linked, overwritten}, checkouts...) {
		t.Run(c.name, func(t *testing.T) {
			slow.Except(t, c.name, "linked worktree", "objects overwritten", "sparse and partial", "submodule")
			t.Parallel()
			s := c.site(t, os.TempDir())
			s.sh("echo mine >> a; git add a; echo mine > untracked")
			gitDir := s.sh("git rev-parse --path-format=absolute --git-common-dir")
			before := []any{picture(t, s.repo), picture(t, gitDir)}
			s.create()
			c.run(t, s)
			same(t, "the user's checkout", before, []any{picture(t, s.repo), picture(t, gitDir)})
		})
	}
}

func TestSmudgedByLFS(t *testing.T) {
	t.Parallel()
	byHand := cycle{
		repo: pointer, earlier: "printf large > x.bin; touch -t 200001010000 x.bin",
		agent: fix, want: fixed, gate: "grep -q large x.bin",
	}
	s := byHand.site(t, otherMount())
	same(t, "what earlier steps changed", 0, len(s.open()))
	byHand.run(t, s)
}

func TestWhatEarlierStepsLeftIsInNoCommit(t *testing.T) {
	const earlier = "echo 'a dummy credential, untracked' > creds.json; echo 'a dummy credential, ignored' > .env"
	existed := func(name string) reasons { return reasons{name: work.LeftPreExisting} }
	cycles := []cycle{
		{name: "untouched", agent: fix},
		{name: "edited", agent: fix + "echo more >> creds.json", left: existed("creds.json")},
		{name: "committed", agent: fix + "git add -f .env; commit", left: existed(".env")},
		{name: "deleted", agent: fix + "rm creds.json"},
		{name: "renamed", agent: fix + "mv creds.json src/config.json", left: existed("src/config.json")},
		{name: "copied over a tracked file", agent: fix + "cp .env src/one", left: existed("src/one")},
		{
			name: "uncovered", agent: fix + "rm .gitignore",
			want: files{"a": "ok", ".gitignore": gone}, left: existed(".env"), status: "?? .env\n?? creds.json",
		},
		{name: "decrypted and moved", repo: crypt + unlock, agent: fix + "cp x.key plain", left: existed("plain")},
	}
	for i, c := range cycles {
		cycles[i].earlier = earlier
		if c.want == nil {
			cycles[i].want, cycles[i].status = fixed, "?? creds.json"
		}
	}
	runAll(t, cycles, "edited", "committed", "renamed", "uncovered")
}

func TestEarlierChangesAreSetAsideAndPutBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, otherMount(),
		example+"; echo 'a dummy credential' | tee a src/one; rm src/two; chmod +x .gitignore; git add a")
	dirtyBlob := s.sh("git hash-object src/one; git rm -q --cached -f a; git gc -q --prune=now")
	want := picture(t, s.dir)
	same(t, "what earlier steps changed", []string{".gitignore", "a", "src/one", "src/two"}, s.open())
	same(t, "git status for the agent", "", s.sh("git status --porcelain; ! git cat-file -e "+dirtyBlob))
	s.sh(fix)
	same(t, "the snapshot", fixed, s.changes(s.capture().Commit))
	want["/a"] = picture(t, s.dir)["/a"]
	must(t, s.checkout.PutBack(t.Context()))
	same(t, "the disk at the end", want, picture(t, s.dir))
}
