package verify

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/git/vault"
)

func TestAddedMarkersAndStrayFiles(t *testing.T) {
	t.Parallel()
	const conflict, marked, stray = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "conflict-markers", "stray-files"
	zeros := strings.Repeat("\x00", 64)
	elf, pe := "\x7fELF"+zeros, "MZ"+zeros[:58]+"\x40\x00\x00\x00PE\x00\x00"
	// A content that begins with an arrow makes a link.
	cases := map[string]struct{ base, work, want string }{
		"edited":        {"a\n", conflict, marked},
		"crlf":          {"", strings.ReplaceAll(conflict, "\n", "\r\n"), marked},
		"diff3":         {"", "a\n||||||| parent of 1234abc (Fix it)\nb", marked},
		"bare":          {"", "<<<<<<<\n>>>>>>>", marked},
		"lone":          {"", "a\n>>>>>>> Stashed changes\n", marked},
		"late":          {"", strings.Repeat("x", 100_000) + "\n" + conflict, marked},
		"one-more":      {conflict, conflict + conflict, marked},
		"had-them":      {conflict, conflict + "more\n", ""},
		"inside-a-line": {"", strings.Repeat("x", 32<<10) + "<<<<<<< HEAD\n", ""},
		"heading.md":    {"", "Heading\n=======\n>>>>>>> a quoted mail\n<<<<<<<<<<\n", ""},
		"data":          {"", zeros + "\n" + conflict, ""},
		"old-name/x":    {conflict, "", ""},
		"new-name/x":    {"", conflict, ""},

		"x.go.orig": {"", conflict, stray}, "x.rej": {"", "x", stray}, "x_BACKUP_1234.go": {"", "x", stray},
		"x~": {"", "x", stray}, ".x.swp": {"", zeros, stray}, "#x#": {"", "x", stray},
		"kept.orig": {"x", "y", ""}, "BASE_64.md": {"", "x", ""}, "movie.swf": {"", "x", ""},

		"tests/tool": {"", elf, stray}, "x.exe": {"", pe, stray}, "x.a": {"", "!<arch>\nx", stray},
		"x.class": {"", "\xca\xfe\xba\xbe", stray}, "x.wasm": {"", "\x00asm", stray}, "x.obj": {"", "d\x86" + zeros, stray},
		"x.pyc": {"", "\xcb\r\r\n" + zeros, stray}, "mach-o": {"", "\xcf\xfa\xed\xfe", stray},
		"testdata/tool": {"", elf, ""}, "rebuilt": {elf, elf + "x", ""}, "x.png": {"", "\x89PNG\r\n" + zeros, ""},
		"x.ttf": {"", "\x00\x01" + zeros, ""}, "MZ": {"", "MZ" + strings.Repeat("\xff", 64) + zeros, ""},

		"reproduce_bug.py": {"", "x", stray}, "pkg/repro.sh": {"", "x", stray}, "debug-parser.js": {"", "x", stray},
		"NOTES.md": {"", "x", stray}, "IMPLEMENTATION_SUMMARY.md": {"", "x", stray}, "test_fix.py": {"", "x", stray},
		"run.log": {"", "x", stray}, "tmp/x.json": {"", "x", stray}, "PLAN.md": {"", "asked for", ""},
		"debug_view.py": {"", "x", ""}, "app.py": {"a\n", "import debug_view # see the notes\n", ""},
		"pkg/debug_log.py": {"", "x", ""}, "docs/notes.md": {"", "x", ""}, "debug_linux.go": {"", "x", ""},
		"reprocess.py": {"", "x", ""}, "RELEASE_NOTES.md": {"old", "new", ""},

		"absolute": {"", "->/etc", stray}, "d/out": {"", "->../..", stray}, "retargeted": {"->edited", "->../x", stray},
		"d/root": {"->..", "->..", ""}, "by-way-of": {"", "->d/root/..", stray}, "d/in": {"", "->root/edited", ""},
		"loop": {"", "->loop", ""}, "was-out": {"->/etc", "->/etc", ""},
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	program, err := exec.LookPath("git")
	check(err)
	dir, env := t.TempDir(), []string{"PATH=" + filepath.Dir(program) + ":/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}
	tree := func(isWork bool) string {
		for name, c := range cases {
			file, content := filepath.Join(dir, name), map[bool]string{false: c.base, true: c.work}[isWork]
			check(os.RemoveAll(file))
			check(os.MkdirAll(filepath.Dir(file), 0o755))
			if target, isLink := strings.CutPrefix(content, "->"); isLink {
				check(os.Symlink(target, file))
			} else if content != "" {
				check(os.WriteFile(file, []byte(content), 0o644))
			}
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", "git init -q; git add -A; git write-tree")
		cmd.Dir, cmd.Env = dir, env
		oid, err := cmd.Output()
		check(err)
		return strings.TrimSpace(string(oid))
	}
	base, tip := tree(false), tree(true)
	git, err := vault.NewGit(env)
	check(err)
	objects := vault.Open(git, filepath.Join(dir, ".git"), vault.Source{}, vault.Remote{}).Read()
	d, got := newDiff(t.Context(), objects, base, tip), map[string][]string{}
	got[marked], err = d.addedMarkers(t.Context())
	check(err)
	got[stray], err = d.strays(t.Context(), "Write PLAN.md.")
	check(err)
	for name, c := range cases {
		for kind, names := range got {
			if found := slices.Contains(names, name); found != (kind == c.want) {
				t.Errorf("%s is among the %s: %t", name, kind, found)
			}
		}
	}
}
