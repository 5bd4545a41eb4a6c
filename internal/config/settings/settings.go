// Package settings finds the version of the configuration file that a run may trust, and lays it beneath the run's
// inputs or flags. Package config reads its text.
package settings

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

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
