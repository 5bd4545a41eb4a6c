package setup

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/text/glob"
)

// imagePython is the minor version of Python 3 in Salvage's image.
const imagePython = 11

var requirementFiles = []string{
	"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "tests/requirements.txt", "test/requirements.txt",
}

var (
	pythonManifests  = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "tox.ini", "tox.toml"}
	usualPythonTests = []string{"/{test*,*_test}.py", "/test{,s}/{,*/}{test*,*_test}.py"}
)

func pythonPart(d directory) part {
	python, file := Step{Uses: "actions/setup-python@v6", With: []string{`python-version: "3.x"`}}, otherPython(d)
	if d.has(".python-version") {
		python.With = []string{d.input("python-version-file", ".python-version")}
	} else if file != "" {
		python.With = []string{d.input("python-version-file", file)}
	}
	p, tool := part{kind: "Python", runsTests: true, idle: len(pythonTests(d)) == 0}, ""
	switch {
	case isUVWorkspace(d):
		tool, p.setup, p.idle, d.nested, d.files = "uv", []string{"uv sync --locked --all-packages"}, false, nil, nil
		p.runTests(d, "", "uv run --all-packages --with pytest pytest", ".venv")
	case d.has("uv.lock"):
		tool, p.setup = "uv", []string{"uv sync --locked"}
		p.runTests(d, "uv run python", "uv run --with pytest pytest", ".venv")
	case d.has("poetry.lock") || strings.Contains(d.text("pyproject.toml"), "[tool.poetry"):
		// Poetry's environment is outside the checkout, so the report needs a folder of its own.
		tool, p.setup = "poetry", []string{"poetry install", "mkdir -p .test-reports", `echo "*" > .test-reports/.gitignore`}
		p.runTests(d, "poetry run python", "poetry run pytest", ".test-reports")
	case d.has("tox.toml") || known().ToxSettings.MatchString(d.text(pythonManifests...)):
		// `py` is the Python at hand, where the project may list several.
		tool, p.gates, p.idle = "tox", []string{"tox -e py"}, false
		p.setup = []string{"mkdir -p .tox", `echo "*" > .tox/.gitignore`}
	default:
		p.usePip(d)
	}
	if tool != "" {
		p.kind, p.lacks, p.toolchain = "Python ("+tool+")", tool, []Step{python, {Run: "pipx install " + tool}}
	} else if file != "" {
		p.lacks, p.toolchain = "the version of Python that "+file+" asks for", []Step{python}
	}
	return p
}

func isUVWorkspace(d directory) bool {
	return d.has("uv.lock") && strings.Contains(d.text("pyproject.toml"), "[tool.uv.workspace]")
}

func inUVWorkspace(d directory) bool { return isUVWorkspace(*d.outer) && !d.has("uv.lock") }

func (p *part) usePip(d directory) {
	wanted, project := "", d.text("pyproject.toml")
	for _, file := range requirementFiles {
		if known().Requirement.MatchString(d.text(file)) {
			wanted += " -r " + file
		}
	}
	if extra := firstGroup(known().TestExtra, project); extra != "" {
		wanted += " -e '.[" + extra + "]'"
	} else if d.has("setup.py") || known().Installable.MatchString(project) {
		wanted += " -e ."
	}
	if unittestCommand(d) == "" {
		wanted = " pytest" + wanted
	}
	if wanted == "" {
		p.runTests(d, "python3", "", "")
		return
	}
	// The environment ignores itself, whatever the project's .gitignore says.
	p.setup = []string{"python3 -m venv .venv", `echo "*" > .venv/.gitignore`, ".venv/bin/pip install" + wanted}
	p.runTests(d, ".venv/bin/python", ".venv/bin/python -m pytest", ".venv")
}

// runTests adds the gate: unittest's discovery if that will do, or else pytest with its report in an ignored folder.
func (p *part) runTests(d directory, python, pytest, ignoredFolder string) {
	if discover := unittestCommand(d); discover != "" {
		p.gates = []string{python + " " + discover}
		return
	}
	for _, other := range d.nested { // it has other dependencies
		pytest += " --ignore=" + quote(other)
	}
	p.report = ignoredFolder + "/junit.xml"
	p.gates = []string{pytest + " --junitxml=" + p.report}
}

func pythonTests(d directory) []string {
	return slices.DeleteFunc(slices.Clone(d.files), func(name string) bool {
		return !glob.Match([]string{"test{,s,_*,[A-Z]*}.py", "*_test.py"}, name)
	})
}

// unittestCommand gives Python's arguments for a project that has no use for pytest, and all of whose tests one
// discovery finds. For any other it gives "".
func unittestCommand(d directory) string {
	tests := pythonTests(d)
	settings := append([]string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini"}, requirementFiles...)
	if len(tests) == 0 || strings.Contains(d.text(settings...), "pytest") || d.holds("pytest.ini", "conftest.py") {
		return ""
	}
	folder := path.Dir(tests[0])
	for _, file := range tests {
		text := d.text(file)
		if path.Dir(file) != folder || strings.Contains(folder, "/") || !strings.HasPrefix(path.Base(file), "test") ||
			!strings.Contains(text, "unittest") || known().OnlyForPytest.MatchString(text) {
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
	pinned := firstGroup(known().PythonVersion, d.text(".python-version"))
	if d.has(".python-version") && pinned != strconv.Itoa(imagePython) {
		return ".python-version"
	}
	supported := firstGroup(known().PythonRange, d.text("pyproject.toml"))
	for _, bound := range known().PythonBound.FindAllStringSubmatch(supported, -1) {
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
