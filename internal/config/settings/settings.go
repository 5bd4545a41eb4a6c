// Package settings finds the version of the configuration file that a run may trust, and lays it beneath the run's
// inputs or flags. Package config reads its text.
package settings

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/config"
	"salvage/internal/text/logs"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// Text is one version of the configuration file. The zero Text stands for no file.
type Text struct {
	// Path is the file's name for people.
	Path    string `json:"path"`
	Content []byte `json:"content"`
}

// Error is a configuration file that cannot be found, read or understood.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// Run is what a run was started with.
type Run struct {
	// Command is a command of the command line, or a mode of the action.
	Command string
	Given   config.Values
	Way     config.Way
	// Options are those of Given alone, with the credentials.
	Options config.Options
	Event   work.Event
	Console *logs.Console
}

// Apply gives the run's options with a file beneath them. Even with an error, they have the file's lines that are
// right.
func (r Run) Apply(t Text) (config.Options, error) {
	file, mistakes := config.ReadFile(t.Path, t.Content)
	o, err := config.Layer(r.Given, r.Way, r.thatApply(file))
	o.GitHubToken, o.AppPrivateKey = r.Options.GitHubToken, r.Options.AppPrivateKey
	if err := errors.Join(mistakes, err); err != nil {
		return o, Error{fault.Refusal(err)}
	}
	return o, nil
}

// thatApply leaves out what one file holds for other kinds of run.
func (r Run) thatApply(f config.File) config.File {
	// An event's issue is the task, and so is the work that a rescue finds.
	if r.Command == "rescue" || r.Command != "report" && r.Event.Issue.Number != 0 {
		f = f.WithoutTasks()
	}
	if r.Way == config.Action {
		return f
	}
	if r.Options.Repo == "" && (f.Sets("tasks") || f.Sets("prompt")) {
		if f.Sets("issue_label") && !r.Given.NameTask() && slices.Contains([]string{"run", "list", "check"}, r.Command) {
			r.Console.Say("Leaving out the issues of issue_label in %s, which need --repo OWNER/NAME.", f.Path)
		}
		f = f.Without("issue", "issue_label")
	}
	if f.Sets("packages") && len(r.Options.Packages) == 0 && os.Geteuid() != 0 {
		if r.Command != "list" {
			r.Console.Say("Not installing the packages of %s, which takes root.", f.Path)
		}
		f = f.Without("packages")
	}
	return f
}

// Save keeps the text in a file, for the post step: by then, the worktree has the agent's version.
func (t Text) Save(file string) error {
	if t.Path == "" {
		return nil
	}
	encoded, _ := json.Marshal(t) // it holds nothing that JSON cannot spell
	return os.WriteFile(file, encoded, 0o600)
}

// Saved reads what Save kept, which is nothing if the run had no configuration file.
func Saved(file string) (t Text, err error) {
	encoded, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(encoded, &t)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return t, err
}

// otherSpelling is what the file may be called by mistake.
var otherSpelling = strings.TrimSuffix(config.DefaultFile, ".yml") + ".yaml"

// Root is the top of the worktree that a real directory lies in, or "".
func Root(dir string) string {
	for ; !exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

// FromDisk reads the file as it is now, for a user in a real directory.
func (r Run) FromDisk(dir string) (Text, error) {
	root, named := Root(dir), r.Options.Config
	if r.off() || named == "" && root == "" {
		return Text{}, nil
	}
	t, file := Text{Path: config.DefaultFile}, filepath.Join(root, config.DefaultFile)
	if named != "" {
		t.Path, file = named, absolute(dir, named)
	}
	f, err := os.Open(file)
	if err == nil {
		defer f.Close()
		t.Content, err = io.ReadAll(io.LimitReader(f, config.MaxFileSize+1))
	}
	switch {
	case err == nil:
		return t, nil
	case named != "" && errors.Is(err, fs.ErrNotExist):
		return Text{}, refuse("%s: there is no file %q in %s; check the spelling", r.Options.Spell("config"), named, dir)
	case named == "" && !exists(file):
		r.warnOfSpelling(root)
		return Text{}, nil
	}
	return Text{}, refuse("the configuration cannot be read: %w; mend that, or set %s to %s",
		err, r.Options.Spell("config"), config.NoFile)
}

func (r Run) off() bool { return strings.EqualFold(r.Options.Config, config.NoFile) }

func (r Run) warnOfSpelling(root string) {
	if exists(filepath.Join(root, otherSpelling)) {
		r.Console.Warn("%s is not read; rename it to %s, or name it with %s.",
			otherSpelling, config.DefaultFile, r.Options.Spell("config"))
	}
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// exists is also true of a link that leads nowhere, and of a file that may be there but cannot be seen.
func exists(file string) bool {
	_, err := os.Lstat(file)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func refuse(format string, args ...any) error { return Error{fault.Refuse(format, args...)} }
