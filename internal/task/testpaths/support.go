package testpaths

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/text/glob"
	"salvage/internal/work"
)

// Tests need more than the source: libraries, sample files, and settings that let them pass a lint or a threshold. A
// test that fails for lack of one of those shows nothing about the change, so the proof is given them.

// Split is the work's changes as the proof needs them.
type Split struct {
	// Support lists the changes that are neither tests nor source.
	Support []string
	// TestText is the lines that the tests gain.
	TestText string
}

// Sort tells source from support, among the changes that are not to some tests. InBase reports whether the base has a
// folder. In doubt a file is support, which can only cost a proof.
func Sort(changes []work.Change, tests []string, read Reader, inBase func(dir string) bool) (s Split) {
	const mostRead = 300
	if len(changes) > mostRead {
		read = func(string) (_, _ []byte) { return nil, nil }
	}
	var rest []work.Change
	added := map[string]string{}
	for _, c := range changes {
		if IsDependency(c.Path) && !slices.Contains(tests, c.Path) {
			s.Support = append(s.Support, c.Path)
			continue
		}
		before, after := read(c.Path)
		added[c.Path] = addedLines(before, after)
		switch {
		case slices.Contains(tests, c.Path):
			s.TestText += added[c.Path]
		case easesGates(c.Path, added[c.Path], tests), onlyExempts(before, after):
			s.Support = append(s.Support, c.Path)
		case !known().Writing.MatchString(c.Path):
			rest = append(rest, c)
		}
	}
	s.Support = append(s.Support, usedOnlyByTests(rest, added, tests, s.TestText, inBase)...)
	return s
}

func addedLines(before, after []byte) string {
	old := map[string]bool{}
	for _, line := range significantLines(string(before)) {
		old[line] = true
	}
	var added strings.Builder
	for _, line := range significantLines(string(after)) {
		if !old[line] {
			added.WriteString(line + "\n")
		}
	}
	return added.String()
}

// easesGates reports whether a change is to a tool's settings, to a threshold, or to a list that names one of the
// tests.
func easesGates(name, added string, tests []string) bool {
	lines := significantLines(added)
	onlyThresholds := len(lines) > 0 && len(slices.DeleteFunc(lines, known().Threshold.MatchString)) == 0
	if known().Code.MatchString(name) {
		return glob.Match(known().Settings, path.Base(name)) || onlyThresholds && known().ForGates.MatchString(name)
	}
	namesTest := slices.ContainsFunc(tests, func(test string) bool { return mentions(added, stem(test)) })
	return glob.Match(known().Settings, name) || known().ForGates.MatchString(name) || onlyThresholds || namesTest
}

// onlyExempts reports whether a file only gains comments that switch a lint off.
func onlyExempts(before, after []byte) bool {
	without := func(file []byte) []string { return significantLines(string(known().Exemption.ReplaceAll(file, nil))) }
	return known().Exemption.Match(after) && slices.Equal(without(before), without(after))
}

// usedOnlyByTests returns the libraries and samples among some changes: files that the tests name, and the source does
// not. A new module that is itself under test looks the same, so each needs one more sign.
func usedOnlyByTests(
	changes []work.Change, added map[string]string, tests []string, testText string, inBase func(string) bool,
) (support []string) {
	names, sourceText, editsSource := map[string]string{}, "", false
	isSubject := func(name string) bool {
		return slices.ContainsFunc(tests, func(test string) bool { return strings.Contains(test, name) })
	}
	for _, c := range changes {
		name := stem(c.Path)
		if known().Compiled.MatchString(c.Path) || !mentions(testText, name) {
			name = ""
		}
		for dir := path.Dir(c.Path); c.Kind == work.FileAdded && dir != "." && !inBase(dir); dir = path.Dir(dir) {
			if mentions(testText, path.Base(dir)) {
				name = cmp.Or(name, path.Base(dir))
			}
		}
		// A library that was there before may have gained what the new test calls.
		isSample := known().ForTests.MatchString(c.Path) && !known().Code.MatchString(c.Path)
		isLibrary := known().ForTests.MatchString(stem(c.Path)) && !isSubject(stem(c.Path))
		if name != "" && (c.Kind == work.FileAdded || isLibrary) || isSample {
			names[c.Path] = cmp.Or(name, stem(c.Path))
		} else {
			sourceText, editsSource = sourceText+added[c.Path], true
		}
	}
	for file, name := range names {
		hasSign := known().ForTests.MatchString(file) || known().Data.MatchString(file) || editsSource && !isSubject(name)
		if hasSign && !mentions(sourceText, name) {
			support = append(support, file)
		}
	}
	slices.Sort(support)
	return support
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

func mentions(text, name string) bool {
	return name != "" && strings.Contains(text, name) &&
		regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`(\W|$)`).MatchString(text)
}

// IsDependency reports whether a file says what is installed.
func IsDependency(file string) bool { return glob.Match(known().Dependencies, file) }

// IsCode reports whether a file is written in a programming language.
func IsCode(file string) bool { return known().Code.MatchString(file) }
