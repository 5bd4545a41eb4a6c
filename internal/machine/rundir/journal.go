package rundir

import (
	"errors"
	"os"

	"salvage/internal/task/journal"
)

const journalName = "journal.jsonl"

// Append adds an entry to the run's journal. One that cannot be written is tried again before the next, since a replay
// ends at a gap.
func (d *Dir) Append(entry journal.Entry) error {
	defer d.noteBegun()
	for d.unwritten = append(d.unwritten, entry); len(d.unwritten) > 0; d.unwritten = d.unwritten[1:] {
		if err := d.withRoom(func() error { return journal.Append(d.Path(journalName), d.unwritten[0]) }); err != nil {
			return err
		}
	}
	return nil
}

// Replay gives the tasks of a run that was taken over. Each counts as begun, and so does what the journal lacks.
func (d *Dir) Replay() ([]journal.Task, error) {
	tasks, err := journal.Replay(d.Path(journalName))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	d.unended, d.unjournalled = len(tasks), false
	if info, err := os.Stat(d.begunPath()); err == nil && info.Size() > int64(len(tasks)) {
		d.unended, d.unjournalled = int(info.Size()), true
	}
	return tasks, nil
}

// Unjournalled reports whether more had happened than Replay found.
func (d *Dir) Unjournalled() bool { return d.unjournalled }

// noteBegun sets the size of a file to the number of tasks that began, and one more while the journal is behind.
// Setting a size takes no room on a full disk.
func (d *Dir) noteBegun() {
	if d.begun > 0 {
		_ = os.Truncate(d.begunPath(), d.begun+int64(min(len(d.unwritten), 1))) // if this fails too, nothing can tell
	}
}

func (d *Dir) begunPath() string { return d.Private("begun") }
