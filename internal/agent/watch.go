package agent

import (
	"context"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
	"salvage/internal/work"
)

// watcher gathers the facts about a running agent and puts them to the guard. It looks at processes and files, which
// is costly, only as often as the limits call for.
type watcher struct {
	preset  *preset.Preset
	job     Job
	process *proc.Process
	stream  *stream
	// ended is closed when the agent has ended by itself.
	ended <-chan struct{}
	// tick is the time between decisions, and sampleEvery that between looks at the processes.
	tick, sampleEvery time.Duration

	facts guard.Facts
	// output is when the stream last showed progress, and final its account of the ending, if any.
	output        time.Time
	final, badKey ending
	retries       retries
	wire          wire

	sample  proc.Sample
	cpu     time.Duration
	cpuAt   time.Time
	files   fileState
	judged  time.Time
	quietAt time.Time

	subAgents  *preset.SubAgents
	usageLog   *preset.UsageLog
	usageAt    time.Time
	logged     int64
	toldFormat bool
	toldUsage  bool
}

func newWatcher(p *preset.Preset, job Job, process *proc.Process, s *stream) *watcher {
	return &watcher{
		preset: p, job: job, process: process, stream: s, cpuAt: time.Now(), usageLog: p.UsageLog(job.Shell),
		facts:       factsAtStart(job),
		tick:        between(job.Limits.Stall/20, 20*time.Millisecond, time.Second),
		sampleEvery: between(job.Limits.Stall/4, 250*time.Millisecond, 30*time.Second),
	}
}

func factsAtStart(job Job) guard.Facts {
	now := time.Now()
	return guard.Facts{
		Now: now, Started: now, StepBegan: job.StepBegan, StopBy: job.StopBy, Spent: job.Spent, Pauses: proc.Pauses(),
	}
}

func between(d, least, most time.Duration) time.Duration { return min(max(d, least), most) }

// watch returns when the agent has ended, or with the reason to stop it.
func (w *watcher) watch(ctx context.Context) (ending, *work.Stall) {
	ticker := time.NewTicker(w.tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
		case <-w.ended:
		case <-ticker.C:
		case <-w.stream.activity.urgent:
		}
		var d ending
		if !w.over(ctx) {
			d = w.decide()
		}
		// Deciding can take a while, in which the agent may have ended by itself.
		switch {
		case ctx.Err() != nil:
			return cancelled, nil
		case w.over(ctx):
			return ending{}, nil
		case !d.Stop():
			continue
		}
		w.job.Console.Say("stopping the agent: %s", d.Detail)
		switch d.Ending {
		case work.Finished:
			return w.final, nil
		case work.ProviderError:
			return d, nil
		}
		return d, w.explain(d.Decision)
	}
}

func (w *watcher) over(ctx context.Context) bool {
	select {
	case <-w.ended:
		return true
	default:
		return ctx.Err() != nil
	}
}

func (w *watcher) decide() ending {
	if proc.Awake(w.cpuAt) >= w.sampleEvery {
		w.lookAtProcesses()
		w.lookAtSubAgents()
	}
	if time.Since(w.usageAt) >= w.usageEvery() {
		w.readUsage(false)
	}
	w.judgeLoop()
	w.readStream()
	w.mentionWire(false)
	if w.badKey.Stop() && !w.final.Stop() {
		return w.badKey
	}
	if tooLong := w.judgeWait(); tooLong.Stop() {
		return tooLong
	}
	d := guard.Decide(w.job.Limits, w.facts)
	switch d.Ending {
	case "":
		w.mentionQuiet()
		if proc.Awake(w.facts.Started) >= min(w.job.Limits.Stall, time.Minute) {
			w.mentionFormat()
		}
	case work.Stalled, work.Finished:
		// Both rest on silence, which files and processes may yet explain. The facts keep the time from before the
		// scan, so that a slow one does not count against the agent.
		now := w.facts.Now
		w.lookAtFiles()
		w.lookAtProcesses()
		w.lookAtSubAgents()
		w.readStream()
		w.facts.Now = now
		if tooLong := w.judgeWait(); tooLong.Stop() {
			return tooLong
		}
		d = guard.Decide(w.job.Limits, w.facts)
	}
	if d.Ending == work.Stalled {
		return w.excuseStall(d)
	}
	return ending{Decision: d}
}

// readStream brings the facts up to date with the stream, and with the wire.
func (w *watcher) readStream() {
	a, f := w.stream.activity, &w.facts
	a.Lock()
	defer a.Unlock()
	f.Now = time.Now()
	f.Pauses, f.Spent = proc.Pauses(), w.job.Spent.Plus(w.usage(a.usage))
	w.job.Console.Spent(f.Spent.CostUSD)
	w.output, w.final, w.badKey, w.retries = w.stream.lastProgress(), a.final, a.badKey, a.retries
	f.Progress = guard.Latest(w.output, w.files.progress)
	if len(a.open)+len(a.background) > 0 || w.subAgents.Running() {
		f.Tool = f.Now
	}
	f.Final = a.finalAt
	if len(a.background) > 0 {
		f.Final = time.Time{}
	}
	w.readWire()
}

// wrapUp ends the proxy and takes the last readings, once the stream is closed.
func (w *watcher) wrapUp(stopped ending) {
	w.readUsage(true)
	w.mentionFormat()
	if w.job.proxy != nil {
		w.job.proxy.Close()
		w.readStream()
		w.mentionWire(stopped.Ending != work.Cancelled)
	}
}
