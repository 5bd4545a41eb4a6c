// Package slow keeps costly tests out of `go test ./...`. They run under the build tag `slow`, and are compiled either
// way, so that no refactoring leaves them behind.
package slow

import (
	"slices"
	"testing"
)

// Test skips a test or a subtest unless the build has the tag.
func Test(t *testing.T) {
	t.Helper()
	if !Enabled {
		t.Skip("slow: run it with -tags slow")
	}
}

// Except makes the case of a table slow unless its name is one of those that stand for the table in every run.
func Except(t *testing.T, name string, quick ...string) {
	t.Helper()
	if !slices.Contains(quick, name) {
		Test(t)
	}
}
