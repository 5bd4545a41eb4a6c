package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"salvage/internal/vault"
	"salvage/internal/work"
)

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
	disk := b.unchangedScan()
	if disk == nil {
		disk, err = b.dir.scan(ctx, root, b.state, nil, false)
	}
	if err != nil {
		return Extra{}, err
	}
	wanted, all := bundledEdits(b.edits(root, disk), left, disk)
	slices.SortStableFunc(wanted, func(x, y edit) int { return cmp.Compare(x.size, y.size) })
	var extra Extra
	var files []edit
	room := int64(maxExtras)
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
	reasons, accounted := map[string]work.LeftOutReason{}, map[string]bool{}
	var groups []string
	for _, l := range left {
		reasons[l.Path] = l.Reason
		if l.Reason.Bundled() && isGroup(l) {
			groups, accounted[l.Path] = append(groups, l.Path), disk.Nested[strings.TrimSuffix(l.Path, "/")]
		}
	}
	for _, e := range edits {
		reason, listed := reasons[e.path]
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
