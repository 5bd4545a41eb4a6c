package rescue

import (
	"context"
	"maps"
	"slices"
	"time"

	"salvage/internal/machine/host"
	"salvage/internal/text/spell"
)

// leftovers lists what earlier steps left running in the workspace, where the other tool may be among them. A runner
// stops only the first process of a step that it times out or cancels.
func (c Command) leftovers() []string {
	if !c.mayBeCutOff() {
		return nil
	}
	return host.Leftovers(c.Workspace.Source.Root)
}

func (c Command) mayBeCutOff() bool {
	return c.Workspace.OwnsCheckout && c.Options.AgentOutcome != "success"
}

// awaitStillness watches the user's checkout until it is known to be still or moving. If it is moving, it says in a
// sentence how. A tree that cannot be watched counts as still, and the end of ctx ends the watch: saving comes first.
func (c Command) awaitStillness(ctx context.Context, since string) (moving string) {
	tree, err := c.Workspace.Look(ctx, since)
	if err != nil {
		return ""
	}
	watcher, alive := tree.Watch(), c.leftovers()
	activity, err := watcher.Poll(ctx)
	if err != nil {
		activity.Changed = time.Now()
	}
	w := Watch{Began: time.Now(), Changed: activity.Changed, CutOff: c.mayBeCutOff(), Alive: len(alive) > 0}
	w.Second = c.Process.Timing.WatchSecond
	if w.Alive {
		c.Process.Console.Warn("Earlier steps left %s running in the workspace. Salvage does not stop what it did not "+
			"start, and first watches whether files still change.", spell.Few(alive))
	}
	last, written := "", map[string]bool{}
	for w.Motion(time.Now()) == Undecided && ctx.Err() == nil {
		// A checkpoint lacks what is ignored or excluded, such as a server's log.
		if now, err := watcher.Checkpoint(ctx); err == nil && now.Tree != last {
			if last != "" {
				if !w.Wrote {
					c.Process.Console.Say("Files are still changing. Waiting up to %s for that to end.", LongestWatch)
				}
				w.Changed, w.Wrote = time.Now(), true
				changes, _ := c.Vault.Read().Diff(ctx, last, now.Tree) // the names only add to the message
				for path := range changes {
					written[path] = true
				}
			}
			last = now.Tree
		}
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
		alive = c.leftovers()
		w.Alive = len(alive) > 0
	}
	if !w.Wrote || w.Motion(time.Now()) == Still {
		return ""
	}
	moving = "Another process still wrote to " + spell.Few(slices.Sorted(maps.Keys(written))) + " during the rescue."
	if w.Alive {
		moving += " Still running: " + spell.Few(alive) + "."
	}
	c.Process.Console.Warn("%s The work is saved as it is now, and not verified. Have the other tool end before the "+
		"rescue, or name files that are no work in `exclude`.", moving)
	return moving
}
