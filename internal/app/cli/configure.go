package cli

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

// configuration is a file that can be read only once the repository is open, since it comes from a commit.
type configuration struct {
	run           settings.Run
	read          func(context.Context, settings.Repository) (settings.Text, error)
	defaultBranch string
}

// configure gives the options with the configuration file beneath them.
func (in invocation) configure(ctx context.Context, repo settings.Repository, dir *rundir.Dir) (config.Options, error) {
	if in.pending == nil {
		return in.options, nil
	}
	repo.DefaultBranch, repo.Dir = in.pending.defaultBranch, in.Locate(".")
	text, unread := in.pending.read(ctx, repo)
	o, err := apply(in.pending.run, text, repo.Vault.Source().Root)
	err = errors.Join(unread, err, text.Save(dir.Private(savedConfiguration)))
	// The work is there already, and would be lost.
	what := map[string]string{"rescue": "The rescue", "publish": "Publishing"}[in.command]
	if err != nil && what != "" && in.pending.run.Way == config.Action {
		in.Console.Warn("%s goes on without what it cannot read of the configuration: %s", what, fault.Explain(err))
		return o, nil
	}
	return o, err
}

// apply also makes the file's task globs start from the repository's root, wherever the user is.
func apply(run settings.Run, text settings.Text, root string) (config.Options, error) {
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

// asConfigured gives the options that the main step of a killed run had.
func (in invocation) asConfigured(dir *rundir.Dir) config.Options {
	text, err := settings.Saved(dir.Private(savedConfiguration))
	if err != nil {
		in.Console.Warn("The main step's configuration cannot be read: %v", err)
	}
	o, _ := in.pending.run.Apply(text) // the main step has told of its mistakes
	return o
}
