package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
)

var (
	// step is a file that the page has its reader save, or some commands with their output.
	step = regexp.MustCompile("(?s)Save this as `(\\S+)`:\n\n```markdown\n(.*?)```|```console\n(.*?)```")
	// varying is what differs from run to run: commits, times and the spaces that align them.
	varying = regexp.MustCompile(`\b[0-9a-f]{7,40}\b|\d+(\.\d+)?m?s\b| +`)
)

// TestTheFirstWeek types the commands of the manual's first page, and looks for each line of output that it shows.
func TestTheFirstWeek(t *testing.T) {
	slow.Test(t)
	t.Parallel()
	page, err := os.ReadFile("../../docs/first-week.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	files, err := txtar.ParseFile("testdata/first-week/project.txt")
	if err == nil {
		err = txtar.Write(files, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	program, _ := exec.LookPath("salvage")
	shell := func(line string) (string, int) {
		cmd := exec.Command("bash", "-c", line)
		cmd.Dir, cmd.Env = dir+"/project", []string{
			"PATH=" + dir + "/agent:" + filepath.Dir(program) + ":" + repo.Path(), "HOME=" + dir + "/home",
			"GIT_CONFIG_NOSYSTEM=1", "ANTHROPIC_API_KEY=dummy-4f9a2c7e1b", "ANTHROPIC_BASE_URL=http://127.0.0.1:1",
		}
		out, _ := cmd.CombinedOutput()
		t.Logf("$ %s\n%s", line, out)
		return string(out), cmd.ProcessState.ExitCode()
	}
	shell("chmod +x ../agent/claude && git init -q -b main && git add -A && git commit -qm Start")

	var printed []string
	for _, m := range step.FindAllStringSubmatch(string(page), -1) {
		if m[1] != "" {
			if err := os.WriteFile(filepath.Join(dir, "project", m[1]), []byte(m[2]), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		for line := range strings.Lines(m[3]) {
			line = strings.TrimSuffix(line, "\n")
			if command, typed := strings.CutPrefix(line, "$ "); typed {
				out, code := shell(command)
				// A run that ends with a question is the only command that does not succeed.
				if asks := strings.Contains(out, "To answer:"); code != 0 && (code != 1 || !asks) {
					t.Fatalf("%s exited with %d", command, code)
				}
				printed = strings.Split(varying.ReplaceAllString(out, ""), "\n")
			} else if at := slices.Index(printed, varying.ReplaceAllString(line, "")); at < 0 {
				t.Errorf("the page shows a line that was not printed there: %s", line)
			} else {
				printed = printed[at+1:]
			}
		}
	}
	slug, _ := shell("bash slugify.sh 'Hello, World! " + strings.Repeat("x", 50) + "'")
	if slug != "hello-world-"+strings.Repeat("x", 28)+"\n" {
		t.Errorf("after the week, the slug is %q", slug)
	}
}
