package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for glob, paths := range map[string][2]string{
		"*.log":       {"a.log x/y/a.log .hidden.log a.log/b", "a.logs log"},
		"dist":        {"dist dist/ dist/a x/dist/y/a", "distant/a x/a.dist"},
		"dist/":       {"dist/ dist/a x/dist/a", "dist"},
		"/dist":       {"dist/a", "x/dist/a"},
		"./a/b":       {"a/b a/b/c/d", "x/a/b a/bc"},
		"docs/*.md":   {"docs/a.md", "docs/x/a.md x/docs/a.md"},
		"docs/**":     {"docs/a docs/x/a", "a/docs/x"},
		"**/gen/*.go": {"gen/a.go x/gen/a.go", "gen/a.c"},
	} {
		for i, want := range []bool{true, false} {
			for path := range strings.FieldsSeq(paths[i]) {
				if Match([]string{"other", glob}, path) != want {
					t.Errorf("Match(%q, %q) is not %t", glob, path, want)
				}
			}
		}
	}
}
