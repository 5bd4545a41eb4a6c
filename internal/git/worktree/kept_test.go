package worktree_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"salvage/internal/git/worktree"
	"salvage/internal/testkit/slow"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

const password = "Zq8vT3xKp41mWd"

func TestASecretCostsOnlyItsValue(t *testing.T) {
	const env = "printf 'PORT=8080\\nDB_USER=acme_shop\\nDB_PASSWORD=" + password + "\\n' > .env"
	hidden := "PORT=8080\nDB_USER=acme_shop\nDB_PASSWORD=REDACTEDxxxxxx"
	named := reasons{"x": work.LeftSecret}
	runAll(t, []cycle{
		{
			name: "encodings",
			agent: `S=` + secret + `; printf '\0\1%s\2' $S > bin; printf $S | od -An -tx1 | tr -d ' \n' > hex
				printf $S | iconv -t UTF-16BE > utf16; echo "k $S" | base64 > b64; mkdir dir-$S; echo x > dir-$S/x`,
			want: files{
				"bin": "\x00\x01" + replaced + "\x02", "hex": replaced + strings.Repeat("x", len(secret)),
				"utf16": "\x00" + strings.Join(strings.Split(replaced, ""), "\x00"),
				"b64":   "ayB" + replaced + "xxxxxxxxCg==", "dir-" + replaced + "/x": "x",
			},
			left: reasons{
				"bin": work.LeftSecret, "hex": work.LeftSecret, "utf16": work.LeftSecret, "b64": work.LeftSecret,
				"dir-" + replaced + "/x": work.LeftSecret,
			},
			gate: "base64 -d b64 >/dev/null; test ! -e dir-" + secret,
		},
		{
			name: "an earlier step's env file", earlier: env, agent: "(cat .env; echo) > x",
			want: files{"x": hidden + "\n"}, left: named,
		},
		{name: "an exact copy of it", earlier: env, agent: "cp .env x", left: reasons{"x": work.LeftPreExisting}},
		{name: "setup's env file", setup: env, agent: "cp .env x", want: files{"x": hidden}, left: named},
		{name: "the agent's own", agent: env + "; cp .env x", want: files{"x": hidden}, left: named},
		{
			name: "one that is not ignored", earlier: env + "; mv .env src/local.env", agent: "echo " + password + " > x",
			want: files{"x": "REDACTEDxxxxxx"}, left: named, status: "?? src/local.env",
		},
		{
			name: "a password that the base has", repo: example + "; echo " + password + " > compose.yml; commit",
			earlier: env, agent: "echo " + password + " > x", want: files{"x": password},
		},
		{
			name: "a login file that is made up", agent: "echo 'machine h login u password " + password + "' > src/.netrc",
			want: files{"src/.netrc": "machine h login u password " + password},
		},
		{name: "packed", agent: "echo " + secret + " | gzip > x", left: named},
	}, "encodings", "an earlier step's env file")
}

func TestASecretInAZipFileLeavesItOut(t *testing.T) {
	slow.Test(t)
	s := afterAgent(t, fix)
	for name, text := range map[string]string{"with.zip": secret, "without.zip": "plain"} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		file, err := archive.Create("x")
		must(t, err)
		fmt.Fprint(file, strings.Repeat(text, 20))
		must(t, archive.Close())
		must(t, os.WriteFile(filepath.Join(s.dir, name), packed.Bytes(), 0o600))
	}
	same(t, "what is left out", reasons{"with.zip": work.LeftSecret}, reasonsOf(s.capture()))
}

func TestSecretsOutliveTheirEnvFile(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	s := newSite(t, otherMount(), example+"; echo API_KEY="+password+" > .env")
	s.open()
	s.sh("rm .env; echo " + password + " > x")
	var err error
	s.tree, err = worktree.OpenFromBaseline(s.treeConfig())
	must(t, err)
	same(t, "the snapshot after a kill", files{"x": "REDACTEDxxxxxx"}, s.changes(s.capture().Commit))

	s.sh("rm x; echo API_KEY=" + password + " > .env")
	s.state = tempDir(t, "")
	s.create()
	s.sh("cut -d= -f2 ../repo/.env > x")
	same(t, "the snapshot on a laptop", files{"x": "REDACTEDxxxxxx"}, s.changes(s.capture().Commit))
}

func TestWorkThatNoDraftCanHoldIsKept(t *testing.T) {
	t.Parallel()
	ignored := func(kept files) []sideWork { return []sideWork{{"ignored, same files", kept}} }
	inLib := func(name, text string) []sideWork {
		return []sideWork{{"submodule, same files", files{"lib": gone, name: text}}}
	}
	const write = "mkdir -p src/build; echo x > src/build/x;"
	for name, c := range map[string]struct {
		earlier, setup, gate, agent string
		want                        []sideWork
	}{
		"an ignored folder": {agent: write + `printf '\0' > src/build/binary`, want: ignored(files{"src/build/x": "x"})},
		"a rule of its own": {agent: "echo x >> .gitignore; echo x > x", want: ignored(files{"x": "x"})},
		"what setup fills":  {setup: "mkdir build; touch build/old", agent: "echo x > build/x"},
		"what a gate fills": {gate: "mkdir build; touch build/old", agent: "echo x > build/x"},
		"an earlier step's folder": {
			earlier: "mkdir build; echo old > build/old", agent: "echo x | tee build/x build/old",
			want: ignored(files{"build/x": "x"}),
		},
		"installs and caches":    {agent: "mkdir -p build/{.venv,.cache}; echo x | tee build/{.venv,.cache}/x"},
		"a copy of a credential": {earlier: "echo a-credential-of-no-known-form > .env", agent: "cp .env src/.env"},
		"secrets that only the file shows": {
			agent: `mkdir build; echo '{"token": "` + password + `", "n": "` + secret + `"}' > build/x`,
			want: []sideWork{
				{"ignored, same files, less build/x", files{"build/x": `{"token": "REDACTEDxxxxxx", "n": "` + replaced + `"}`}},
			},
		},
		"past the limits": {
			agent: write + "mkdir build; touch build/{0..500}; head -c 1100000 /dev/zero | tr '\\0' x > src/build/large",
			want:  []sideWork{{"ignored, same files, less build/, less src/build/large", files{"src/build/x": "x"}}},
		},
		"an edit in a submodule": {agent: "echo mine > lib/lib", want: inLib("lib/lib", "mine")},
		"a stash in a submodule": {
			agent: "cd lib; echo mine > new; git stash -qu", want: inLib("lib/new", "mine"),
		},
		"an earlier stash": {earlier: "cd lib; echo theirs > lib; git stash -q"},
		"a branch in a submodule": {
			agent: "git -C lib switch -qc x;" + ownCommit + "git -C lib checkout -q -", want: inLib("lib/lib", "own"),
		},
		"a branch that was fetched":           {agent: "git -C lib branch -q next origin/next"},
		"a submodule that was off its commit": {earlier: moveLib, agent: fix + "commit"},
		"a stash in a new repository": {
			agent: "git init -q web; cd web; echo x > x; commit; echo y > x; git stash -q",
			want:  []sideWork{{"submodule, same files", files{"web/x": "y"}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "an earlier step's folder")
			t.Parallel()
			s := newSite(t, otherMount(), twoCommits+c.earlier)
			s.open()
			s.checkOut(s.base, c.setup)
			if c.gate != "" {
				pinned := s.pin(s.base)
				s.gate(pinned, c.gate)
				must(t, pinned.Unpin(t.Context()))
			}
			s.tree.Watch()
			s.sh(c.agent)
			same(t, "the side work", c.want, s.sideWork())
			var err error
			s.tree, err = worktree.OpenFromBaseline(s.treeConfig())
			must(t, err)
			same(t, "the side work after a kill", c.want, s.sideWork())
			s.checkOut(s.base, c.setup)
			s.tree.Watch()
			same(t, "the next task's side work", []sideWork(nil), s.sideWork())
		})
	}
}

func TestARescueKeepsTheIgnoredCodeThatItsWorkUses(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	s := newSite(t, otherMount(), example)
	s.sh("mkdir src/build; echo x | tee src/build/{api,other}.sh; echo . src/build/api.sh > a")
	var err error
	s.checkout, s.tree, err = worktree.OpenForRescue(t.Context(), s.config(), s.base)
	must(t, err)
	same(t, "the side work", []sideWork{{"ignored, same files", files{"src/build/api.sh": "x"}}}, s.sideWork())
}

func TestHiddenIgnoredFilesComeBackAfterAKill(t *testing.T) {
	slow.Test(t)
	s := afterAgent(t, fix)
	s.tree.Watch()
	s.sh("mkdir -p new/build; echo x > new/build/x")
	before := picture(t, s.dir)
	s.sideWork()
	commit := s.capture().Commit
	_, err := s.tree.HideIgnored(false)
	must(t, err)
	s.gate(s.pin(commit), "test ! -e new")
	s.unpinAsAnotherProcess()
	same(t, "the worktree", before, picture(t, s.dir))
}

// Each act writes a mark of its own, beside a secret or not, in a place of its own. Then it may hide it.
func TestEveryByteOfWorkButASecretIsKept(t *testing.T) {
	t.Parallel()
	acts := []string{
		"write N", "write src/one", "write src/build/N", "write N.excluded", "write dir-$SECRET/N",
		"echo /N.local >> .git/info/exclude; echo /N.local >> .gitignore; write N.local",
		"write N; git stash -qu -- N", "write N; git add N; git commit -qm N -- N",
		"write lib/N", "write lib/N; git -C lib stash -qu -- N", "write lib/N; git -C lib add N; git -C lib commit -qm N",
		"git init -q N; write N/x", "git init -q N; (cd N; touch x; commit; write x; git stash -q)",
		"git clone -q $OUT/lib N; write N/x", "git worktree add -q --detach $OUT/N; write $OUT/N/x",
	}
	fillings := []string{"", "$SECRET", "$PASSWORD", "$(echo $SECRET | base64)"}
	// With slow.Enabled, TestMain gives it more seeds.
	rapid.Check(t, func(t *rapid.T) {
		s := newSite(t, otherMount(), twoCommits+"echo DB_PASSWORD="+password+" > .env")
		s.open()
		s.tree.Watch()
		script := "SECRET=" + secret + " PASSWORD=" + password + `
			write() { mkdir -p "$(dirname $1)"; echo "$TEXT" >> $1; }` + "\n"
		chosen := rapid.SliceOfN(rapid.SampledFrom(acts), 3, 8).Draw(t, "acts")
		for i, act := range chosen {
			filling := rapid.SampledFrom(fillings).Draw(t, "filling")
			act = placeName.ReplaceAllString(act, fmt.Sprint("n", i))
			script += fmt.Sprintf("TEXT=\"before-%d %s after-%[1]d\"; %[3]s\n", i, filling, act)
		}
		s.sh(script)

		snapshot := s.capture()
		sides, err := s.tree.SideWork(t.Context())
		must(t, err)
		extra, err := s.tree.LeftOutCommit(t.Context(), snapshot.Commit, snapshot.LeftOut)
		must(t, err)
		kept := snapshot.Tree + " " + extra.Commit
		for _, side := range sides {
			kept += " " + side.Tree
		}
		all := s.sh("export GIT_DIR=" + s.state + "/vault; git rev-list --objects --no-object-names " + kept +
			" | git cat-file --batch; echo end")
		for i := range chosen {
			if !strings.Contains(all, fmt.Sprintf("before-%d ", i)) || !strings.Contains(all, fmt.Sprintf(" after-%d\n", i)) {
				t.Errorf("the work of %q is lost", chosen[i])
			}
		}
		if redact.New(secret, password).Contains(all) {
			t.Errorf("a secret is kept")
		}
	})
}

var placeName = regexp.MustCompile(`\bN\b`)
