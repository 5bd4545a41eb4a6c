// Package wiring builds what the commands need, once, from the options and the host. It decides nothing about a task,
// and nothing below it calls back. The command line, the action and the bot all begin with an Invocation:
//
//	Invocation   What Salvage is asked to do, and where
//	  Connect    names the forge, and makes no request
//	Connection
//	  Open       finds the repository, reads the history and the configuration file, and builds the rest
//	Session      The parts of every command
package wiring

import (
	"context"

	"salvage/internal/config"
	"salvage/internal/machine/host"
	"salvage/internal/machine/retry"
	"salvage/internal/machine/rundir"
	"salvage/internal/work/fault"
)

// Invocation is what Salvage is asked to do, and where.
type Invocation struct {
	host.Process
	Host host.Host
	// Command is one of the command line's, or a mode of the action.
	Command string
	Options config.Options
	// Pending is set if the options still lack the configuration file.
	Pending *PendingFile
}

// The commands that are wired differently from the rest.
const (
	// Bot answers a comment, so its verdict is that comment's reply.
	Bot = "bot"
	// Rescue goes on without whatever it cannot have, even if the repository is wrecked.
	Rescue = "rescue"
	// Publish takes its work from another job.
	Publish = "publish"
)

// hasWorkToSave reports whether the command's work is there already, and would be lost if the command gave up.
func (in Invocation) hasWorkToSave() bool { return in.Command == Rescue || in.Command == Publish }

// Patient returns the context for a command. All that a publishing job does is delivery, and so waits outages out.
func (in Invocation) Patient(ctx context.Context) context.Context {
	if in.Options.Publishes() {
		return retry.WithPatience(ctx)
	}
	return ctx
}

// StateRoot returns the folder that holds the state of all runs.
func (in Invocation) StateRoot() (string, error) {
	if in.Options.StateDir != "" {
		return in.Locate(in.Options.StateDir), nil
	}
	return in.Host.StateRoot()
}

// OtherRuns lists the state folders of this machine's runs. Called before Open, it leaves out this one's.
func (in Invocation) OtherRuns() ([]rundir.Stored, error) {
	root, err := in.StateRoot()
	if err != nil {
		return nil, err
	}
	folders, err := rundir.List(root)
	if err != nil {
		return nil, fault.Refuse("the state folder %s cannot be read: %w", root, err)
	}
	return folders, nil
}
