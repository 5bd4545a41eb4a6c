// Package testpaths finds the changes that touch what judges the work: existing tests, their configuration, and the
// files that the gates run. It is pure. It errs towards a warning, which costs a reviewer a look and blocks nothing.
package testpaths

import (
	"bytes"
	_ "embed"
	"path"
	"slices"

	"salvage/internal/text/glob"
	"salvage/internal/text/table"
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
	case glob.Match(known().Vendored, c.Path):
		return Hit{}, false
	case glob.Match(known().Configuration, c.Path) || glob.Match(named.configuration, c.Path):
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
		if len(known().Skips.FindAll(after, -1)) > len(known().Skips.FindAll(before, -1)) {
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
			isTest(c.Path, extraGlobs) && !glob.Match(known().Configuration, c.Path) && !glob.Match(known().Vendored, c.Path)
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

//go:embed known.yml
var knownFile []byte

// known is what that file lists and explains.
var known = table.Of[struct {
	Tests, Prose, Fixtures, Helpers, Vendored, Configuration, Dependencies, Settings []string
	Wrappers, Inspects, Valued, Relays                                               []string
	Tools                                                                            map[string][]string

	Skips, Exits, FirstExit, TestCase, Helper, TakesOver, OffSwitch         table.Pattern
	Code, Compiled, Data, Writing, ForTests, ForGates, Threshold, Exemption table.Pattern
}](knownFile)

func isTest(path string, extraGlobs []string) bool {
	return glob.Match(extraGlobs, path) || glob.Match(known().Tests, path) && !glob.Match(known().Prose, path)
}

// IsTest reports whether a path is a test, or a fixture, snapshot or helper that belongs to tests.
func IsTest(path string, extraGlobs []string) bool {
	if glob.Match(known().Vendored, path) {
		return glob.Match(extraGlobs, path)
	}
	return isTest(path, extraGlobs) || IsFixture(path) || glob.Match(known().Helpers, path)
}

// IsFixture reports whether a path is data that tests read.
func IsFixture(path string) bool { return glob.Match(known().Fixtures, path) }
