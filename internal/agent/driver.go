package agent

import (
	"context"

	"salvage/internal/agent/acp"
	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// driver is how one run gives its agent the prompt, learns that it has ended, and stops it. All else about a run is
// the same for every agent.
type driver interface {
	// parser reads the agent's stdout. It is nil for plain text.
	parser() preset.Parser
	// start also returns a channel that is closed when the agent has ended by itself.
	start(context.Context, proc.Shell, proc.Command, *stream) (*proc.Process, <-chan struct{}, error)
	// stop ends all of the agent's processes, and returns the command lines of those that it could not.
	stop(p *proc.Process, why ending) (survivors []string)
	// settle gives the run's ending, once its stream is closed. Stopped is why Salvage stopped it, if it did.
	settle(s *stream, exit proc.Exit, stopped ending) ending
}

func (a *Agent) driver(job Job) driver {
	if a.preset == preset.ACP {
		return &serverDriver{session: acp.New(acp.Turn{Dir: job.Shell.Dir, Prompt: job.Prompt, Resume: job.Resume})}
	}
	return cliDriver{preset: a.preset, prompt: job.Prompt, ownLaunch: a.launchesItself()}
}

// cliDriver drives a program that reads its prompt on stdin, works and exits.
type cliDriver struct {
	preset *preset.Preset
	prompt string
	// ownLaunch is true if Salvage wrote the launch line.
	ownLaunch bool
}

func (d cliDriver) parser() preset.Parser {
	if d.preset.NewParser == nil {
		return nil
	}
	return d.preset.NewParser()
}

func (d cliDriver) start(
	ctx context.Context, sh proc.Shell, c proc.Command, _ *stream,
) (*proc.Process, <-chan struct{}, error) {
	c.Stdin = d.prompt
	p, err := sh.Start(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	return p, p.Exited(), nil
}

func (d cliDriver) stop(p *proc.Process, why ending) (survivors []string) {
	if why.mayGoOn() && d.preset.ForgetsIfInterrupted && d.ownLaunch {
		p.KillSession()
	}
	return p.Stop()
}

func (d cliDriver) settle(s *stream, exit proc.Exit, stopped ending) ending {
	return settle(s, exit, stopped)
}

// mayGoOn reports whether the conversation of a run that is stopped for this reason is likely to be resumed.
func (e ending) mayGoOn() bool { return e.Ending == work.Stalled || e.Ending == work.ProviderError }
