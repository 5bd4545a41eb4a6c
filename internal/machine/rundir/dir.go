// Package rundir is the folder of one run: its lock, its journal, what the post step needs to finish it, and the one
// rule for what may be deleted at its end.
package rundir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/task/journal"
	"salvage/internal/work"
)

// Dir is the folder of a run, locked by this process.
type Dir struct {
	path string
	lock *os.File
	logs int
	// resume is the resume file as last written or read.
	resume ResumeFile
	// unended counts the tasks that began and whose end is not known, and onlyCopy is what those that ended left.
	unended  int
	onlyCopy bool
	// begun counts the tasks that this process began.
	begun int64
	// unwritten holds the entries that the journal has yet to take.
	unwritten    []journal.Entry
	unjournalled bool
	// reserve is the room to keep, and lent says that less is kept now.
	reserve vault.Room
	lent    bool
}

// ResumeFile is there for as long as the run is unfinished, and holds what the post step needs to finish it.
type ResumeFile struct {
	Format    int          `json:"format"`
	Workspace string       `json:"workspace"`
	Source    vault.Source `json:"source"`
	// Tree is the directory that the first slot's agent works in, and Scratch the one to remove at the end.
	Tree    string `json:"tree,omitempty"`
	Scratch string `json:"scratch,omitempty"`
	// MoreSlots counts the slots beside the first.
	MoreSlots int `json:"more_slots,omitempty"`
	// Credentials are the checkout's, which must stay masked.
	Credentials []string `json:"credentials,omitempty"`
	// Token is kept only under act, whose post step gets no input that was left to its default.
	Token string `json:"token,omitempty"`
}

// Create makes the folder of a new run.
func Create(ctx context.Context, root, run string) (*Dir, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(root, "salvage-"+run+"-")
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	err = errors.Join(os.Mkdir(d.Private(), 0o700), os.Mkdir(d.Path("logs"), 0o700), d.takeLock(ctx))
	return d, errors.Join(err, os.WriteFile(d.begunPath(), nil, 0o600))
}

// Path names a file that outlives the run.
func (d *Dir) Path(name ...string) string { return filepath.Join(d.path, filepath.Join(name...)) }

// Private names a file that CleanUp removes.
func (d *Dir) Private(name ...string) string { return d.Path("private", filepath.Join(name...)) }

// LogFile names the next log, so that logs sort in the order in which they were written.
func (d *Dir) LogFile(task work.Task, what string) string {
	d.logs++
	return d.Path("logs", fmt.Sprintf("%03d-%s-%s.log", d.logs, work.Slug(task.Name), what))
}

func (d *Dir) resumePath() string { return d.Private("session.json") }

// SaveResumeFile marks the run as unfinished.
func (d *Dir) SaveResumeFile(r ResumeFile) error {
	r.Format = 1
	d.resume = r
	text, _ := json.Marshal(r) // it holds nothing that JSON cannot spell
	if err := os.WriteFile(d.resumePath()+".part", text, 0o600); err != nil {
		return err
	}
	return os.Rename(d.resumePath()+".part", d.resumePath())
}

// ReadResumeFile fails if the run has ended.
func (d *Dir) ReadResumeFile() (ResumeFile, error) {
	text, err := os.ReadFile(d.resumePath())
	if err == nil {
		err = json.Unmarshal(text, &d.resume)
	}
	return d.resume, err
}

// Worktree is where the agents of one slot work.
type Worktree struct {
	Path string
	// Store is its private directory, where whatever is taken out of it goes.
	Store string
}

// Worktree returns that of a slot, going by the resume file. Those of further slots lie beside the first's.
func (d *Dir) Worktree(slot int) Worktree {
	first := Worktree{d.resume.Tree, d.Private("tree")}
	if slot == 0 {
		return first
	}
	suffix := fmt.Sprint("-", slot)
	return Worktree{filepath.Join(filepath.Dir(first.Path)+suffix, filepath.Base(first.Path)), first.Store + suffix}
}

// Worktrees returns the first slot's, and that of each other slot that has been used.
func (d *Dir) Worktrees() (all []Worktree) {
	for slot := range 1 + d.resume.MoreSlots {
		if tree := d.Worktree(slot); slot == 0 || confined.Exists(tree.Store) {
			all = append(all, tree)
		}
	}
	return all
}

// WorktreePaths lists those for a person.
func (d *Dir) WorktreePaths() string {
	var paths []string
	for _, tree := range d.Worktrees() {
		paths = append(paths, tree.Path)
	}
	return strings.Join(paths, ", ")
}

// Unfinished finds the folders of the runs in a workspace that have not ended, and whose names begin with run. It goes
// by the folders, since act passes the post step no state.
func Unfinished(root, run, workspace string) []*Dir {
	entries, _ := os.ReadDir(root) // without the folder, no run was started
	var found []*Dir
	for _, entry := range entries {
		// Until its journal has been read, such a run may hold anything.
		d := &Dir{path: filepath.Join(root, entry.Name()), unended: 1}
		if !strings.HasPrefix(entry.Name(), strings.TrimSuffix("salvage-"+run, "-")+"-") {
			continue
		}
		if r, err := d.ReadResumeFile(); err == nil && r.Workspace == workspace {
			found = append(found, d)
		}
	}
	return found
}

// TakeOver asks the run's own process to stop, and waits for that as long as ctx allows.
func (d *Dir) TakeOver(ctx context.Context) error {
	// It fails if the run has just ended and removed its state.
	_ = d.withRoom(func() error { return os.WriteFile(d.Private("stop"), nil, 0o600) })
	return d.takeLock(ctx)
}

// UntilTakenOver gives a context that ends when another process asks the run to stop.
func (d *Dir) UntilTakenOver(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_ = poll(ctx, 500*time.Millisecond, func() bool { _, err := os.Stat(d.Private("stop")); return err == nil })
	}()
	return ctx, cancel
}

// takeLock takes a lock that goes with the process, and is seen from other containers, where a process id would mean
// nothing. On a file system that has no locks, there is nobody to wait for.
func (d *Dir) takeLock(ctx context.Context) (err error) {
	d.lock, err = os.Open(d.path)
	if err != nil {
		return err
	}
	return poll(ctx, 50*time.Millisecond, func() bool {
		return !errors.Is(syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	})
}

// Unlock lets another process have the folder.
func (d *Dir) Unlock() { d.lock.Close() }

func poll(ctx context.Context, every time.Duration, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(every):
		}
	}
	return nil
}
