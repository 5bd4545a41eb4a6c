package worktree

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// Limits on one snapshot. Past them, files are caches or downloads rather than work, and a push would crawl or fail.
const (
	maxNewFiles  = 10_000
	maxTotalSize = 1 << 30
)

var (
	// forbiddenName matches what git refuses because some file system would take it for `.git`.
	forbiddenName = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)`)
	// credentialName matches files that login steps and tools write and that nobody means to commit.
	credentialName = regexp.MustCompile(`(^|/)(gha-creds-[^/]*\.json|\.git-credentials|\.netrc)$`)
)

// filterEdits leaves out the edits that cannot or should not be published, judging by their paths and sizes.
func (b *Baseline) filterEdits(edits []edit, disk *scanResult) ([]edit, []work.LeftOut) {
	left := map[string]work.LeftOutReason{}
	// A directory with tracked files is the repository's own, and `git init` in it changes nothing.
	base, nested := b.state, map[string]bool{}
	for _, dirs := range []map[string]bool{base.Disk.Nested, disk.Nested} {
		for dir := range dirs {
			nested[dir] = !base.TrackedDirs[dir]
		}
	}
	for dir := range disk.Nested {
		if nested[dir] && !isWithin(base.Submodules, dir+"/") && !isWithin(nested, dir) && !base.Disk.Nested[dir] {
			left[dir+"/"] = work.LeftNestedRepo
		}
	}
	for dir := range disk.Unreadable {
		if !base.Disk.Unreadable[dir] {
			left[dir+"/"] = work.LeftUnsupported
		}
	}
	var kept []edit
	for _, e := range edits {
		tracked := base.tracks(e.path)
		submodule, inSubmodule := within(base.Submodules, e.path+"/")
		repository, inRepository := within(nested, e.path)
		switch {
		case e.mode == vault.Absent && !tracked && !inSubmodule, inRepository && left[repository+"/"] != "":
		case b.dir.Secrets.Contains(e.path), !tracked && credentialName.MatchString(e.path):
			left[e.path] = work.LeftSecret
		case inSubmodule && !tracked && !base.Disk.Nested[submodule]: // the agent checked it out
			left[submodule+"/"] = work.LeftSubmodule
		case inSubmodule:
			left[e.path] = work.LeftSubmodule
		case base.isForeign(e.path):
			left[e.path] = work.LeftPreExisting
		case inRepository:
			left[e.path] = work.LeftNestedRepo
		case b.withheld[e.path] != "":
			left[e.path] = b.withheld[e.path]
		case b.dir.Excluded(e.path):
			left[b.dir.outermostExcluded(e.path)] = work.LeftExcluded
		case forbiddenName.MatchString(e.path),
			e.mode == vault.Symlink && strings.EqualFold(path.Base(e.path), ".gitmodules"):
			left[e.path] = work.LeftUnsupported
		case e.size > maxFileSize:
			left[e.path] = work.LeftTooLarge
		default:
			kept = append(kept, e)
		}
	}
	kept = fitSize(base.fitCount(kept, left), left)
	var list []work.LeftOut
	for _, name := range slices.Sorted(maps.Keys(left)) {
		list = append(list, work.LeftOut{Path: name, Reason: left[name]})
	}
	return kept, list
}

// isForeign reports whether a file was there before Salvage, untracked and in no submodule.
func (l *diskState) isForeign(name string) bool {
	return l.Foreign[name] && !l.tracks(name) && !isWithin(l.Submodules, name)
}

// outermostExcluded lists an excluded directory once rather than file by file.
func (w *workdir) outermostExcluded(name string) string {
	outermost := name
	for dir := range parents(name) {
		if w.Excluded(dir) {
			outermost = dir + "/"
		}
	}
	return outermost
}

// fitCount leaves out the bulk of the new files until they are few enough. Edits of tracked files always stay.
func (l *diskState) fitCount(edits []edit, left map[string]work.LeftOutReason) []edit {
	for {
		var fresh []string
		for _, e := range edits {
			if !l.tracks(e.path) {
				fresh = append(fresh, e.path)
			}
		}
		if len(fresh) <= maxNewFiles {
			return edits
		}
		pattern := l.bulk(fresh)
		left[pattern] = work.LeftTooMany
		edits = slices.DeleteFunc(edits, func(e edit) bool { return !l.tracks(e.path) && covers(pattern, e.path) })
	}
}

// bulk finds the narrowest place that holds most of the files: a directory, or files of one extension in one.
func (l *diskState) bulk(files []string) string {
	for prefix := ""; ; {
		groups := map[string][]string{}
		for _, name := range files {
			group := "*" + path.Ext(name)
			if child, _, deeper := strings.Cut(name[len(prefix):], "/"); deeper {
				group = child + "/"
			}
			groups[group] = append(groups[group], name)
		}
		bySize := func(a, b string) int { return cmp.Compare(len(groups[a]), len(groups[b])) }
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(groups)), bySize)
		isNew := prefix != "" && !l.Disk.Dirs[strings.TrimSuffix(prefix, "/")]
		switch spread := 2*len(groups[largest]) < len(files); {
		case isNew && (spread || len(groups) == 1 && !strings.HasSuffix(largest, "/")):
			return prefix
		case spread && len(groups[largest]) < maxNewFiles/100:
			return prefix + "**"
		case !strings.HasSuffix(largest, "/"):
			return prefix + largest
		}
		prefix, files = prefix+largest, groups[largest]
	}
}

// covers reports whether a left-out entry stands for a file. It is the file, a directory above it, `dir/*.ext` for
// new files of that extension in a directory, or `dir/**` for all new files below it.
func covers(entry, name string) bool {
	if entry == name {
		return true
	}
	dir, last := path.Split(entry)
	if last == "" || last == "**" {
		return strings.HasPrefix(name, dir)
	}
	nameDir, _ := path.Split(name)
	return nameDir == dir && last == "*"+path.Ext(name)
}

// fitSize leaves out the largest files until the rest can be pushed.
func fitSize(edits []edit, left map[string]work.LeftOutReason) []edit {
	var total int64
	for _, e := range edits {
		total += e.size
	}
	if total <= maxTotalSize {
		return edits
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(b.size, a.size) })
	for ; total > maxTotalSize; edits = edits[1:] {
		total -= edits[0].size
		left[edits[0].path] = work.LeftTooLarge
	}
	return edits
}
