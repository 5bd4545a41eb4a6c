package verify

import (
	"context"
	"fmt"
	"regexp"

	"salvage/internal/task/checklist"
	"salvage/internal/work"
)

// boxesLeft counts the boxes of the task's file if the agent ticked some and left others: by its own word, it is not
// done. In a plan that is worked part by part, the ticks are Salvage's.
func boxesLeft(_ context.Context, v *verified) (string, error) {
	file := v.taskFile()
	if file.before.IsPlan() && v.Task.Policy.Split != work.Off {
		return "", nil
	}
	asked := len(file.before.Unticked())
	ticked := countTicks(file.after) - countTicks(file.before)
	// A box that was deleted is not done either.
	left := max(asked-ticked, len(file.after.Unticked()))
	if onlyTicks := len(v.changes.all) == 1 && file.onlyShowsProgress(); onlyTicks && ticked > 0 && left == 0 {
		return "the agent changed nothing but the boxes in " + v.Task.File, nil
	}
	if ticked <= 0 || left == 0 {
		return "", nil
	}
	return fmt.Sprintf("the agent ticked %d of %d boxes in %s", ticked, ticked+left, v.Task.File), nil
}

func countTicks(list checklist.List) int { return len(list.Boxes) - len(list.Unticked()) }

// taskFile is the task's own file in the base and in the work. Both are empty if the work leaves it alone.
type taskFile struct{ before, after checklist.List }

func (t *trial) readTaskFile(ctx context.Context) taskFile {
	for _, change := range t.changes.all {
		if change.Path == t.Task.File {
			in := func(commit string) string { return string(t.Vault.Read().File(ctx, commit, change.Path)) }
			return taskFile{checklist.Read(in(t.Base)), checklist.Read(in(t.Commit))}
		}
	}
	return taskFile{}
}

var statusLine = regexp.MustCompile(`(?im)^status *:.*\n?`)

// onlyShowsProgress reports whether the two versions differ in nothing but ticks and the status.
func (f taskFile) onlyShowsProgress() bool {
	lasting := func(l checklist.List) string { return statusLine.ReplaceAllString(l.WithoutProgress(), "") }
	return lasting(f.before) == lasting(f.after)
}
