package handoff

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"salvage/internal/github/artifact"
)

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
