//go:build e2e

package e2e

import (
	"archive/zip"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"salvage/internal/command/setup"
	"salvage/internal/config"
	"salvage/internal/git/vault"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/model"
	"salvage/internal/testkit/repo"
	"salvage/internal/testkit/slow"
	"salvage/internal/testkit/stage"
	"salvage/internal/text/render"
)

// wheel is a Python package that pip can install with no network.
func wheel(t *testing.T) string {
	t.Helper()
	var content strings.Builder
	archive := zip.NewWriter(&content)
	for name, text := range map[string]string{
		"answers.py":                     "RIGHT = 42\n",
		"answers-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: answers\nVersion: 1.0\n",
		"answers-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"answers-1.0.dist-info/RECORD":   "",
	} {
		file, err := archive.Create(name)
		check(t, err)
		check(t, errorOf(io.WriteString(file, text)))
	}
	check(t, archive.Close())
	return content.String()
}

const nightly = ".github/workflows/salvage.yml"

// afterInit returns a checkout of some files in which `salvage init` has run.
func afterInit(t *testing.T, files hub.Files) string {
	t.Helper()
	local := stage.NewLocal(t, files)
	git, err := vault.NewGit(append(local.Env(), "PATH="+repo.Path()))
	check(t, err)
	check(t, setup.Init(t.Context(), git, vault.Source{Root: local.Dir}, func(string) string { return "" }, io.Discard))
	return local.Dir
}

// initialised gives a project's files with a task, and with what `salvage init` writes for a sweep.
func initialised(t *testing.T, own hub.Files) hub.Files {
	t.Helper()
	dir, files := afterInit(t, own), hub.Files{fixTask: "Make the tests pass.\n"}
	maps.Copy(files, own)
	for _, name := range []string{config.DefaultFile, nightly} {
		files[name] = read(t, dir, name)
	}
	return files
}

// wantOnlyReads checks that a job had the token that cannot write, and was refused nothing.
func wantOnlyReads(t *testing.T, h *hub.Hub) {
	t.Helper()
	calls := slices.DeleteFunc(h.Calls(hub.API), func(c hub.Call) bool {
		return !strings.HasSuffix(c.Header.Get("Authorization"), hub.ReadToken)
	})
	if len(calls) == 0 || slices.ContainsFunc(calls, func(c hub.Call) bool { return c.Status == http.StatusForbidden }) {
		t.Errorf("the first job's calls are %v", calls)
	}
}

func TestInitsSecondJobKeepsTheBackupOfAFirstThatVanished(t *testing.T) {
	t.Parallel()
	files := initialised(t, project(nil))
	files[config.DefaultFile] += "backup_interval: 1s\nbase_check: off\n"
	a := newActOn(t, files)
	// A runner that is lost runs no post step.
	definition := filepath.Join(a.action, "action.yml")
	write(t, definition, regexp.MustCompile(`(?m)^ *post-.*\n`).ReplaceAllString(read(t, definition), ""))
	a.model(model.Step{Shell: writes(fixed)}, model.Step{Hang: model.Silent})
	a.options = []string{claudeInstalled(t)}
	run := a.start(files[nightly], a.hub.ScheduleEvent())
	run.await("the backup", func() bool { return strings.Contains(run.log(), "Backed up") })
	a.killSalvage()

	if log := run.exits(1).log(); strings.Contains(log, "The main step was killed") {
		t.Error("a post step ran")
	}
	wantKept(t, a.hub, fixed)
	issues := a.hub.Issues()
	if len(issues) != 2 {
		t.Fatalf("the issues are %+v, want the verdict and the digest", issues)
	}
	wantText(t, issues[0].Body, "**Incomplete.**", "cancelled")
	wantText(t, issues[1].Body, render.DigestMarker)
	wantOnlyReads(t, a.hub)
	conforms(t, a.hub)
}

func TestTheWorkflowThatInitWritesGivesADraft(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files        hub.Files
		mend, action string
		gate         string
	}{
		"node": {project(nil), writes(fixed), "OWNER/salvage@v1", "npm run lint"},
		"python": {hub.Files{
			"requirements.txt": "--no-index\n./answers-1.0-py3-none-any.whl\n", "answers-1.0-py3-none-any.whl": wheel(t),
			"ours.py": "ANSWER = 1\n", "tests/test_ours.py": "import unittest, answers, ours\n\n" +
				"class Ours(unittest.TestCase):\n    def test_it(self): self.assertEqual(ours.ANSWER, answers.RIGHT)\n",
		}, "echo 'ANSWER = 42' > ours.py", "OWNER/salvage@v1", "unittest discover"},
		"old go": {hub.Files{
			"go.mod": "module old\n\ngo 1.12\n", "old.go": "package old\n\nconst Answer = missing\n",
		}, "sed -i s/missing/42/ old.go", "OWNER/salvage/action/host@v1", "go vet ./..."},
	} {
		t.Run(name, func(t *testing.T) {
			slow.Except(t, name, "python", "old go") // the test of rounds runs a Node project's workflows
			t.Parallel()
			files := initialised(t, c.files)
			a := newActOn(t, files)
			a.model(model.Step{Shell: c.mend, Then: done})
			a.options = []string{claudeInstalled(t)}
			if strings.Contains(c.action, "/host") {
				a.withGo()
			}
			log := a.start(files[nightly], a.hub.ScheduleEvent()).exits(0).log()

			wantText(t, log, "outcome=completed", "Success - Post "+c.action)
			pulls := a.hub.Pulls()
			if len(pulls) != 1 || !pulls[0].Draft {
				t.Fatalf("the pull requests are %+v, want one draft", pulls)
			}
			wantText(t, pulls[0].Body, c.gate, "Changes: 1 file")
			wantOnlyReads(t, a.hub)
			conforms(t, a.hub)
		})
	}
}
