package judge

import (
	"slices"
	"strings"

	"salvage/internal/work"
)

// support says what the gates' results show of a test that the judge has named. A name that fits several tests gets the
// weakest of their results.
func support(named string, e work.Evidence) work.Support {
	found := testsNamed(strings.Trim(named, "` "), e)
	if len(found) == 0 {
		return work.OnlyRead
	}
	weakest := work.FailsWithout
	for name, status := range found {
		if status != work.TestPassed {
			return work.OnlyRead
		}
		// A test that merely does not build without the change has not been seen to fail.
		if e.Proof.Kind != work.Proved || e.Proof.ByGates || !slices.Contains(e.Proof.Tests, name) {
			weakest = work.Passes
		}
	}
	return weakest
}

// testsNamed returns the test with a name or, if there is none, those whose names end with it. Runners put a file, a
// package or a suite first.
func testsNamed(named string, e work.Evidence) map[string]work.TestStatus {
	found := map[string]work.TestStatus{}
	for _, gate := range e.Gates {
		for name, status := range gate.Cases {
			if before, ends := strings.CutSuffix(name, named); ends && named != "" && isPrefix(before) {
				found[name] = max(found[name], status)
			}
		}
	}
	if status, exact := found[named]; exact {
		return map[string]work.TestStatus{named: status}
	}
	return found
}

// isPrefix reports whether the start of a test's name ends where a file, a package or a suite does.
func isPrefix(start string) bool {
	return start == "" || slices.ContainsFunc([]string{".", "/", ":", ": ", "> ", "› ", "#"}, func(separator string) bool {
		return strings.HasSuffix(start, separator)
	})
}
