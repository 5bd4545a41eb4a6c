package vault

import (
	"context"
	"errors"
	"strings"

	"salvage/internal/work"
)

// Merged is the result of a three-way merge. Its tree has conflict markers, or just one side's version, in the files
// that conflict.
type Merged struct {
	Tree string
	work.Conflicts
}

// mergeDate is the date of the commits that only serve to ask git for a merge. Their ids end up in conflict markers, so
// with a fixed date the same merge gives the same tree every time.
const mergeDate = "1000000000 +0000"

// Merge joins what two commits or trees have each changed since a third. It needs no history between them, which a
// shallow checkout lacks. Between conflict markers, ours comes first.
func (v *Vault) Merge(ctx context.Context, base, ours, theirs string) (Merged, error) {
	base, err := v.CommitAt(ctx, mergeDate, base, "base")
	if err != nil {
		return Merged{}, err
	}
	ours, oursErr := v.CommitAt(ctx, mergeDate, ours, "ours", base)
	theirs, theirsErr := v.CommitAt(ctx, mergeDate, theirs, "theirs", base)
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return Merged{}, err
	}
	out, err := v.runLazy(ctx, call{args: []string{"merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs}})
	rows := nulFields(out)
	switch {
	case err == nil:
		return Merged{Tree: rows[0]}, nil
	case !exitedWith(err, 1) || len(rows) < 2:
		return Merged{}, err
	}

	merged := Merged{Tree: rows[0]}
	notOurs, err := v.Read().Diff(ctx, ours, merged.Tree)
	for _, c := range parseConflicts(rows[1:]) {
		merged.Conflicting = append(merged.Conflicting, c.path)
		if !c.hasMarkers(notOurs[c.path]) {
			merged.Unmarked = append(merged.Unmarked, c.path)
		}
	}
	return merged, err
}

// conflict is a path with its three versions, as git's index would hold them. A version that does not exist is Absent.
type conflict struct {
	path               string
	base, ours, theirs Entry
}

// parseConflicts reads the rows "MODE OID STAGE\tPATH", which git sorts by path.
func parseConflicts(rows []string) (conflicts []*conflict) {
	for _, row := range rows {
		meta, path, _ := strings.Cut(row, "\t")
		if len(conflicts) == 0 || conflicts[len(conflicts)-1].path != path {
			conflicts = append(conflicts, &conflict{path: path})
		}
		c, fields := conflicts[len(conflicts)-1], strings.Fields(meta)
		stages := map[string]*Entry{"1": &c.base, "2": &c.ours, "3": &c.theirs}
		*stages[fields[2]] = parseEntry(fields[0], fields[1])
	}
	return conflicts
}

// hasMarkers reports whether all of the conflict shows between markers. Result is the merged file, or the zero Entry if
// git kept ours, as it does for a binary file.
func (c conflict) hasMarkers(result Entry) bool {
	isFile := func(e Entry) bool { return e.Mode == Regular || e.Mode == Executable }
	modesConflict := c.base.Mode == Absent && c.ours.Mode != c.theirs.Mode
	contentsJoined := isFile(result) && result.OID != c.ours.OID
	return isFile(c.ours) && isFile(c.theirs) && contentsJoined && !modesConflict
}
