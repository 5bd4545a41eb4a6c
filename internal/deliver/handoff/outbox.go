package handoff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"salvage/internal/github/artifact"
)

// Outbox is where a step puts its parcels. It keeps each in a directory of its own, which the post step can go on
// from, and gives every version to the user's folder and to the run's artifacts.
type Outbox struct {
	Origin Origin
	// Dir is the step's own directory.
	Dir     string
	Folder  Folder
	Courier *Courier
	// Step is written when the outbox is closed.
	Step Step
}

// Try writes the step's own parcel for the first time. It fails only if no later one would get through either.
func (o *Outbox) Try(ctx context.Context) error {
	err := o.put(ctx, Manifest{Origin: o.Origin, Step: &Step{Unfinished: true}})
	if o.Courier.Available() && !artifact.Refused(err) {
		return nil
	}
	return err
}

// Task gives the parcel of a task as it was last put, or a new one.
func (o *Outbox) Task(slug string) Task {
	m := o.stored(Manifest{Origin: o.Origin, Task: &Task{Slug: slug}}.name())
	return *cmp.Or(m.Task, &Task{Slug: slug})
}

func (o *Outbox) stored(name string) (m Manifest) {
	text, _ := os.ReadFile(filepath.Join(o.Dir, name, manifestName))
	_ = json.Unmarshal(text, &m) // with no such file, there is no such parcel
	return m
}

// Put replaces a task's parcel. A bundle is named only if it is new, and is moved from where it is. Without an error,
// the parcel is as safe as this machine can make it.
func (o *Outbox) Put(ctx context.Context, t Task, bundle string) error {
	m := Manifest{Origin: o.Origin, Task: &t}
	err := os.MkdirAll(filepath.Join(o.Dir, m.name()), 0o755)
	if err == nil && bundle != "" {
		t.Bundle, err = takeBundle(bundle, filepath.Join(o.Dir, m.name()))
	}
	if err != nil {
		return err
	}
	return o.put(ctx, m)
}

func takeBundle(path, dir string) (Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return Bundle{}, err
	}
	defer file.Close()
	b, err := identify(file)
	return b, cmp.Or(err, os.Rename(path, filepath.Join(dir, b.fileName())))
}

func (o *Outbox) put(ctx context.Context, m Manifest) error {
	m.Format, m.Serial = Format, o.stored(m.name()).Serial+1
	text, _ := json.MarshalIndent(m, "", " ") // it holds nothing that JSON cannot spell
	// Only this job can still do something about a parcel that the next would refuse.
	if _, err := Parse(text); err != nil {
		return err
	}
	own, err := openDir(o.Dir, m.name())
	if err != nil {
		return err
	}
	defer own.Close()
	if err := replace(own, manifestName, bytes.NewReader(text)); err != nil {
		return err
	}
	removeOthers(own, m)
	dir := filepath.Join(o.Dir, m.name())
	if !o.Folder.InWorktree {
		err = o.Folder.take(dir, m)
	}
	if o.Courier.Available() {
		return o.Courier.send(ctx, dir, m)
	}
	return err
}

// KeepFile puts a copy of a task's bundle into the folder, for a run that has no artifacts.
func (o *Outbox) KeepFile(path string) error {
	name := filepath.Join(filesName(o.Origin.Writer), filepath.Base(path))
	if err := (Folder{Root: o.Dir}).takeFile(path, name); err != nil || o.Folder.InWorktree {
		return err
	}
	return o.Folder.takeFile(path, name)
}

// files lists a parcel's, with the manifest last.
func (m Manifest) files() []string {
	if m.Task == nil || m.Task.Bundle.Size == 0 {
		return []string{manifestName}
	}
	return []string{m.Task.Bundle.fileName(), manifestName}
}

// Close writes the step's own parcel, and tries once more whatever could not be sent. It removes the step's directory
// if all is elsewhere.
func (o *Outbox) Close(ctx context.Context) error {
	var parcels []Manifest
	entries, _ := os.ReadDir(o.Dir) // a step that ran no task has none
	for _, entry := range entries {
		if m := o.stored(entry.Name()); m.Task != nil {
			parcels, o.Step.Tasks = append(parcels, m), append(o.Step.Tasks, m.Task.Slug)
		}
	}
	var failures []error
	for _, m := range parcels {
		if o.Courier.Available() && !o.Courier.has(m) {
			failures = append(failures, o.put(ctx, m))
		}
	}
	step := Manifest{Origin: o.Origin, Step: &o.Step}
	failures = append(failures, o.put(ctx, step))
	for _, m := range append(parcels, step) {
		failures = append(failures, o.Folder.take(filepath.Join(o.Dir, m.name()), o.stored(m.name())))
	}
	files, _ := fs.Glob(os.DirFS(o.Dir), filesName(o.Origin.Writer)+"/*.bundle") // the pattern is valid
	for _, name := range files {
		failures = append(failures, o.Folder.takeFile(filepath.Join(o.Dir, name), name))
	}
	if err := cmp.Or(failures...); err != nil {
		return fmt.Errorf("complete the handoff: %w", err)
	}
	return os.RemoveAll(o.Dir)
}
