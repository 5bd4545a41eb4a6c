package handoff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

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

// A job may create 500 artifacts, and those that it has deleted may count. Backups come as often as they are asked for
// until freeUploads are used. Then they are spread over the time that is left, and leave the rest to tasks that end.
const (
	freeUploads   = 200
	backupUploads = 400
	longestJob    = 6 * time.Hour
)

// rerunWindow is how long GitHub lets a job be run again, after which no parcel of its run can be delivered.
const rerunWindow = 30 * 24 * time.Hour

// Courier keeps the newest version of each parcel among the run's artifacts.
type Courier struct {
	Store artifact.Config
	// Deadline is the step's, or zero.
	Deadline time.Time

	sent    map[string]sent
	uploads int
	last    time.Time
}

type sent struct {
	artifact.Artifact
	serial int
}

// Available reports whether the run has artifacts.
func (c *Courier) Available() bool { return c.Store.ResultsURL != "" && c.Store.Token != "" }

func (c *Courier) has(m Manifest) bool { return c.sent[m.name()].serial == m.Serial }

// send deletes a version only once the next is there.
func (c *Courier) send(ctx context.Context, dir string, m Manifest) error {
	var paths []string
	for _, name := range m.files() {
		paths = append(paths, filepath.Join(dir, name))
	}
	c.uploads, c.last = c.uploads+1, time.Now()
	store := c.Store
	if store.Retention == 0 || store.Retention > rerunWindow {
		store.Expiry = rerunWindow
	}
	stored, err := artifact.Upload(ctx, store, fmt.Sprintf("%s%s.%d", artifactPrefix, m.name(), m.Serial), paths...)
	if err != nil {
		return err
	}
	if old, replaced := c.sent[m.name()]; replaced {
		_ = artifact.Delete(ctx, c.Store, old.Artifact) // readers take the newest
	} else if c.sent == nil {
		c.sent = map[string]sent{}
	}
	c.sent[m.name()] = sent{stored, m.Serial}
	return nil
}

// MayBackUp reports whether an upload can be spared for a backup.
func (c *Courier) MayBackUp(now time.Time) bool {
	left := longestJob
	if !c.Deadline.IsZero() {
		left = c.Deadline.Sub(c.last)
	}
	return c.uploads < freeUploads ||
		c.uploads < backupUploads && now.Sub(c.last) >= left/time.Duration(backupUploads-c.uploads)
}

// Folder is the one that the option `handoff` names: Path, which no link may lead out of, below Root.
type Folder struct {
	Root, Path string
	// InWorktree says that the agent works in Root. The folder would be taken for work, so it is filled only at the end.
	InWorktree bool
}

// take copies a parcel from a directory. At each moment the folder has a whole version of it, or none.
func (f Folder) take(from string, m Manifest) error {
	to, err := openDir(f.Root, filepath.Join(f.Path, m.name()))
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range m.files() {
		if _, lacks := to.Lstat(name); lacks == nil && name != manifestName { // a bundle is named by its content
			continue
		}
		if err := f.takeFile(filepath.Join(from, name), filepath.Join(m.name(), name)); err != nil {
			return err
		}
	}
	removeOthers(to, m)
	return nil
}

// takeFile copies a file to a name in the folder.
func (f Folder) takeFile(from, name string) error {
	to, err := openDir(f.Root, filepath.Join(f.Path, filepath.Dir(name)))
	if err != nil {
		return err
	}
	defer to.Close()
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	return errors.Join(replace(to, filepath.Base(name), content), content.Close())
}

// filesName is the directory for a step's bundles of the files that were left out of its work.
func filesName(writer string) string { return "left-out-" + writer }

// openDir makes a directory below another, if need be.
func openDir(root, path string) (*os.Root, error) {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, err
	}
	outer, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	if err := outer.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	return outer.OpenRoot(path)
}

func replace(dir *os.Root, name string, content io.Reader) error {
	part, err := dir.Create(name + ".part")
	if err != nil {
		return err
	}
	_, err = io.Copy(part, content)
	if err := errors.Join(err, part.Close()); err != nil {
		return err
	}
	return dir.Rename(name+".part", name)
}

// removeOthers removes what is left of a parcel's earlier versions. Readers pass over whatever stays.
func removeOthers(dir *os.Root, m Manifest) {
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if !slices.Contains(m.files(), entry.Name()) {
			_ = dir.Remove(entry.Name())
		}
	}
}
