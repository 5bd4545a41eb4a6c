package testpaths

import "salvage/internal/text/glob"

const script = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"

// tests are the usual places of tests and their fixtures, in the syntax of config.Match.
var tests = []string{
	"test/", "tests/", "testdata/", "*.bats",
	"*_test.go",
	"*.{test,spec,cy,e2e-spec}." + script, "*{_,-}test." + script, "test." + script, "test-*." + script,
	"__tests__/", "__snapshots__/", "__mocks__/", "e2e/", "**/spec/**/*." + script,
	"test_*.py", "*_test.py", "tests.py",
	"tests.rs", "*_{test,tests}.rs",
	"*{Test,Tests,TestCase}.{java,kt,groovy,scala}", "**/src/*Test/",
	"*_{spec,test}.rb", "**/spec/**/*.rb", "**/spec/fixtures/", "*.feature",
}

// fixtures are the usual places of the data that tests read.
var fixtures = []string{
	"testdata/", "test{-,_}data/", "fixtures/", "__fixtures__/", "test{-,_,}{fixtures,Fixtures}/",
	"__snapshots__/", "*.snap", "*.golden", "**/{test,tests,spec}/**/{data,resources,assets,files,corpus,snapshots}/",
}

// helpers are the usual places of code that only tests use.
var helpers = []string{
	"test{-,_,}{util,utils,helper,helpers,kit,support}/",
	"test{-,_,}{util,utils,helper,helpers,Utils,Helpers}.*",
	"conftest.py", "{jest,vitest}.setup.*", "setupTests." + script, "{spec,rails}_helper.rb", "**/spec/support/",
}

// configuration can switch existing tests off, so even a new one counts.
var configuration = []string{
	"{jest,vitest,playwright,cypress,ava}.config.*", "{jest,vitest}.setup.*", "vitest.workspace.*",
	"karma.conf.*", ".mocharc*",
	".nycrc*", ".c8rc*", "setupTests." + script,
	"conftest.py", "pytest.{ini,toml}", ".pytest.{ini,toml}", "tox.ini", "noxfile.py", ".coveragerc", "sitecustomize.py",
	"nextest.toml",
	"junit-platform.properties", "testng.xml",
	".rspec", "{spec,rails,test}_helper.rb",
	// It changes nothing in this run, and the gates of all that follow its merge.
	"/.salvage/config.yml",
}

var (
	vendored = []string{"node_modules/", "vendor/"}
	prose    = []string{"README*", ".gitkeep", ".gitignore"}
)

// toolConfiguration is read by a program without being named. It counts only when a gate runs that program.
var toolConfiguration = map[string][]string{
	"golangci-lint": {".golangci.*"},
	"eslint":        {"eslint.config.*", ".eslintrc*", ".eslintignore"},
	"ruff":          {"ruff.toml", ".ruff.toml"},
	"flake8":        {".flake8"},
	"mypy":          {"mypy.ini", ".mypy.ini"},
	"rubocop":       {".rubocop*.yml"},
	"rake":          {"Rakefile"},
	"just":          {"{j,J,.j}ustfile"},
	"task":          {"Taskfile.{yml,yaml}"},
	"pre-commit":    {".pre-commit-config.yaml"},
	"npm":           {".npmrc"}, // script-shell and ignore-scripts decide whether a script runs at all
}

func isTest(path string, extraGlobs []string) bool {
	return glob.Match(extraGlobs, path) || glob.Match(tests, path) && !glob.Match(prose, path)
}

// IsTest reports whether a path is a test, or a fixture, snapshot or helper that belongs to tests.
func IsTest(path string, extraGlobs []string) bool {
	if glob.Match(vendored, path) {
		return glob.Match(extraGlobs, path)
	}
	return isTest(path, extraGlobs) || IsFixture(path) || glob.Match(helpers, path)
}

// IsFixture reports whether a path is data that tests read.
func IsFixture(path string) bool { return glob.Match(fixtures, path) }
