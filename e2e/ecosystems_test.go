//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/stage"
	"salvage/internal/work"
)

// ecosystem is a small project that needs no download. Each of its parts has a file whose name starts with "answer",
// and a test that fails until that file says 42 in place of 41.
type ecosystem struct {
	name  string
	files map[string]string
	// tools are the programs that it needs on the PATH.
	tools []string
}

const (
	goAnswer   = "package answer\n\nconst Answer = 41\n"
	goTest     = `package answer; import "testing"; func TestAnswer(t *testing.T) { if Answer != 42 { t.Fail() } }`
	nodeAnswer = "exports.answer = 41;\n"
	nodeTest   = `require("node:test")("answer", () => require("node:assert").equal(require("./answer.js").answer, 42));`
	javaAnswer = "class Answer { static int get() { return 41; } }\n"
	javaTest   = "public class AnswerTest { public static void main(String[] a) { System.exit(Answer.get() - 42); } }\n"
)

var ecosystems = []ecosystem{
	{"a Go workspace", map[string]string{
		"go.work": "go 1.22\n\nuse (\n\t.\n\t./api\n)\n",
		"go.mod":  "module answer\n\ngo 1.22\n", "answer.go": goAnswer, "it_test.go": goTest,
		"api/go.mod": "module api\n\ngo 1.22\n", "api/answer.go": goAnswer, "api/it_test.go": goTest,
	}, []string{"go"}},
	{"an npm workspace", map[string]string{
		"package.json":     `{"workspaces": ["web"]}`,
		"web/package.json": `{"name": "web", "scripts": {"test": "node --test"}}`,
		"web/answer.js":    nodeAnswer, "web/it.test.js": nodeTest,
		".npmrc": "audit=false\nupdate-notifier=false\n", ".gitignore": "node_modules/\n",
	}, []string{"node"}},
	{"Python", map[string]string{
		"answer.py": "ANSWER = 41\n", ".gitignore": "__pycache__/\n",
		"test_it.py": "import unittest, answer\nclass It(unittest.TestCase):\n" +
			"  def test(s): s.assertEqual(answer.ANSWER, 42)\n",
	}, nil},
	{"Rust", map[string]string{
		"Cargo.toml":    "[package]\nname = \"answer\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"Cargo.lock":    "version = 3\n\n[[package]]\nname = \"answer\"\nversion = \"0.1.0\"\n",
		"src/answer.rs": "pub const ANSWER: u8 = 41;\n", ".gitignore": "target/\n",
		"src/lib.rs": "pub mod answer;\n#[test]\nfn it() { assert_eq!(answer::ANSWER, 42) }\n",
	}, []string{"cargo"}},
	{"Java and Make", map[string]string{
		"Makefile":    "test:\n\tjavac -d build *.java\n\tjava -cp build AnswerTest\n",
		"answer.java": javaAnswer, "AnswerTest.java": javaTest, ".gitignore": "build/\n",
	}, []string{"javac"}},
}

// folderOf returns the folder of the PATH for a tool. Go is installed in the user's home, as golang.org/dl does it.
func folderOf(t *testing.T, tool, home string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		t.Skipf("%v: `. .ci/tools && need_toolchains` installs it where it can", err)
	}
	switch tool {
	case "go":
		own := filepath.Join(home, "sdk", "go")
		mustRun(t, command(t, "sh", "-ec", `mkdir -p "$1"; cp -al "$0"/. "$1" || cp -af "$0"/. "$1"`,
			mustRun(t, exec.Command("go", "env", "GOROOT")), own))
		return own + "/bin"
	case "cargo": // the one on the PATH may be rustup's, which looks in the real home
		sysroot, err := output(exec.Command("rustc", "--print", "sysroot"))
		if err != nil {
			t.Skipf("Rust has no toolchain: %v", err)
		}
		return sysroot + "/bin"
	}
	return filepath.Dir(path)
}

func TestAProjectGoesFromInitToAMergedTaskInTheSandbox(t *testing.T) {
	t.Parallel()
	for _, e := range ecosystems {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			program, clone := filepath.Join(released(t), "salvage"), stage.NewLocal(t, e.files)
			var path []string
			for _, tool := range e.tools {
				path = append(path, folderOf(t, tool, clone.Home))
			}
			island := newBareIsland(t)
			salvage := func(code int, args ...string) []byte {
				var stdout bytes.Buffer
				cmd := command(t, program, args...)
				cmd.Dir, cmd.Stdout = clone.Dir, &stdout
				cmd.Env = append(clone.Env(), "PATH="+strings.Join(append(slices.Clone(path), repo.Path()), ":"))
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("salvage %s:\n%.3000s", args[0], &stdout)
					}
				})
				island.start(cmd).exits(code)
				return stdout.Bytes()
			}
			salvage(work.ExitOK, "init")
			clone.Commit(nil)

			const (
				answers = `git ls-files | grep -E '(^|/)answer[^/]*$' | `
				mend    = `xargs sed -i s/41/42/; touch "$SALVAGE_DONE_FILE"`
			)
			agent := []string{"--agent=command", "--command", answers + mend}
			said := string(salvage(work.ExitOK, append([]string{"check"}, agent...)...))
			wantText(t, said, "Landlock")
			if e.files["go.work"] != "" {
				half := salvage(work.ExitIncomplete, "run", "--json", "--name=half", "--prompt=Mend.", "--agent=command",
					"--command", answers+"grep -v / | "+mend, "--base-check=off", "--repair-attempts=0", "--clean-verify")
				wantFacts(t, stage.ParseResult(t, half), work.Finished, work.Red, work.Incomplete)
			}
			wantNoText(t, said, "sandbox_allow")
			result := stage.ParseResult(t, salvage(work.ExitOK, append([]string{"run", "--json"}, agent...)...))
			task := wantFacts(t, result, work.Finished, work.Green, work.Completed)
			salvage(work.ExitOK, "merge", task.Task)
			wantNoText(t, clone.Git("grep", "-w", "4[12]", "--", "*answer*"), "41")
			island.wantDeserted()
			if _, err := os.Stat(filepath.Join(clone.Home, ".cache", "salvage")); err != nil {
				t.Errorf("no cache outlasts the run: %v", err)
			}
		})
	}
}
