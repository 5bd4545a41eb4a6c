package wiring

import (
	"context"
	"errors"
	"path/filepath"

	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/machine/rundir"
	"salvage/internal/work/fault"
)

// savedConfiguration is the file in a run's private folder that holds the configuration which the run read.
const savedConfiguration = "configuration.json"

// PendingFile is a configuration file that can be read only once the repository is open, since it comes from a commit.
type PendingFile struct {
	Run  settings.Run
	Read func(context.Context, settings.Repository) (settings.Text, error)
	// DefaultBranch is empty if the event does not say.
	DefaultBranch string
}

// configure returns the options with the configuration file beneath them.
func (in Invocation) configure(ctx context.Context, repo settings.Repository, dir *rundir.Dir) (config.Options, error) {
	if in.Pending == nil {
		return in.Options, nil
	}
	repo.DefaultBranch, repo.Dir = in.Pending.DefaultBranch, in.Locate(".")
	text, unread := in.Pending.Read(ctx, repo)
	o, err := ApplyFile(in.Pending.Run, text, repo.Vault.Source().Root)
	err = errors.Join(unread, err, text.Save(dir.Private(savedConfiguration)))
	// On the command line, a person can mend the file and try again.
	if err != nil && in.hasWorkToSave() && in.Pending.Run.Way == config.Action {
		what := map[string]string{Rescue: "The rescue", Publish: "Publishing"}[in.Command]
		in.Console.Warn("%s goes on without what it cannot read of the configuration: %s", what, fault.Explain(err))
		return o, nil
	}
	return o, err
}

// ApplyFile returns a run's options with a configuration file beneath them. The file's task globs start from the
// repository's root, wherever the user is.
func ApplyFile(run settings.Run, text settings.Text, root string) (config.Options, error) {
	o, err := run.Apply(text)
	if o.PlaceOf("tasks") == "" {
		return o, err
	}
	for i, pattern := range o.Tasks {
		if !filepath.IsAbs(pattern) {
			o.Tasks[i] = filepath.Join(root, pattern)
		}
	}
	// Kept work outlives its task file.
	if run.Command == "report" {
		o.Tasks = config.Matching(root, o.Tasks)
	}
	return o, err
}

// optionsOfKilled returns the options that the main step of a killed run had.
func (in Invocation) optionsOfKilled(dir *rundir.Dir) config.Options {
	text, err := settings.Saved(dir.Private(savedConfiguration))
	if err != nil {
		in.Console.Warn("The main step's configuration cannot be read: %v", err)
	}
	o, _ := in.Pending.Run.Apply(text) // the main step has told of its mistakes
	return o
}
