// Package pathset finds the directories above a path in a set of paths.
package pathset

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Parents yields the directories above a path, nearest first.
func Parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for cut := strings.LastIndexByte(name, '/'); cut > 0 && yield(name[:cut]); {
			cut = strings.LastIndexByte(name[:cut], '/')
		}
	}
}

// AddParents adds the directories above a path to a set, in which each directory comes with those above it.
func AddParents(dirs map[string]bool, name string) {
	for dir := range Parents(name) {
		if dirs[dir] {
			return
		}
		dirs[dir] = true
	}
}

// Outermost finds the outermost directory of a set that holds a path.
func Outermost(dirs map[string]bool, name string) (dir string, found bool) {
	if len(dirs) == 0 {
		return "", false
	}
	for parent := range Parents(name) {
		if dirs[parent] {
			dir, found = parent, true
		}
	}
	return dir, found
}

// Holds reports whether a directory of a set holds a path.
func Holds(dirs map[string]bool, name string) bool {
	_, found := Outermost(dirs, name)
	return found
}

// Of lists the paths of a set.
func Of[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }

// AnyBelow reports whether a set has a path below a directory.
func AnyBelow[V any](m map[string]V, dir string) bool {
	return slices.ContainsFunc(Of(m), func(name string) bool { return strings.HasPrefix(name, dir+"/") })
}

// From returns the set of some paths.
func From(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}
