package worktree

import (
	"slices"
	"sync"

	"salvage/internal/worktree/pathset"
	"salvage/internal/worktree/scan"
)

// window is a time in which gates ran.
type window struct{ from, to scan.Time }

// noteByproducts remembers the ignored paths that gates made, which the last scan found and the one before the gates
// lacks. It also notes that the gates may have written to those that earlier gates made.
func (b *Baseline) noteByproducts(before *scan.Result, began scan.Time) {
	now, byproducts := sync.OnceValue(b.dir.scanner.Now), b.state.byproducts
	for name := range b.dir.scanner.Latest.Ignored {
		if !before.Ignored[name] {
			byproducts[name] = []window{{0, now()}}
		} else if earlier := byproducts[name]; earlier != nil {
			byproducts[name] = append(earlier, window{began, now()})
		}
	}
}

// isByproduct reports whether a file is as a gate left it. It stays ignored when an agent changes the rules.
func (l *diskState) isByproduct(file string, changed scan.Time) bool {
	during := func(w window) bool { return w.from <= changed && changed < w.to }
	for name := range pathset.Parents(file + "/") {
		if slices.ContainsFunc(l.byproducts[name], during) {
			return true
		}
	}
	return false
}
