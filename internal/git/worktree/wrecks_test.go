package worktree_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"salvage/internal/work"
)

const fix = "echo ok > a\n"

var fixed = files{"a": "ok"}

// plant makes a program that leaves a trace outside the worktree if anything runs it.
const plant = `printf '#!/bin/sh\ntouch %s/ran\nexit 1\n' "$OUT" > "$OUT/planted"; chmod +x "$OUT/planted"` + "\n"

// overwriteObjects opens the repository's objects with a mode, and spoils them.
func overwriteObjects(mode string) string {
	return `find .git/objects -type f -exec chmod ` + mode + ` {} + -exec sh -c 'for f; do echo x > "$f"; done' sh {} +`
}

func TestWreckedRepository(t *testing.T) {
	const diverge = "git switch -qc other; echo theirs > a; commit; git switch -q -; echo ours > a; commit\n"
	var cycles []cycle
	for name, agent := range map[string]string{
		"locks":              fix + "touch .git/index.lock .git/HEAD.lock .git/config.lock .git/refs/heads/salvage/fix.lock",
		"deleted":            fix + "rm -rf .git",
		"made anew":          fix + "rm -rf .git; git init -q; commit",
		"replaced by a file": fix + `rm -rf .git; echo "gitdir: $OUT" > .git`,
		"replaced by a link": fix + `mv .git "$OUT/moved"; ln -s "$OUT/moved" .git`,
		"parts are links": fix + `for part in refs objects hooks info logs; do
			mv .git/$part "$OUT"; ln -s "$OUT/$part" .git/$part; done; touch "$OUT/hooks/x"`,
		"parts are pipes":     fix + "for part in HEAD index config; do rm .git/$part; mkfifo .git/$part; done",
		"garbage":             fix + "echo x | tee .git/index .git/HEAD .git/config .git/shallow .git/commondir",
		"objects overwritten": fix + overwriteObjects("u+w"),
		"detached":            "git checkout -q --detach;" + fix + "commit",
		"another branch":      "git switch -qc mine;" + fix + "commit; git branch -qD salvage/fix; git branch -q salvage",
		"half a merge":        diverge + "git merge other || true;" + fix,
		"half a rebase":       diverge + "git rebase other || true;" + fix,
		"history pruned": fix + "git checkout -q --orphan new; commit; git branch -qD main salvage/fix; " +
			"git reflog expire --expire=now --all; git gc -q --prune=now",
		"index bits":       "git update-index --assume-unchanged a; git update-index --skip-worktree src/one;" + fix,
		"replaced objects": fix + "git replace HEAD:src/one HEAD:src/two",
		"hooks": plant + fix + `for hook in pre-commit pre-push post-checkout post-index-change reference-transaction; do
			cp "$OUT/planted" .git/hooks/$hook; done`,
		"configuration": plant + fix + `echo '* filter=x diff=x' > .git/info/attributes; echo a > .git/info/exclude
			for key in core.fsmonitor core.sshCommand core.pager filter.x.clean filter.x.smudge diff.x.textconv gpg.program; do
			git config $key "$OUT/planted"; done; git config core.worktree "$OUT"`,
	} {
		const noOperation = "test ! -e .git/MERGE_HEAD -a ! -e .git/rebase-merge"
		cycles = append(cycles, cycle{name: name, agent: agent, want: fixed, gate: noOperation})
	}
	runAll(t, cycles, "locks", "deleted", "parts are links", "objects overwritten", "half a merge", "hooks",
		"configuration")
}

func TestOddFiles(t *testing.T) {
	runAll(t, []cycle{
		{name: "nothing", agent: "touch a; cp src/one x; mv x src/one"},
		{
			name: "everything deleted", agent: "rm -r a src .gitignore",
			want: files{"a": gone, "src/one": gone, "src/two": gone, ".gitignore": gone},
		},
		{name: "file to directory", agent: "rm a; mkdir a; echo x > a/x", want: files{"a": gone, "a/x": "x"}},
		{
			name: "directory to file", agent: "rm -r src; echo x > src",
			want: files{"src/one": gone, "src/two": gone, "src": "x"},
		},
		{name: "file to link", agent: "ln -sf src/one a; ln -s nowhere b", want: files{"a": "-> src/one", "b": "-> nowhere"}},
		{
			name: "directory to link", agent: "mv src lib; ln -s lib src",
			want: files{"src/one": gone, "src/two": gone, "src": "-> lib", "lib/one": "one", "lib/two": "two"},
		},
		{
			name: "directory to a link that leads outside", agent: `echo private > "$OUT/one"; rm -r src; ln -s ../outside src`,
			want: files{"src/one": gone, "src/two": gone, "src": "-> ../outside"},
		},
		{
			name: "link to directory", repo: example + "; ln -s src lib; commit", agent: "rm lib; mkdir lib; echo x > lib/one",
			want: files{"lib": gone, "lib/one": "x"},
		},
		{
			name: "setup's directory to file", setup: "mkdir out; echo x > out/x", agent: "rm -r out; echo y > out",
			want: files{"out": "y"}, gate: "grep -q y out",
		},
		{
			name: "setup's file to directory", setup: "echo x > out", agent: "rm out; mkdir out; echo y > out/y",
			want: files{"out/y": "y"}, gate: "grep -q y out/y",
		},
		{
			name: "executable bits", repo: example + "; chmod +x src/one; commit",
			agent: "chmod +x a; chmod -x src/one", want: files{"a": "+x old", "src/one": "one"},
		},
		{name: "same size and date", agent: "cp -p a $OUT/a; echo new > a; touch -r $OUT/a a", want: files{"a": "new"}},
		{
			name: "pipes", agent: "mkfifo pipe src/.gitignore .gitattributes; rm src/one; mkfifo src/one; echo x > src/x",
			want: files{"src/one": gone, "src/x": "x"}, gate: "test ! -e pipe",
		},
		{
			name: "ignore rules are a pipe", agent: "rm .gitignore; mkfifo .gitignore; echo x > x",
			want: files{".gitignore": gone, "x": "x"},
		},
		{
			name: "empty directories", setup: "mkdir tmp", agent: "mkdir -p new/empty; rmdir tmp; rm src/*",
			want: files{"src/one": gone, "src/two": gone}, gate: "test ! -e new -a ! -e src -a -d tmp",
		},
		{
			name: "ignored",

			agent: "mkdir build src/build; echo x | tee build/x src/build/x .env; " +
				"echo '*.o' > src/.gitignore; touch src/x.o x.o",
			want: files{"src/.gitignore": "*.o", "x.o": ""}, gate: "test -e build/x",
		},
		{
			name: "tracked though ignored", repo: example + "; mkdir build; echo x > build/x; git add -f build; commit",
			agent: "echo y | tee build/x build/y", want: files{"build/x": "y"},
		},
		{
			name: "empty repository", agent: fix + "git init -q sub",
			want: fixed, gate: "test ! -e sub",
		},
		{
			name: "nested repository", agent: plant + fix + `git init -q new/sub; cd new/sub; echo x > x; commit; touch .env
				git config core.fsmonitor "$OUT/planted"`,
			want: files{"a": "ok", "new/sub/x": "x"}, gate: "test ! -e new/sub/.git",
		},
		{
			name: "nested repository, committed", agent: "git init -q web; (cd web; echo x > x; commit); commit 2>/dev/null",
			want: files{"web/x": "x"},
		},
		{
			name: "nested clone", agent: fix + "git clone -q . new/sub",
			want: fixed, left: reasons{"new/sub/": work.LeftNestedRepo}, gate: "test ! -e new",
		},
		{
			name: "repository in a tracked directory", agent: "cd src; git init -q; mkdir new; echo x > new/x",
			want: files{"src/new/x": "x"}, gate: "test ! -e src/.git",
		},
		{
			name: "left out", agent: fix + "truncate -s 101M big; echo x > x.excluded; touch .netrc; " +
				"echo " + secret + " | tee key src/one; ln -s " + secret + " link",
			want: files{"a": "ok", ".netrc": "", "key": replaced, "src/one": replaced, "link": "-> " + replaced},
			gate: "test ! -e big -a ! -e x.excluded; if grep -r " + secret + " .; then exit 1; fi",
			left: reasons{
				"big": work.LeftTooLarge, "x.excluded": work.LeftExcluded,
				"key": work.LeftSecret, "src/one": work.LeftSecret, "link": work.LeftSecret,
			},
		},
		{
			name: "a secret that the repository has anyway", repo: example + "; echo " + secret + " | tee a > b; commit",
			agent: "echo ok >> a; echo x" + secret + " >> b; echo " + secret + " > c",
			want:  files{"a": secret + "\nok", "b": secret + "\nx" + secret, "c": secret},
		},
		{
			name:  "a file that git refuses",
			agent: fix + "echo 'bad working-tree-encoding=UTF-16' > .gitattributes; echo odd > bad; echo x > x",
			want:  files{"a": "ok", "x": "x", ".gitattributes": "bad working-tree-encoding=UTF-16"},
			left:  reasons{"bad": work.LeftUnsupported},
		},
	}, "everything deleted", "file to directory", "directory to a link that leads outside", "same size and date",
		"pipes", "ignored", "nested repository", "left out", "a file that git refuses")
}

func TestOddNames(t *testing.T) {
	names := []string{
		"new\nline", `"quoted"`, `back\slash`, ":colon", ":(top)x", "-dash", "*", "[a]", "?",
		"!bang", "#hash", " space ", "tab\t", "cr\r", "é", "...", ".gitx",
	}
	if runtime.GOOS == "linux" {
		names = append(names, "bad\xff\xfe")
	}
	var create, edit strings.Builder
	created, edited := files{}, files{}
	for _, name := range names {
		quoted := "'./" + name + "'"
		create.WriteString("echo x > " + quoted + "; mkdir " + quoted + ".d; echo x > " + quoted + ".d/" + quoted + "\n")
		edit.WriteString("echo y > " + quoted + "; rm -r " + quoted + ".d\n")
		created[name], created[name+".d/"+name] = "x", "x"
		edited[name], edited[name+".d/"+name] = "y", gone
	}
	cycles := []cycle{
		{name: "new", agent: create.String(), want: created},
		{name: "tracked", repo: example + "\n" + create.String() + "commit", agent: edit.String(), want: edited},
		{name: "ignored", agent: "echo '*' > src/.gitignore; cd src\n" + create.String()},
	}
	if runtime.GOOS == "linux" { // elsewhere, names may not differ by case alone
		cycles = append(cycles, cycle{
			name:  "forbidden",
			agent: fix + "mkdir .GIT; echo x | tee .GIT/config 'git~1' '.git.'; ln -s a .gitmodules", want: fixed,
			left: reasons{
				".GIT/config": work.LeftUnsupported, "git~1": work.LeftUnsupported,
				".git.": work.LeftUnsupported, ".gitmodules": work.LeftUnsupported,
			},
		})
	}
	runAll(t, cycles, "tracked", "forbidden")
}

func TestClosedFiles(t *testing.T) {
	if os.Geteuid() == 0 {
		rerunAsNobody(t)
		return
	}
	runAll(t, []cycle{
		{name: "files", agent: fix + "echo x > x; chmod 000 a x src/one", want: files{"a": "ok", "x": "x"}},
		{
			name: "directories", agent: "mkdir new; echo x | tee new/x src/one; chmod 000 new; chmod 500 src",
			want: files{"new/x": "x", "src/one": "x"},
		},
		{name: "everything", agent: fix + "find . -mindepth 1 -depth -exec chmod 000 {} +; chmod 000 .", want: fixed},
		{name: "ignored", agent: fix + "mkdir -p build/cache; touch build/cache/x; chmod -R a-w build", want: fixed},
		{
			name: "left out", agent: fix + "git clone -q . sub; echo x > sub/x; chmod -R a-w sub; chmod 000 sub/x",
			want: fixed, left: reasons{"sub/": work.LeftNestedRepo},
		},
	})
}

// rerunAsNobody runs a test again as a user for whom modes count.
func rerunAsNobody(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	program, err := os.ReadFile(self)
	must(t, err)
	dir := tempDir(t, "/tmp")
	must(t, os.Chmod(dir, 0o777))
	// A shell writes the copy. A file that this process has open for writing cannot be run while other tests fork.
	write := exec.Command("sh", "-c", "cat > test; chmod 755 test")
	write.Dir, write.Stdin = dir, strings.NewReader(string(program))
	must(t, write.Run())
	git, err := exec.LookPath("git")
	must(t, err)
	cmd := exec.Command(filepath.Join(dir, "test"), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Dir(git) + ":/usr/bin:/bin", "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+"/") {
		t.Fatalf("%v\n%s", err, out)
	}
}
