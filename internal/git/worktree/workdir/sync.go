package workdir

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
)

// Sync brings the disk to a Target, going by a scan of it if one is given. Each path in the way goes to evict,
// which must remove it. Ignored paths stay. It returns a scan if that is still true, and the paths that it made.
func (w *Dir) Sync(
	ctx context.Context, root *os.Root, to Target, disk *scan.Result, evict func(name string) error,
) (_ *scan.Result, written []string, err error) {
	dirs := to.dirs()
	for pass := 1; ; pass++ {
		if disk == nil {
			disk, err = w.Scan(ctx, root, to, true)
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
			err = errors.Join(err, confined.MakeDirs(root, dir, w.Own))
		}
		if err := errors.Join(err, w.write(ctx, root, to, missing)); err != nil {
			return nil, written, err
		}
		// Other ignore rules may bring files to light that must go too.
		if pass == 3 || !slices.ContainsFunc(surplus, scan.IsIgnoreFile) && !slices.ContainsFunc(missing, scan.IsIgnoreFile) {
			return nil, written, nil
		}
		disk = nil
	}
}

// FinishSync hashes a disk that sync has brought to a Target, and puts its repository at the target's commit.
func (w *Dir) FinishSync(ctx context.Context, root *os.Root, to Target, disk *scan.Result) (*scan.Result, error) {
	var err error
	if disk == nil {
		disk, err = w.Scan(ctx, root, to, false)
	}
	if err != nil {
		return nil, err
	}
	w.Scanner.HashAll(root, disk)
	return disk, w.resetGitDir(root, to, w.index(to, disk, true))
}

// compare lists the files that must go from the disk, and those that must be written.
// Files just written are right, even if a checkout's conversion makes them differ from their blobs.
func (w *Dir) compare(root *os.Root, disk *scan.Result, to Target, written []string) (wrong, missing []string) {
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
		} else if !f.Is(entry) && !right[name] {
			unsure = append(unsure, name)
		}
	}
	w.Scanner.Hash(root, disk, unsure)
	for _, name := range unsure {
		if entry, _ := to.wants(name); !disk.Files[name].Is(entry) {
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
func surplusOf(disk *scan.Result, to Target, dirs map[string]bool, wrong []string) (surplus []string) {
	gone := map[string]bool{}
	for dir := range disk.Dirs {
		if !dirs[dir] {
			gone[dir] = true
		}
	}
	for name := range disk.Ignored {
		// An ignored file keeps its directories, unless they are a repository's or stand where a file must.
		repository, nested := pathset.Outermost(disk.Nested, name)
		displaced := false
		for dir := range pathset.Parents(name) {
			_, wanted := to.wants(dir)
			displaced = displaced || wanted
		}
		if _, wanted := to.wants(name); wanted || dirs[name] {
			wrong = append(wrong, name)
		} else if !displaced && (!nested || dirs[repository]) {
			for dir := range pathset.Parents(name) {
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
	for _, name := range append(pathset.Of(gone), wrong...) {
		if !pathset.Holds(gone, name) {
			surplus = append(surplus, name)
		}
	}
	return surplus
}

// write brings files back: the base's as they were on disk, and the commit's as a checkout would write them.
func (w *Dir) write(ctx context.Context, root *os.Root, to Target, names []string) error {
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
		return confined.Create(root, fromBlobs[i], to.base.Disk.Files[fromBlobs[i]].Stamp.Mode, content, w.Own)
	})
	if err != nil {
		return err
	}
	return w.export(ctx, root, to, fromCommit)
}

// export writes files of a target's commit as a checkout would.
func (w *Dir) export(ctx context.Context, root *os.Root, to Target, names []string) error {
	if len(names) == 0 {
		return nil
	}
	s, err := w.Vault.Index(to.entry, names)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Export(ctx, names); err != nil {
		return err
	}
	smudged, err := w.smudgeExported(ctx, s, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		entry := to.entry(name)
		if info, err := s.Root.Lstat(name); err == nil && info.Mode().IsRegular() && entry.Mode == vault.Symlink {
			entry.Mode = vault.Regular // core.symlinks is off
		}
		if err := confined.Copy(s.Root, name, root, name, entry.Mode, w.Own); err != nil {
			return err
		}
	}
	for name := range smudged {
		err = errors.Join(err, backdate(root, name))
	}
	return err
}

func (w *Dir) restoreOriginal(root *os.Root, name string, entry vault.Entry) error {
	// A link and a file that holds its target have one sum, so the copy may be either.
	saved := filepath.Join(w.originals(), entry.OID)
	if link, err := os.Readlink(saved); err == nil {
		return confined.Create(root, name, entry.Mode, strings.NewReader(link), w.Own)
	}
	content, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer content.Close()
	return confined.Create(root, name, entry.Mode, content, w.Own)
}
