// Package glob matches paths as the options exclude and test_paths mean them.
package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether a path, with slashes and relative to the repository's root, matches one of the globs.
// As in .gitignore, a glob with no slash before its end matches at any depth, and a directory matches all below it.
func Match(globs []string, path string) bool {
	for _, glob := range globs {
		name := strings.TrimSuffix(glob, "/")
		pattern := strings.TrimPrefix(strings.TrimPrefix(name, "./"), "/")
		if !strings.Contains(name, "/") {
			pattern = "**/" + pattern
		}
		isDirectory := strings.HasSuffix(path, "/")
		if (name == glob || isDirectory) && doublestar.MatchUnvalidated(pattern, strings.TrimSuffix(path, "/")) ||
			doublestar.MatchUnvalidated(pattern+"/**/*", path) {
			return true
		}
	}
	return false
}
