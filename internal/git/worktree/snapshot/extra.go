package snapshot

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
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

func (b *Builder) importFiles(ctx context.Context, root *os.Root, parent string, files []Edit) (string, error) {
	return b.Vault.Import(ctx, parent, "Add the files that were left out\n", func(add vault.AddFile) error {
		for _, e := range files {
			content, size, err := confined.Open(root, e.source(), e.Mode)
			if err != nil {
				return err
			}
			err = add(e.Path, e.Mode, size, b.Secrets.InFiles().Replacing(content))
			if err := errors.Join(err, content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}

// bundledEdits picks the files that a list sends to the bundle. A file's own entry overrides its directory's.
// all is set if those files, deletions and empty repositories account for every entry. One that matches no edit stands
// for something that the scan cannot see, such as an unreadable directory or an ignored file.
func bundledEdits(edits []Edit, left []work.LeftOut, disk *scan.Result) (files []Edit, all bool) {
	listedAs, accounted := Reasons{}, map[string]bool{}
	var groups []string
	for _, l := range left {
		listedAs[l.Path] = l.Reason
		if l.Reason.Bundled() && IsGroup(l) {
			groups, accounted[l.Path] = append(groups, l.Path), disk.Nested[strings.TrimSuffix(l.Path, "/")]
		}
	}
	for _, e := range edits {
		reason, listed := listedAs[e.Path]
		bundled := listed && reason.Bundled()
		accounted[e.Path] = bundled || e.Mode == vault.Absent
		for _, group := range groups {
			if !listed && Covers(group, e.Path) {
				bundled, accounted[group] = true, true
			}
		}
		if bundled && e.Mode != vault.Absent {
			files = append(files, e)
		}
	}
	return files, !slices.ContainsFunc(left, func(l work.LeftOut) bool { return !accounted[l.Path] })
}

// Extra makes a commit on top of another that adds the left-out files of a survey. Secrets are replaced there too.
func (b *Builder) Extra(
	ctx context.Context, root *os.Root, commit string, s *Survey, left []work.LeftOut,
) (_ Extra, err error) {
	b.replaceInNames(ctx, s.Edits)
	left = slices.DeleteFunc(slices.Clone(left), func(l work.LeftOut) bool { return l.Replaced })
	wanted, all := bundledEdits(s.Edits, left, s.Disk)
	slices.SortFunc(wanted, func(x, y Edit) int {
		return cmp.Or(cmp.Compare(x.Size, y.Size), cmp.Compare(x.Path, y.Path))
	})
	var extra Extra
	var files []Edit
	// The disk must hold them in the vault and in the bundle, with as much to spare for the work's own push.
	room := min(maxExtras, b.Vault.Room().Bytes/3)
	for _, e := range wanted {
		if ForbiddenName.MatchString(e.Path) || b.Base.isForeign(e.Path) {
			continue
		}
		room -= e.Size
		if room < 0 {
			extra.TooLarge = append(extra.TooLarge, e.Path)
		} else if reason := b.screen(ctx, root, e.source(), e); reason == "" || reason == valueReplaced {
			files = append(files, e)
		}
	}
	if len(files) > 0 {
		extra.Commit, err = b.importFiles(ctx, root, commit, files)
	}
	extra.Whole = err == nil && all && len(files) == len(wanted)
	return extra, err
}
