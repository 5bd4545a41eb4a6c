package verify

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/vault"
	"salvage/internal/work"
)

func TestLeftovers(t *testing.T) {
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
	changes, err := objects.Changes(t.Context(), base, tip)
	check(err)

	// A warning names only a few files.
	for few := range slices.Chunk(slices.Sorted(maps.Keys(cases)), 8) {
		some := slices.DeleteFunc(slices.Clone(changes), func(c work.Change) bool { return !slices.Contains(few, c.Path) })
		warnings, err := leftovers(t.Context(), objects, base, tip, some)
		check(err)
		got := map[string]string{}
		for _, warning := range warnings {
			for name := range strings.SplitSeq(warning.Detail, ", ") {
				got[name] += string(warning.Kind)
			}
		}
		for _, name := range few {
			if got[name] != cases[name].want {
				t.Errorf("%s gives %q, want %q", name, got[name], cases[name].want)
			}
		}
	}
}
