package worktree

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/vault"
)

// sync brings the disk to a target, going by a scan of it if one is given. Each path in the way goes to evict,
// which must remove it. Ignored paths stay. It returns a scan if that is still true, and the paths that it made.
func (w *workdir) sync(
	ctx context.Context, root *os.Root, to target, disk *scanResult, evict func(name string) error,
) (_ *scanResult, written []string, err error) {
	dirs := to.dirs()
	for pass := 1; ; pass++ {
		if disk == nil {
			disk, err = w.scan(ctx, root, to, true)
		}
		if err != nil {
			return nil, written, err
		}
		wrong, missing := w.compare(root, disk, to, written)
		surplus, absent := surplusOf(disk, to, dirs, wrong), []string(nil)
		for dir := range dirs {
			if !disk.Dirs[dir] {
				absent = append(absent, dir)
			}
		}
		if len(surplus)+len(missing)+len(absent) == 0 {
			return disk, written, nil
		}
		for _, name := range surplus {
			if err := evict(name); err != nil {
				return nil, written, err
			}
		}
		slices.Sort(absent)
		written = slices.Concat(written, absent, missing)
		for _, dir := range absent {
			err = errors.Join(err, makeDirs(root, dir, w.own))
		}
		if err := errors.Join(err, w.write(ctx, root, to, missing)); err != nil {
			return nil, written, err
		}
		// Other ignore rules may bring files to light that must go too.
		if pass == 3 || !slices.ContainsFunc(surplus, isIgnoreFile) && !slices.ContainsFunc(missing, isIgnoreFile) {
			return nil, written, nil
		}
		disk = nil
	}
}

// finishSync hashes a disk that sync has brought to a target, and puts its repository at the target's commit.
func (w *workdir) finishSync(ctx context.Context, root *os.Root, to target, disk *scanResult) (*scanResult, error) {
	var err error
	if disk == nil {
		disk, err = w.scan(ctx, root, to, false)
	}
	if err != nil {
		return nil, err
	}
	w.hashAll(root, disk)
	return disk, w.resetGitDir(root, to, w.index(to, disk, true))
}

// compare lists the files that must go from the disk, and those that must be written.
// Files just written are right, even if a checkout's conversion makes them differ from their blobs.
func (w *workdir) compare(root *os.Root, disk *scanResult, to target, written []string) (wrong, missing []string) {
	right := map[string]bool{}
	for _, name := range written {
		right[name] = true
	}
	var unsure []string
	unchanged := 0
	for name, f := range disk.Files {
		entry, wanted := to.wants(name)
		if _, changed := to.changed[name]; wanted && !changed {
			unchanged++
		}
		if !wanted {
			wrong = append(wrong, name)
		} else if !f.is(entry) && !right[name] {
			unsure = append(unsure, name)
		}
	}
	w.hash(root, disk, unsure)
	for _, name := range unsure {
		if entry, _ := to.wants(name); !disk.Files[name].is(entry) {
			wrong, missing = append(wrong, name), append(missing, name)
		}
	}
	lacks := func(name string) bool {
		_, present := disk.Files[name]
		_, wanted := to.wants(name)
		return wanted && !present
	}
	for name := range to.changed {
		if _, inBase := to.base.Disk.Files[name]; inBase {
			unchanged++
		}
		if lacks(name) {
			missing = append(missing, name)
		}
	}
	if unchanged == len(to.base.Disk.Files) {
		return wrong, missing
	}
	for name := range to.base.Disk.Files {
		if _, changed := to.changed[name]; !changed && lacks(name) {
			missing = append(missing, name)
		}
	}
	return wrong, missing
}

// surplusOf lists what must go from the disk, whole directories where it can: the wrong files, the directories that
// the target has no use for, and the repositories and pipes that the base lacks.
func surplusOf(disk *scanResult, to target, dirs map[string]bool, wrong []string) (surplus []string) {
	gone := map[string]bool{}
	for dir := range disk.Dirs {
		if !dirs[dir] {
			gone[dir] = true
		}
	}
	for name := range disk.Ignored {
		// An ignored file keeps its directories, unless they are a repository's or stand where a file must.
		repository, nested := within(disk.Nested, name)
		displaced := false
		for dir := range parents(name) {
			_, wanted := to.wants(dir)
			displaced = displaced || wanted
		}
		if _, wanted := to.wants(name); wanted || dirs[name] {
			wrong = append(wrong, name)
		} else if !displaced && (!nested || dirs[repository]) {
			for dir := range parents(name) {
				delete(gone, dir)
			}
		}
	}
	for dir := range disk.Nested {
		if !to.base.Disk.Nested[dir] {
			wrong = append(wrong, path.Join(dir, ".git"))
		}
	}
	for name := range disk.Pipes {
		if !to.base.Disk.Pipes[name] {
			wrong = append(wrong, name)
		}
	}
	for _, name := range append(keys(gone), wrong...) {
		if !isWithin(gone, name) {
			surplus = append(surplus, name)
		}
	}
	return surplus
}

// write brings files back: the base's as they were on disk, and the commit's as a checkout would write them.
func (w *workdir) write(ctx context.Context, root *os.Root, to target, names []string) error {
	var fromCommit, fromBlobs, oids []string
	for _, name := range names {
		entry, _ := to.wants(name)
		_, changed := to.changed[name]
		tracked, isTracked := to.base.Tracked[name]
		switch _, err := os.Lstat(filepath.Join(w.originals(), entry.OID)); {
		case !changed && entry.OID == tracked.OID:
			fromBlobs, oids = append(fromBlobs, name), append(oids, entry.OID)
		case !changed && err == nil:
			if err := w.restoreOriginal(root, name, entry); err != nil {
				return err
			}
		case changed || isTracked:
			fromCommit = append(fromCommit, name)
		}
	}
	err := w.Vault.Read().Blobs(ctx, oids, func(i int, _ int64, content io.Reader) error {
		return create(root, fromBlobs[i], to.base.Disk.Files[fromBlobs[i]].Stamp.Mode, content, w.own)
	})
	if err != nil {
		return err
	}
	return w.export(ctx, root, to, fromCommit)
}

// export writes files of a target's commit as a checkout would.
func (w *workdir) export(ctx context.Context, root *os.Root, to target, names []string) error {
	if len(names) == 0 {
		return nil
	}
	s, err := w.newStaging(to, names)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.index.Export(ctx, names); err != nil {
		return err
	}
	smudged, err := w.smudgeExported(ctx, s, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		entry := to.entry(name)
		if info, err := s.root.Lstat(name); err == nil && info.Mode().IsRegular() && entry.Mode == vault.Symlink {
			entry.Mode = vault.Regular // core.symlinks is off
		}
		if err := copyFile(s.root, name, root, name, entry.Mode, w.own); err != nil {
			return err
		}
	}
	for name := range smudged {
		err = errors.Join(err, backdate(root, name))
	}
	return err
}

func (w *workdir) restoreOriginal(root *os.Root, name string, entry vault.Entry) error {
	// A link and a file that holds its target have one sum, so the copy may be either.
	saved := filepath.Join(w.originals(), entry.OID)
	if link, err := os.Readlink(saved); err == nil {
		return create(root, name, entry.Mode, strings.NewReader(link), w.own)
	}
	content, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer content.Close()
	return create(root, name, entry.Mode, content, w.own)
}

// target is a state to bring the disk to: a base state, with the paths that a commit on a branch changes.
type target struct {
	base           *diskState
	commit, branch string
	changed        map[string]vault.Entry
}

func (w *workdir) target(ctx context.Context, l *diskState, commit, branch string) (target, error) {
	changed, err := w.Vault.Read().Diff(ctx, l.Commit, commit)
	for name := range l.dirty {
		if _, done := changed[name]; !done {
			changed[name] = l.Tracked[name]
		}
	}
	to := target{l, commit, branch, changed}
	to.displace()
	return to, err
}

// displace drops the base's untracked files that cannot be on disk beside the commit's: one where the commit has
// a directory, and those in a directory where it has a file.
func (to target) displace() {
	files, dirs := map[string]bool{}, map[string]bool{}
	for name, entry := range to.changed {
		if entry.Mode == vault.Absent {
			continue
		}
		if addParents(dirs, name); entry.Mode != vault.Gitlink && to.base.Disk.Dirs[name] {
			files[name] = true
		}
	}
	for dir := range dirs {
		if _, inTheWay := to.base.Disk.Files[dir]; inTheWay {
			to.changed[dir] = vault.Entry{}
		}
	}
	if len(files) == 0 {
		return
	}
	for name := range to.base.Disk.Files {
		if isWithin(files, name) {
			to.changed[name] = vault.Entry{}
		}
	}
}

// entry gives what the commit has at a path.
func (to target) entry(name string) vault.Entry {
	if entry, changed := to.changed[name]; changed {
		return entry
	}
	return to.base.Tracked[name]
}

// wants gives the file that should be on disk at a path.
func (to target) wants(name string) (vault.Entry, bool) {
	if entry, changed := to.changed[name]; changed {
		return entry, entry.Mode != vault.Absent && entry.Mode != vault.Gitlink
	}
	f, present := to.base.Disk.Files[name]
	return vault.Entry{Mode: f.Stamp.Mode, OID: f.Sum}, present
}

// reachesInto reports whether the commit changes one of the paths, or something below one.
func (to target) reachesInto(paths map[string]bool) bool {
	return slices.ContainsFunc(keys(to.changed), func(name string) bool { return isWithin(paths, name+"/") })
}

// dirs gives the directories that should be on disk. No commit has an empty one, so a gate must not see one that the
// agent made or emptied. Those that the base has for their own sake stay, such as a submodule's or one from setup.
func (to target) dirs() map[string]bool {
	dirs, emptied, replaced := maps.Clone(to.base.Disk.Dirs), map[string]bool{}, map[string]bool{}
	for name, entry := range to.changed {
		if entry.Mode == vault.Absent {
			addParents(emptied, name+"/")
		} else if entry.Mode != vault.Gitlink && dirs[name] {
			replaced[name] = true
		}
	}
	maps.DeleteFunc(dirs, func(dir string, _ bool) bool {
		_, gone := within(replaced, dir+"/")
		return gone || emptied[dir]
	})
	keep := map[string]bool{}
	for dir := range dirs {
		addParents(keep, dir)
	}
	if len(emptied) > 0 {
		for name := range to.base.Disk.Files {
			if _, changed := to.changed[name]; !changed {
				addParents(keep, name)
			}
		}
	}
	for name, entry := range to.changed {
		if entry.Mode == vault.Gitlink {
			addParents(keep, name+"/")
		} else if entry.Mode != vault.Absent {
			addParents(keep, name)
		}
	}
	maps.Copy(dirs, keep)
	return dirs
}
