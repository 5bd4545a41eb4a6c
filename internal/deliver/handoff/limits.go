package handoff

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/text/glob"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// change is a path that a commit has otherwise than all of its parents.
type change struct {
	path          string
	before, after vault.Entry
	size          int64
}

func changesOf(ctx context.Context, objects vault.Reader, tree string, parents []string) ([]change, error) {
	before, after, err := objects.Sides(ctx, parents[0], tree)
	for _, parent := range parents[1:] {
		differing, failure := objects.Diff(ctx, parent, tree)
		maps.DeleteFunc(after, func(path string, _ vault.Entry) bool { _, differs := differing[path]; return !differs })
		err = cmp.Or(err, failure)
	}
	var changes []change
	var blobs []string
	for _, path := range slices.Sorted(maps.Keys(after)) {
		changes = append(changes, change{path: path, before: before[path], after: after[path]})
		if isBlob(after[path]) {
			blobs = append(blobs, after[path].OID)
		}
	}
	sizes, failure := objects.Sizes(ctx, blobs)
	for i := range changes {
		if isBlob(changes[i].after) && len(sizes) > 0 {
			changes[i].size, sizes = sizes[0], sizes[1:]
		}
	}
	return changes, cmp.Or(err, failure)
}

func isBlob(e vault.Entry) bool { return e.Mode != vault.Absent && e.Mode != vault.Gitlink }

// overLimits lists the changes that a snapshot made under these globs would have left out. A file may have moved, with
// an edit too, so each that is deleted makes room for a new one.
func overLimits(changes []change, exclude []string) (left []work.LeftOut) {
	var kept, added []change
	gone, room := map[string]bool{}, snapshot.MaxNewFiles
	for _, c := range changes {
		if c.after.Mode == vault.Absent {
			gone[c.before.OID], room = true, room+1
		}
	}
	for _, c := range changes {
		switch {
		case glob.Match(exclude, c.path) || c.after.Mode == vault.Gitlink && glob.Match(exclude, c.path+"/"):
			left = append(left, work.LeftOut{Path: c.path, Reason: work.LeftExcluded})
		case c.size > scan.MaxFileSize:
			left = append(left, work.LeftOut{Path: c.path, Reason: work.LeftTooLarge})
		case c.before.Mode == vault.Absent:
			added = append(added, c)
		default:
			kept = append(kept, c)
		}
	}
	for _, c := range added {
		if len(added) > room && !gone[c.after.OID] {
			left = append(left, work.LeftOut{Path: c.path, Reason: work.LeftTooMany})
		} else {
			kept = append(kept, c)
		}
	}
	var edits []snapshot.Edit
	for _, c := range kept {
		if moved := gone[c.after.OID]; !moved {
			edits = append(edits, snapshot.Edit{Path: c.path, Size: c.size})
		}
	}
	tooLarge := snapshot.Reasons{}
	snapshot.FitSize(edits, tooLarge)
	for _, path := range slices.Sorted(maps.Keys(tooLarge)) {
		left = append(left, work.LeftOut{Path: path, Reason: tooLarge[path]})
	}
	return left
}

// OtherGates says why a verdict for which RanGatesOf does not hold is none.
const OtherGates = "the gates that ran are not those that this job was given for the task"

// RanGatesOf reports whether evidence that would get a draft is of a task's gates. A job with no gates cannot tell.
func RanGatesOf(task work.Task, e work.Evidence) bool {
	if !e.Verdict.Drafts() || len(task.Gates) == 0 {
		return true
	}
	return slices.EqualFunc(task.Gates, e.Gates, func(command string, ran work.GateRun) bool {
		// Only the other job knows the secrets that it has masked.
		known, _, masked := strings.Cut(ran.Command, redact.Mask)
		return command == ran.Command || masked && strings.HasPrefix(command, known)
	})
}
