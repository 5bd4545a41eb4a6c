package agent

import (
	"context"
	"time"

	"salvage/internal/agent/acp"
	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// How long a server has to end its turn, and then to exit, before it gets signals. When Salvage itself is cancelled,
// all of stopping must fit in two seconds.
const (
	serverPatience = 2 * time.Second
	serverHurry    = 250 * time.Millisecond
)

// serverDriver drives an Agent Client Protocol server, whose run is one turn. The process would outlive that.
type serverDriver struct {
	session *acp.Session
	// release frees what start has set up.
	release func()
}

func (d *serverDriver) parser() preset.Parser { return d.session }

func (d *serverDriver) start(
	ctx context.Context, sh proc.Shell, c proc.Command, s *stream,
) (*proc.Process, <-chan struct{}, error) {
	// Nothing but the protocol is progress, so a program that does not speak it is not taken for a plain agent.
	s.activity.recognised = true
	c.Input = d.session.Start(s.activity, s.activity)
	life, signal := context.WithCancel(context.WithoutCancel(ctx))
	p, err := sh.Start(life, c)
	if err != nil {
		signal()
		return nil, nil, err
	}
	unhook := context.AfterFunc(ctx, func() {
		if d.session.Cancel() {
			await(p, d.session.Over(), serverHurry)
		}
		signal()
	})
	d.release = func() {
		unhook()
		signal()
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if !await(p, d.session.Over(), time.Minute) && d.session.Standing().Unanswered == acp.FirstRequest {
			s.activity.Lock()
			s.activity.Warn(notAServer)
			s.activity.Unlock()
		}
		select {
		case <-p.Exited():
		case <-d.session.Over():
		}
		// A turn may end while its tool still writes. The guard then allows what it does after any final event.
		for exited := false; !exited && d.session.Standing().CallOpen; {
			exited = await(p, nil, serverHurry)
		}
	}()
	return p, ended, nil
}

const notAServer = "it has not answered " + acp.FirstRequest + ", so check that command starts an ACP server"

// await reports whether the process exited, or something else was done, in time.
func await(p *proc.Process, done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-p.Exited():
	case <-done:
	case <-time.After(limit):
		return false
	}
	return true
}

func (d *serverDriver) stop(p *proc.Process, why ending) (survivors []string) {
	defer d.release()
	switch {
	case why.mayGoOn() && d.session.Standing().ForgetsIfInterrupted:
		p.KillSession()
	case !why.Stop() || !d.session.Cancel() || await(p, d.session.Over(), serverPatience):
		d.session.HangUp()
		await(p, nil, serverPatience)
	}
	return p.Stop()
}

func (d *serverDriver) settle(s *stream, exit proc.Exit, stopped ending) ending {
	if !stopped.Stop() { // how a server exits says nothing of a turn that it has ended
		stopped = s.activity.final
	}
	end, standing := settle(s, exit, stopped), d.session.Standing()
	if end.Ending == work.Finished && standing.ToolRuns {
		return ended(work.Truncated, "its turn ended while a tool was still running")
	}
	unanswered := standing.Unanswered
	if unanswered == "" || end.Ending != work.Stalled && end.Ending != work.Failed && end.Ending != work.Truncated {
		return end
	}
	if end.Ending == work.Truncated {
		end = ended(work.Failed, exit.String())
	}
	if unanswered == acp.FirstRequest {
		end.Detail += "; " + notAServer
	} else {
		end.Detail += "; it has not answered " + unanswered
	}
	return end
}
