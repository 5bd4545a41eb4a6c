package rundir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"salvage/internal/task/journal"
	"salvage/internal/task/policy"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Stored is the folder of a run of another process, which may still be at work.
type Stored struct {
	Path, Run string
	// Changed is when the run last wrote to it.
	Changed time.Time
}

var (
	folderName = regexp.MustCompile(`^salvage-(.+)-\d+$`)
	ownNames   = []string{"private", "logs", "result.json", journalName}
)

// List finds the folders of runs, oldest first. A state folder may be shared, so one that only has such a name is none.
func List(root string) ([]Stored, error) {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Stored
	for _, entry := range entries {
		name := folderName.FindStringSubmatch(entry.Name())
		if name == nil || !entry.IsDir() {
			continue
		}
		s := Stored{Path: filepath.Join(root, entry.Name()), Run: name[1]}
		for _, own := range ownNames {
			if info, err := os.Lstat(filepath.Join(s.Path, own)); err == nil && info.ModTime().After(s.Changed) {
				s.Changed = info.ModTime()
			}
		}
		if !s.Changed.IsZero() {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b Stored) int { return a.Changed.Compare(b.Changed) })
	return all, err
}

func (s Stored) dir() *Dir { return &Dir{path: s.Path} }

// Live reports whether a process has the folder.
func (s Stored) Live() bool {
	folder, err := os.Open(s.Path)
	if err != nil {
		return false
	}
	defer folder.Close()
	return errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// UnendedTask is a task that a run is at work on, or was killed in.
type UnendedTask struct {
	journal.Task
	Folder Stored
}

// Unended lists such tasks of one repository, oldest first.
func Unended(folders []Stored, commonDir string) (unended []UnendedTask) {
	for _, folder := range folders {
		if resume, err := folder.dir().ReadResumeFile(); err != nil || resume.Source.CommonDir != commonDir {
			continue
		}
		tasks, _ := folder.Tasks() // where the journal cannot be read, the records have to do
		for _, task := range tasks {
			if task.State.Phase < policy.Announced {
				unended = append(unended, UnendedTask{task, folder})
			}
		}
	}
	return unended
}

// Tasks replays the run's journal. A run that began no task has none.
func (s Stored) Tasks() ([]journal.Task, error) { return s.dir().Replay() }

// Logs lists a task's logs, in the order in which they were written.
func (s Stored) Logs(task string) (files []string) {
	own := regexp.MustCompile(`^\d+-` + regexp.QuoteMeta(work.Slug(task)) + `-([a-z]+|gate-\d+)\.log$`)
	entries, _ := os.ReadDir(s.dir().Path("logs")) // a run that started nothing has none
	for _, entry := range entries {
		if own.MatchString(entry.Name()) {
			files = append(files, s.dir().Path("logs", entry.Name()))
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { // the thousandth has a longer number
		return strings.IndexByte(filepath.Base(a), '-') - strings.IndexByte(filepath.Base(b), '-')
	})
	return files
}

// Size is the bytes of its files. Those that cannot be read do not count.
func (s Stored) Size() (bytes int64) {
	_ = filepath.WalkDir(s.Path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// CheckIdle refuses a repository's task while one of some runs is at work on it.
func CheckIdle(folders []Stored, repository, task string) error {
	for _, other := range Unended(folders, repository) {
		if other.State.Task.Name == task && other.Folder.Live() {
			return fault.Refuse("the run %s is still at work on %s; wait for it, or stop it with Ctrl-C",
				other.Folder.Run, task)
		}
	}
	return nil
}
