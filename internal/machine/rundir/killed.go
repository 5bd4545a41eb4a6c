package rundir

import (
	"context"
	"path/filepath"
)

// Killed finds the other runs in a workspace, with folders beside this one, that have not ended and whose process is
// gone. Each is locked, for the caller to unlock.
func (d *Dir) Killed(ctx context.Context, workspace string) []*Dir {
	now, cancel := context.WithCancel(ctx)
	cancel()
	var killed []*Dir
	for _, other := range Unfinished(filepath.Dir(d.path), "", workspace) {
		switch {
		case other.path == d.path:
		case other.takeLock(now) == nil:
			killed = append(killed, other)
		default:
			other.Unlock()
		}
	}
	return killed
}
