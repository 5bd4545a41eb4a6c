package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"salvage/internal/work"
)

// WritePatch writes the difference between two commits as `git diff` does.
func (r Reader) WritePatch(ctx context.Context, from, to string, w io.Writer) error {
	args := []string{"diff-tree", "-r", "--patch", "--find-renames", from, to}
	config := [][2]string{{"core.quotePath", "false"}}
	_, err := r.call(ctx, call{args: args, stdout: w, config: config})
	return err
}

// AddedLines returns the lines that one commit or tree adds to another, in some paths or else in all.
func (r Reader) AddedLines(ctx context.Context, from, to string, paths ...string) (string, error) {
	args := []string{"--literal-pathspecs", "diff-tree", "-r", "-U0", "--output-indicator-new=>", from, to, "--"}
	out, err := r.run(ctx, append(args, paths...)...)
	var added strings.Builder
	for line := range strings.Lines(out) {
		if line[0] == '>' {
			added.WriteString(line[1:])
		}
	}
	return added.String(), err
}

// Diff returns the entries that turn one commit or tree into another.
func (r Reader) Diff(ctx context.Context, from, to string) (map[string]Entry, error) {
	_, after, err := r.Sides(ctx, from, to)
	return after, err
}

// Sides returns the paths in which two commits or trees differ, as each of them has those.
func (r Reader) Sides(ctx context.Context, from, to string) (before, after map[string]Entry, err error) {
	out := ""
	if from != to {
		out, err = r.run(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", from, to)
	}
	before, after = parseRaw(out)
	return before, after, err
}

// parseRaw reads a diff in git's raw format. It leaves out the paths that are in conflict.
func parseRaw(out string) (before, after map[string]Entry) {
	before, after = map[string]Entry{}, map[string]Entry{}
	for pair := range slices.Chunk(nulFields(out), 2) {
		if meta := strings.Fields(strings.TrimPrefix(pair[0], ":")); len(pair) == 2 && meta[4] != "U" {
			before[pair[1]], after[pair[1]] = parseEntry(meta[0], meta[2]), parseEntry(meta[1], meta[3])
		}
	}
	return before, after
}

// Changes gives the diffstat between two commits or trees.
func (r Reader) Changes(ctx context.Context, from, to string) ([]work.Change, error) {
	if known := r.vault.newest.Load(); known != nil && known.base == from && known.commit == to {
		return slices.Clone(known.changes), nil
	}
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--raw", "--numstat", "--no-renames", from, to)
	if err != nil {
		return nil, err
	}
	// Two fields for each file come first, then one with its counts.
	fields := nulFields(out)
	count := len(fields) / 3
	var changes []work.Change
	for i := range count {
		change := work.Change{Path: fields[2*i+1], Kind: work.FileEdited}
		switch meta := fields[2*i]; meta[len(meta)-1] {
		case 'A':
			change.Kind = work.FileAdded
		case 'D':
			change.Kind = work.FileDeleted
		}
		_, err := fmt.Sscanf(fields[2*count+i], "%d\t%d", &change.Added, &change.Deleted)
		change.Binary = err != nil
		changes = append(changes, change)
	}
	return changes, nil
}

// OldNames gives the old name of each file that git takes to be renamed between two commits, by its new name.
func (r Reader) OldNames(ctx context.Context, from, to string) (map[string]string, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R", from, to)
	names := map[string]string{}
	for fields := nulFields(out); len(fields) >= 3; fields = fields[3:] {
		names[fields[2]] = fields[1]
	}
	return names, err
}

// Staged gives the entries that turn a commit into what an index holds. A path in conflict has none. The files are
// `index` and, if that is split, its shared parts.
func (r Reader) Staged(ctx context.Context, commit string, files map[string][]byte) (map[string]Entry, error) {
	dir, err := r.vault.Scratch()
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	err = dir.WriteFile("HEAD", []byte(commit+"\n"), 0o600)
	for name, content := range files {
		err = errors.Join(err, dir.WriteFile(name, content, 0o600))
	}
	if err != nil {
		return nil, err
	}
	args := []string{"diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", commit}
	out, err := r.call(ctx, call{args: args, env: []string{"GIT_DIR=" + dir.Name(), "GIT_COMMON_DIR=" + r.vault.dir}})
	_, staged := parseRaw(out)
	return staged, err
}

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

// PatchStart returns the first bytes of what WritePatch writes, and whether there was more.
func (r Reader) PatchStart(ctx context.Context, from, to string, most int) (text string, cut bool, err error) {
	start := &head{room: most}
	err = r.WritePatch(ctx, from, to, start)
	return start.text.String(), start.room < 0, err
}

// head keeps the start of what is written to it.
type head struct {
	text strings.Builder
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.text.Write(p[:max(0, min(len(p), h.room))])
	h.room -= len(p)
	return len(p), nil
}
