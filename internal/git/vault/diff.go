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
