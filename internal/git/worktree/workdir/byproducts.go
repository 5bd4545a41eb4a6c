package workdir

import (
	"slices"
	"sync"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/scan"
)

// window is a time in which gates ran.
type window struct{ from, to scan.Time }

// NoteByproducts remembers the ignored paths that gates made, which the last scan found and the one before the gates
// lacks. It also notes that the gates may have written to those that earlier gates made.
func (w *Dir) NoteByproducts(state *State, before *scan.Result, began scan.Time) {
	if state.byproducts == nil {
		state.byproducts = map[string][]window{}
	}
	now, byproducts := sync.OnceValue(w.Scanner.Now), state.byproducts
	for name := range w.Scanner.Latest.Ignored {
		if !before.Ignored[name] {
			byproducts[name] = []window{{0, now()}}
		} else if earlier := byproducts[name]; earlier != nil {
			byproducts[name] = append(earlier, window{began, now()})
		}
	}
}

// HasByproducts reports whether gates have made any ignored path.
func (state *State) HasByproducts() bool { return len(state.byproducts) > 0 }

// isByproduct reports whether a file is as a gate left it. It stays ignored when an agent changes the rules.
func (state *State) isByproduct(file string, changed scan.Time) bool {
	during := func(w window) bool { return w.from <= changed && changed < w.to }
	for name := range pathset.Parents(file + "/") {
		if slices.ContainsFunc(state.byproducts[name], during) {
			return true
		}
	}
	return false
}
