package snapshot

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
)

// fewestNames is how many file names two directories must share for one to count as the other, moved. With fewer, a
// build's output is too easily taken for a source file that was deleted.
const fewestNames = 3

// markRenames sets from in each new file that is a tracked file under another name. The edits are in order.
func (b *Builder) markRenames(root *os.Root, edits []Edit, disk *scan.Result) {
	var deleted []string
	var added []*Edit
	for i, e := range edits {
		switch tracked := b.Base.Tracks(e.Path); {
		case e.Mode == vault.Absent && tracked:
			deleted = append(deleted, e.Path)
		case e.Mode != vault.Absent && !tracked:
			added = append(added, &edits[i])
		}
	}
	if len(deleted) == 0 || len(added) == 0 {
		return
	}
	taken := pairByNames(deleted, added)
	b.pairByContent(root, disk, slices.DeleteFunc(deleted, func(name string) bool { return taken[name] }),
		slices.DeleteFunc(added, func(e *Edit) bool { return e.From != "" }))
}

// pairByNames finds directories that gained just the names that another lost, so their files may have been edited too.
// It gives the deleted files that it paired.
func pairByNames(deleted []string, added []*Edit) map[string]bool {
	lost, gained := map[string][]string{}, map[string][]*Edit{}
	for _, name := range deleted {
		lost[path.Dir(name)] = append(lost[path.Dir(name)], path.Base(name))
	}
	for _, e := range added {
		gained[path.Dir(e.Path)] = append(gained[path.Dir(e.Path)], e)
	}
	losers := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(lost)) {
		if names := strings.Join(lost[dir], "/"); len(lost[dir]) >= fewestNames {
			losers[names] = append(losers[names], dir)
		}
	}
	taken := map[string]bool{}
	for _, dir := range slices.Sorted(maps.Keys(gained)) {
		var names []string
		for _, e := range gained[dir] {
			names = append(names, path.Base(e.Path))
		}
		if from := takeFirst(losers, strings.Join(names, "/")); from != "" {
			for i, e := range gained[dir] {
				e.From = path.Join(from, names[i])
				taken[e.From] = true
			}
		}
	}
	return taken
}

// pairByContent finds files that were moved unchanged. Empty files are all alike, so they are not paired.
func (b *Builder) pairByContent(root *os.Root, disk *scan.Result, deleted []string, added []*Edit) {
	if len(deleted) == 0 {
		return
	}
	sources := map[string][]string{}
	for _, name := range deleted {
		sum := b.Base.Disk.Files[name].Sum
		sources[sum] = append(sources[sum], name)
	}
	added = slices.DeleteFunc(added, func(e *Edit) bool { return e.Size == 0 })
	names := make([]string, len(added))
	for i, e := range added {
		names[i] = e.Path
	}
	b.Scanner.Hash(root, disk, names)
	for _, e := range added {
		e.From = takeFirst(sources, disk.Files[e.Path].Sum)
	}
}

// takeFirst removes and gives the first name of a queue, or "".
func takeFirst[K comparable](queues map[K][]string, key K) string {
	if len(queues[key]) == 0 {
		return ""
	}
	first := queues[key][0]
	queues[key] = queues[key][1:]
	return first
}

// keepOldHalves takes back the deletion of each renamed file whose new name is not published, unless a published file
// needs its place.
func keepOldHalves(entries map[string]vault.Entry, edits []Edit) {
	files, dirs := map[string]bool{}, map[string]bool{}
	for name, entry := range entries {
		if entry.Mode != vault.Absent {
			files[name] = true
			pathset.AddParents(dirs, name)
		}
	}
	for _, e := range edits {
		if e.From != "" && !files[e.Path] && !dirs[e.From] && !pathset.Holds(files, e.From) {
			delete(entries, e.From)
		}
	}
}
