package laptop

import (
	"context"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/backlog/overview"
	"salvage/internal/machine/rundir"
	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
)

// Statuses is where every task stands.
type Statuses struct{ overview.Overview }

// Status runs no gate and changes nothing. Folders are those of this machine's runs.
func Status(ctx context.Context, b backlog.Backlog, folders []rundir.Stored) (Statuses, error) {
	swept, err := b.Swept(ctx)
	if err != nil {
		return Statuses{}, err
	}
	o, err := b.Overview(ctx, swept, backlog.News{})
	// Until a run ends, its record says cancelled, and before its first backup there is none.
	for _, run := range unended(b, folders) {
		if !run.folder.Live() {
			continue
		}
		i := slices.IndexFunc(o.Tasks, func(t overview.Task) bool { return t.Name == run.State.Task.Name })
		if i < 0 {
			i, o.Tasks = len(o.Tasks), append(o.Tasks, overview.Task{Task: run.State.Task})
		}
		o.Tasks[i].State = overview.Running
	}
	return Statuses{o}, err
}

// storedRun is one task in the journal of a run.
type storedRun struct {
	journal.Task
	folder rundir.Stored
}

// unended lists the tasks of this repository that a run is at work on or was killed in, oldest first.
func unended(b backlog.Backlog, folders []rundir.Stored) (runs []storedRun) {
	for _, folder := range folders {
		if !folder.UnfinishedIn(b.Tasks.Vault.Source().CommonDir) {
			continue
		}
		tasks, _ := folder.Tasks() // where the journal cannot be read, the records have to do
		for _, task := range tasks {
			if task.State.Phase < policy.Announced {
				runs = append(runs, storedRun{task, folder})
			}
		}
	}
	return runs
}
