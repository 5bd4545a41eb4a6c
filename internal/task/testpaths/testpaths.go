// Package testpaths finds the changes that touch what judges the work: existing tests, their configuration, and the
// files that the gates run. It is pure. It errs towards a warning, which costs a reviewer a look and blocks nothing.
package testpaths

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"sync"

	"salvage/internal/text/glob"
	"salvage/internal/work"
)

// Hit is one file whose change can turn a failing gate green.
type Hit struct {
	Path string
	// Detail is a lower-case clause, such as "deleted parser_test.go".
	Detail string
	// Base, when not nil, is the content to test with in place of the base's whole file: the work's version with only
	// its test parts put back. When it is nil and the base has no such file, the file is to be removed.
	Base []byte
}

// Reader gives a file's content in the base and in the work, nil where it is absent.
// It is also asked for files that did not change, such as the package.json that a gate leads to.
type Reader = func(path string) (before, after []byte)

// Changed lists the existing tests and the test configuration that the work edited or deleted, in the order of changes.
func Changed(changes []work.Change, gates, extraGlobs []string, read Reader) []Hit {
	named := follow(gates, read)
	var hits []Hit
	for _, c := range changes {
		if hit, ok := judge(c, named, extraGlobs, read); ok {
			hit.Path = c.Path
			hits = append(hits, hit)
		}
	}
	return hits
}

func judge(c work.Change, named *reach, extraGlobs []string, read Reader) (Hit, bool) {
	whole := Hit{Detail: string(c.Kind) + " " + c.Path}
	switch {
	case glob.Match(vendored, c.Path):
		return Hit{}, false
	case glob.Match(configuration, c.Path) || glob.Match(named.configuration, c.Path):
		if c.Kind == work.FileAdded {
			whole.Detail += ", which can change what the gates check"
		}
		return whole, true
	case isTest(c.Path, extraGlobs):
		if c.Kind == work.FileDeleted {
			return whole, true
		}
		before, after := read(c.Path)
		if c.Kind == work.FileAdded {
			whole.Detail += ", which can keep other tests from running"
			return whole, stopsOthers(c.Path, after)
		}
		if len(skips().FindAll(after, -1)) > len(skips().FindAll(before, -1)) {
			whole.Detail = "added a skip to " + c.Path
			return whole, true
		}
		sameText := len(before) > 0 && bytes.Equal(before, after)
		return whole, !sameText && !onlyExtends(string(before), string(after))
	case named.files[c.Path] && c.Kind != work.FileAdded:
		whole.Detail += ", which a gate runs"
		return whole, true
	}
	part := testPartOf(c.Path, named)
	if part == nil {
		return Hit{}, false
	}
	before, after := read(c.Path)
	what, restored := part(before, after)
	if c.Kind == work.FileDeleted {
		return whole, what != ""
	}
	return Hit{Detail: "changed " + what + " in " + c.Path, Base: restored}, what != ""
}

// Added reports whether the work added or extended a test file. Tests inside source files are for AddedInline.
func Added(changes []work.Change, extraGlobs []string) bool {
	return slices.ContainsFunc(changes, func(c work.Change) bool {
		return (c.Added > 0 || c.Binary && c.Kind == work.FileAdded) && c.Kind != work.FileDeleted &&
			isTest(c.Path, extraGlobs) && !glob.Match(configuration, c.Path) && !glob.Match(vendored, c.Path)
	})
}

// AddedInline reports whether the work added a test inside a source file, as is usual in Rust.
func AddedInline(changes []work.Change, read Reader) bool {
	return slices.ContainsFunc(changes, func(c work.Change) bool {
		if path.Ext(c.Path) != ".rs" {
			return false
		}
		before, after := read(c.Path)
		return len(rustTest().FindAll(after, -1)) > len(rustTest().FindAll(before, -1))
	})
}

// lazyRegexp compiles on first use. Every keeper starts this binary, and would otherwise pay for it.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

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
