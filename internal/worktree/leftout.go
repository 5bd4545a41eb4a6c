package worktree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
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

// reasons says for each path why it is left out.
type reasons map[string]work.LeftOutReason

// filterEdits moves to left the edits that cannot or should not be published, judging by their paths and sizes.
func (b *Baseline) filterEdits(s *survey, left reasons) []edit {
	edits, disk := s.edits, s.disk
	// A directory with tracked files is the repository's own, and `git init` in it changes nothing.
	base, nested := b.state, map[string]bool{}
	for _, dir := range slices.Concat(keys(base.Disk.Nested), keys(disk.Nested)) {
		dissolved := base.Submodules[dir] && !s.submodules[dir]
		nested[dir] = !base.TrackedDirs[dir] && !isWithin(s.linked, dir+"/") && !dissolved
	}
	for dir := range disk.Nested {
		if nested[dir] && !isWithin(s.submodules, dir+"/") && !isWithin(nested, dir) && !base.Disk.Nested[dir] {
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
		submodule, inSubmodule := within(s.submodules, e.path+"/")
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
	return fitSize(base.fitCount(kept, left), left)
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

// fitCount leaves out the bulk of the new files until they are few enough. Tracked and moved files always stay.
func (l *diskState) fitCount(edits []edit, left reasons) []edit {
	isNew := func(e edit) bool { return !l.tracks(e.path) && e.from == "" }
	for {
		var fresh []string
		for _, e := range edits {
			if isNew(e) {
				fresh = append(fresh, e.path)
			}
		}
		if len(fresh) <= maxNewFiles {
			return edits
		}
		pattern := l.bulk(fresh)
		left[pattern] = work.LeftTooMany
		edits = slices.DeleteFunc(edits, func(e edit) bool { return isNew(e) && covers(pattern, e.path) })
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
func fitSize(edits []edit, left reasons) []edit {
	var total int64
	for _, e := range edits {
		total += e.weight()
	}
	if total <= maxTotalSize {
		return edits
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(b.weight(), a.weight()) })
	for ; total > maxTotalSize; edits = edits[1:] {
		total -= edits[0].size
		left[edits[0].path] = work.LeftTooLarge
	}
	return edits
}

// weight is what an edit adds to a push. The remote has most or all of a moved file already.
func (e edit) weight() int64 {
	if e.from != "" {
		return 0
	}
	return e.size
}

// maxExtras bounds the left-out files that go into a bundle. The smallest go first.
const maxExtras = 500 << 20

// Extra is what a bundle can keep of the files that were left out.
type Extra struct {
	// Commit is empty if there is nothing to add.
	Commit   string
	TooLarge []string
	// Whole is set only if Commit has every file that the work added or changed under the left-out paths.
	Whole bool
}

// LeftOutCommit makes a commit on top of a snapshot's that adds the files it left out, as they are on disk, for the
// bundle. Nothing that may be secret is added.
func (b *Baseline) LeftOutCommit(ctx context.Context, commit string, left []work.LeftOut) (Extra, error) {
	if len(left) == 0 {
		return Extra{Whole: true}, nil
	}
	root, leave, err := b.dir.enter()
	if err != nil {
		return Extra{}, err
	}
	defer leave()
	disk := b.cachedScan
	if disk == nil {
		s, err := b.survey(ctx, root, false)
		if err != nil {
			return Extra{}, err
		}
		disk = s.disk
	}
	wanted, all := bundledEdits(b.differences(root, disk), left, disk)
	slices.SortFunc(wanted, func(x, y edit) int {
		return cmp.Or(cmp.Compare(x.size, y.size), cmp.Compare(x.path, y.path))
	})
	var extra Extra
	var files []edit
	room := b.dir.roomForExtras()
	for _, e := range wanted {
		if forbiddenName.MatchString(e.path) || credentialName.MatchString(e.path) ||
			b.dir.Secrets.Contains(e.path) || b.state.isForeign(e.path) {
			continue
		}
		room -= e.size
		if room < 0 {
			extra.TooLarge = append(extra.TooLarge, e.path)
		} else if secret, err := b.dir.holdsSecret(root, e); err == nil && !secret && !b.isPrivate(root, e) {
			files = append(files, e)
		}
	}
	if len(files) > 0 {
		extra.Commit, err = b.dir.importFiles(ctx, root, commit, files)
	}
	extra.Whole = err == nil && all && len(files) == len(wanted)
	return extra, err
}

func (w *workdir) importFiles(ctx context.Context, root *os.Root, parent string, files []edit) (string, error) {
	return w.Vault.Import(ctx, parent, "Add the files that were left out\n", func(add vault.AddFile) error {
		for _, e := range files {
			content, size, err := open(root, e.path, e.mode)
			if err != nil {
				return err
			}
			if err := errors.Join(add(e.path, e.mode, size, content), content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}

// bundledEdits picks the files that a list sends to the bundle. A file's own entry overrides its directory's.
// all is set if those files, deletions and empty repositories account for every entry. One that matches no edit stands
// for something that the scan cannot see, such as an unreadable directory or an ignored file.
func bundledEdits(edits []edit, left []work.LeftOut, disk *scanResult) (files []edit, all bool) {
	listedAs, accounted := reasons{}, map[string]bool{}
	var groups []string
	for _, l := range left {
		listedAs[l.Path] = l.Reason
		if l.Reason.Bundled() && isGroup(l) {
			groups, accounted[l.Path] = append(groups, l.Path), disk.Nested[strings.TrimSuffix(l.Path, "/")]
		}
	}
	for _, e := range edits {
		reason, listed := listedAs[e.path]
		bundled := listed && reason.Bundled()
		accounted[e.path] = bundled || e.mode == vault.Absent
		for _, group := range groups {
			if !listed && covers(group, e.path) {
				bundled, accounted[group] = true, true
			}
		}
		if bundled && e.mode != vault.Absent {
			files = append(files, e)
		}
	}
	return files, !slices.ContainsFunc(left, func(l work.LeftOut) bool { return !accounted[l.Path] })
}

// isGroup reports whether an entry stands for many files.
func isGroup(l work.LeftOut) bool {
	return strings.HasSuffix(l.Path, "/") || l.Reason == work.LeftTooMany
}
