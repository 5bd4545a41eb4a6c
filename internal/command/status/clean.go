package status

import (
	"context"
	"slices"
	"time"

	"salvage/internal/backlog"
	"salvage/internal/backlog/overview"
	"salvage/internal/machine/rundir"
	"salvage/internal/task/journal"
	"salvage/internal/text/render"
)

// Cleaning says which folders are old.
type Cleaning struct {
	// Before is the time up to which every run counts as old. DealtWith holds the paths of later ones that do too.
	Before    time.Time
	DealtWith map[string]bool
	DryRun    bool
}

// Clean deletes the folders of old runs, as far as package rundir allows.
func Clean(ctx context.Context, folders []rundir.Stored, c Cleaning) []render.Cleaned {
	all := []render.Cleaned{}
	for _, folder := range folders {
		cleaned := render.Cleaned{Path: folder.Path, Run: folder.Run, Changed: folder.Changed, Bytes: folder.Size()}
		switch hold := folder.Hold(); {
		case hold != "":
			cleaned.Kept = string(hold)
		case folder.Changed.After(c.Before) && !c.DealtWith[folder.Path]:
			cleaned.Kept = render.KeptRecent
		case !c.DryRun:
			hold, err := folder.Remove(ctx)
			cleaned.Kept = string(hold)
			if err != nil {
				cleaned.Kept, cleaned.Error = render.KeptFailed, err.Error()
			}
		}
		all = append(all, cleaned)
	}
	return all
}

// DealtWith finds the folders of this repository's runs whose tasks are all finished: merged, closed or done.
func DealtWith(ctx context.Context, b backlog.Backlog, folders []rundir.Stored) (map[string]bool, error) {
	all, err := Status(ctx, b, folders)
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	awaits := func(run journal.Task) bool {
		i := slices.IndexFunc(all.Tasks, func(t overview.Task) bool { return t.Name == run.State.Task.Name })
		// Another repository may have a task of the same name.
		return i < 0 || !all.Tasks[i].State.Finished() || run.State.Now.After(all.Tasks[i].Last.Time.Add(time.Minute)) ||
			b.Vault.Read().Resolve(ctx, run.State.Base+"^{commit}") == ""
	}
	for _, folder := range folders {
		tasks, _ := folder.Tasks() // one that cannot be read goes by its age
		found[folder.Path] = len(tasks) > 0 && !slices.ContainsFunc(tasks, awaits)
	}
	return found, nil
}
