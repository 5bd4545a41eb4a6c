package setup

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// imagePython is the minor version of Python 3 in Salvage's image.
const imagePython = 11

var requirementFiles = []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"}

var (
	installable   = regexp.MustCompile(`(?m)^\[(project|build-system)\]`)
	requirement   = regexp.MustCompile(`(?m)^[ \t]*[^#\s]`)
	pythonVersion = regexp.MustCompile(`(?m)^[ \t]*3\.(\d+)`)
	pythonRange   = regexp.MustCompile(`(?m)^requires-python *= *["']([^"']*)`)
	pythonBound   = regexp.MustCompile(`(>=|<=|==|~=|>|<) *3\.(\d+)(\.\d+)?`)
	// onlyForPytest finds what unittest would pass over without a word.
	onlyForPytest = regexp.MustCompile(`(?m)pytest|^(async )?def test|^class Test\w*:`)
)

func isPython(d directory) bool {
	return slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"}, d.has) ||
		len(pythonTests(d)) > 0
}

func pythonProject(d directory) Project {
	python, file := Step{Uses: "actions/setup-python@v6", With: []string{`python-version: "3.x"`}}, otherPython(d)
	if d.has(".python-version") {
		python.With = []string{"python-version-file: .python-version"}
	} else if file != "" {
		python.With = []string{"python-version-file: " + file}
	}
	switch {
	case d.has("uv.lock"):
		return Project{
			Kind: "Python (uv)", Setup: "uv sync --locked", Lacks: "uv", Toolchain: []Step{python, {Run: "pipx install uv"}},
		}.withPytest("uv run --with pytest pytest", ".venv")
	case d.has("poetry.lock"):
		// Poetry's environment is outside the checkout, so the report needs a folder of its own.
		return Project{
			Kind: "Python (Poetry)", Setup: `poetry install && mkdir -p .test-reports && echo "*" > .test-reports/.gitignore`,
			Lacks: "Poetry", Toolchain: []Step{python, {Run: "pipx install poetry"}},
		}.withPytest("poetry run pytest", ".test-reports")
	}
	p := plainPython(d)
	if file != "" {
		p.Lacks, p.Toolchain = "the version of Python that "+file+" asks for", []Step{python}
	}
	return p
}

func plainPython(d directory) Project {
	wanted := ""
	for _, file := range requirementFiles {
		if requirement.MatchString(d.text(file)) {
			wanted += " -r " + file
		}
	}
	if d.has("setup.py") || installable.MatchString(d.text("pyproject.toml")) {
		wanted += " -e ."
	}
	// The environment ignores itself, whatever the project's .gitignore says.
	const install = `python3 -m venv .venv && echo "*" > .venv/.gitignore && .venv/bin/pip install`
	switch discover := unittestCommand(d); {
	case discover == "":
		return Project{Kind: "Python", Setup: install + " pytest" + wanted}.withPytest(".venv/bin/python -m pytest", ".venv")
	case wanted == "":
		return Project{Kind: "Python", Gates: []string{"python3 " + discover}}
	default:
		return Project{Kind: "Python", Setup: install + wanted, Gates: []string{".venv/bin/python " + discover}}
	}
}

func (p Project) withPytest(command, ignoredFolder string) Project {
	p.Report = ignoredFolder + "/junit.xml"
	p.Gates = []string{command + " --junitxml=" + p.Report}
	return p
}

// pythonTests lists the test files in the usual places.
func pythonTests(d directory) (files []string) {
	for _, folder := range []string{".", "test", "tests", "test/*", "tests/*"} {
		for _, name := range []string{"test*.py", "*_test.py"} {
			found, _ := fs.Glob(os.DirFS(string(d)), path.Join(folder, name)) // the patterns are valid
			files = append(files, found...)
		}
	}
	return files
}

// unittestCommand gives Python's arguments for a project that has no use for pytest, and all of whose tests one
// discovery finds. For any other it gives "".
func unittestCommand(d directory) string {
	tests := pythonTests(d)
	settings := append([]string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini"}, requirementFiles...)
	mentionsPytest := func(file string) bool { return strings.Contains(d.text(file), "pytest") }
	if len(tests) == 0 || slices.ContainsFunc(settings, mentionsPytest) ||
		slices.ContainsFunc([]string{"pytest.ini", "conftest.py", "tests/conftest.py"}, d.has) {
		return ""
	}
	folder := path.Dir(tests[0])
	for _, file := range tests {
		text := d.text(file)
		if path.Dir(file) != folder || strings.Contains(folder, "/") || !strings.HasPrefix(path.Base(file), "test") ||
			!strings.Contains(text, "unittest") || onlyForPytest.MatchString(text) {
			return ""
		}
	}
	if folder == "." || d.has(folder+"/__init__.py") {
		return "-m unittest discover -v"
	}
	return "-m unittest discover -v -s " + folder
}

// otherPython names the file that asks for another Python than the image's, if one does.
func otherPython(d directory) string {
	if d.has(".python-version") && firstGroup(pythonVersion, d.text(".python-version")) != strconv.Itoa(imagePython) {
		return ".python-version"
	}
	for _, bound := range pythonBound.FindAllStringSubmatch(firstGroup(pythonRange, d.text("pyproject.toml")), -1) {
		minor, _ := strconv.Atoi(bound[2])
		met := map[string]bool{
			">=": imagePython >= minor, ">": imagePython >= minor, "<=": imagePython <= minor, "<": imagePython < minor,
			"==": imagePython == minor, "~=": imagePython == minor || bound[3] == "" && imagePython > minor,
		}
		if !met[bound[1]] {
			return "pyproject.toml"
		}
	}
	return ""
}
