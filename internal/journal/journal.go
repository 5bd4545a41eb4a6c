// Package journal is the append-only log of a run's decisions and events, one JSON object a line.
// People read it for the reasons, and the post step replays it to finish what a killed run began.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"salvage/internal/policy"
)

// Format is the version of the entries that this release writes.
const Format = 1

// Entry is one line. Exactly one of Begin, Decision and Event is set.
type Entry struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	Task   string    `json:"task"`

	Begin    *Begin         `json:"begin,omitempty"`
	Decision *policy.Action `json:"decision,omitempty"`
	Event    *policy.Event  `json:"event,omitempty"`
}

// Begin opens a task.
type Begin struct {
	Brief policy.Brief `json:"brief"`
	// Target is where the task's work goes, in the publisher's own terms.
	Target json.RawMessage `json:"target,omitempty"`
}

// Journal appends entries to a file.
type Journal struct {
	mu   sync.Mutex
	file *os.File
	// torn is set while the file may end in part of a line.
	torn bool
}

// Open opens a journal for appending, and creates it if need be.
func Open(path string) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Journal{file: file, torn: info.Size() > 0}, nil
}

// Append writes an entry. It does not sync: the post step runs on the same kernel, and a lost machine has none.
func (j *Journal) Append(entry Entry) error {
	entry.Format = Format
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	text := string(line) + "\n"
	if j.torn {
		text = "\n" + text
	}
	_, err = j.file.WriteString(text)
	j.torn = err != nil
	return err
}

// Close closes the file.
func (j *Journal) Close() error { return j.file.Close() }

// Task is a task as a journal left it.
type Task struct {
	State  policy.State
	Target json.RawMessage
}

// Replay rebuilds the state of each task in a journal, in the order in which they began. A line that was cut off, by
// a kill or a full disk, ends its task's replay, since later events would refer to what it held.
func Replay(path string) ([]Task, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var tasks []Task
	for line := range bytes.Lines(text) {
		var entry Entry
		// An entry of a newer format may not fit this one's types, but its format is read all the same.
		if json.Unmarshal(line, &entry) != nil && entry.Format <= Format {
			continue
		}
		switch last := len(tasks) - 1; {
		case entry.Format > Format:
			return nil, fmt.Errorf("%s has format %d, and this release reads up to %d: upgrade Salvage", path, entry.Format, Format)
		case entry.Begin != nil:
			tasks = append(tasks, Task{State: policy.Begin(entry.Begin.Brief, entry.Time), Target: entry.Begin.Target})
		case entry.Event != nil && last >= 0 && tasks[last].State.Task.Name == entry.Task && tasks[last].State.Events == entry.Event.Number:
			tasks[last].State = policy.Apply(tasks[last].State, *entry.Event)
		}
	}
	return tasks, nil
}
