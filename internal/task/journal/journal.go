// Package journal is the append-only log of a run's decisions and events, one JSON object a line.
// People read it for the reasons, and the post step replays it to finish what a killed run began.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"salvage/internal/task/policy"
	"salvage/internal/work"
)

// Format is the version of the entries that this release writes.
const Format = 2

// Entry is one line. Exactly one of Begin, Decision, Pass and Event is set.
type Entry struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	Task   string    `json:"task" mask:"-"`

	Begin    *Begin         `json:"begin,omitempty"`
	Decision *policy.Action `json:"decision,omitempty"`
	Pass     *Pass          `json:"pass,omitempty"`
	Event    *policy.Event  `json:"event,omitempty"`
}

// Pass is a decision on the way to one verdict. A replay does not need it.
type Pass struct {
	Kind   work.PassKind `json:"kind"`
	Commit string        `json:"commit"`
	Reason string        `json:"reason"`
	// Skipped is "known" if an earlier pass on the same tree stands in for it, or "no-time".
	Skipped string `json:"skipped,omitempty"`
}

// Begin opens a task.
type Begin struct {
	TaskInput policy.TaskInput `json:"input"`
	Target    work.Target      `json:"target"`
	Slot      int              `json:"slot,omitempty"`
}

// Append adds an entry to a journal, which it creates if need be. It does not sync: the post step runs on the same
// kernel, and a lost machine has none.
func Append(path string, entry Entry) error {
	entry.Format = Format
	line, _ := json.Marshal(entry) // it holds nothing that JSON cannot spell
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// A kill or a full disk may have left part of a line.
	last := []byte{'\n'}
	if size, _ := file.Seek(0, io.SeekEnd); size > 0 {
		_, _ = file.ReadAt(last, size-1)
	}
	if last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// Task is a task as a journal left it.
type Task struct {
	State  policy.State
	Target work.Target
	Slot   int
	// Events are those that made the state.
	Events []policy.Event
}

// Replay rebuilds the state of each task in a journal, in the order in which they began. A line that was cut off, by
// a kill or a full disk, ends its task's replay, since later events would refer to what it held.
func Replay(path string) ([]Task, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var tasks []Task
	newest := map[string]int{} // by name, since the entries of tasks that run at once are mixed
	for line := range bytes.Lines(text) {
		var entry Entry
		// An entry of a newer format may not fit this one's types, but its format is read all the same.
		if json.Unmarshal(upgrade(line), &entry) != nil && entry.Format <= Format {
			continue
		}
		switch i, begun := newest[entry.Task]; {
		case entry.Format > Format:
			const newer = "%s has format %d, and this release reads up to %d: upgrade Salvage"
			return nil, fmt.Errorf(newer, path, entry.Format, Format)
		case entry.Begin != nil:
			newest[entry.Task] = len(tasks)
			state := policy.Begin(entry.Begin.TaskInput, entry.Time)
			tasks = append(tasks, Task{State: state, Target: entry.Begin.Target, Slot: entry.Begin.Slot})
		case entry.Event != nil && begun && tasks[i].State.Events == entry.Event.Number:
			tasks[i].State = policy.Apply(tasks[i].State, *entry.Event)
			tasks[i].Events = append(tasks[i].Events, *entry.Event)
		}
	}
	return tasks, nil
}
