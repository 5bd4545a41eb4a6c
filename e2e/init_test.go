//go:build e2e

package e2e

import (
	"archive/zip"
	"io"
	"maps"
	"strings"
	"testing"

	"salvage/internal/scaffold"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/model"
	"salvage/internal/testkit/stage"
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
			t.Parallel()
			local := stage.NewLocal(t, c.files)
			check(t, scaffold.Init(local.Dir, func(string) string { return "" }, io.Discard))
			files := hub.Files{fixTask: "Make the tests pass.\n"}
			maps.Copy(files, c.files)
			for _, name := range []string{".salvage/config.yml", ".github/workflows/salvage.yml"} {
				files[name] = read(t, local.Dir, name)
			}
			a := newActOn(t, files)
			a.model(model.Step{Shell: c.mend, Then: done})
			a.options = []string{claudeInstalled(t)}
			if strings.Contains(c.action, "/host") {
				a.withGo()
			}
			log := a.start(files[".github/workflows/salvage.yml"], a.hub.ScheduleEvent()).exits(0).log()

			wantText(t, log, "outcome=completed", "Success - Post "+c.action)
			pulls := a.hub.Pulls()
			if len(pulls) != 1 || !pulls[0].Draft {
				t.Fatalf("the pull requests are %+v, want one draft", pulls)
			}
			wantText(t, pulls[0].Body, c.gate, "Changes: 1 file")
			conforms(t, a.hub)
		})
	}
}
