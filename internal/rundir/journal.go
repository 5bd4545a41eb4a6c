package rundir

import (
	"errors"
	"os"

	"salvage/internal/journal"
)

const journalName = "journal.jsonl"

// Append adds an entry to the run's journal.
func (d *Dir) Append(entry journal.Entry) error { return journal.Append(d.Path(journalName), entry) }

// Replay gives the tasks of a run that was taken over. Each counts as begun.
func (d *Dir) Replay() ([]journal.Task, error) {
	tasks, err := journal.Replay(d.Path(journalName))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	d.unended = len(tasks)
	return tasks, nil
}
