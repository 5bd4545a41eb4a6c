// Package status holds the commands that only look at tasks and runs: `list`, `status` and `show`; and `clean`, which
// deletes what `show` no longer needs.
package status

import (
	"context"
	"slices"

	"salvage/internal/backlog"
	"salvage/internal/backlog/overview"
	"salvage/internal/machine/rundir"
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
		if !run.Folder.Live() {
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

// Ready names the tasks that are ready, in an order that merges.
func Ready(ctx context.Context, b backlog.Backlog) (names []string, _ error) {
	statuses, err := Status(ctx, b, nil)
	for _, t := range statuses.Under(overview.LeadReady) {
		names = append(names, t.Name)
	}
	return names, err
}

// unended lists the tasks of this repository that a run is at work on or was killed in, oldest first.
func unended(b backlog.Backlog, folders []rundir.Stored) []rundir.UnendedTask {
	return rundir.Unended(folders, b.Vault.Source().CommonDir)
}
