package agent

import (
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// mentionQuiet tells whoever watches the log that silence has been noticed, and what will come of it. The lines
// thin out as the silence grows, since each costs a scan of the worktree.
func (w *watcher) mentionQuiet() {
	l := w.job.Limits
	first := between(l.Stall/2, time.Second, time.Minute)
	silence := w.facts.Since(guard.Latest(w.facts.Started, w.output, w.facts.WaitsUntil))
	if silence < first {
		w.quietAt = time.Time{}
	}
	if silence < first || w.facts.Now.Before(w.quietAt) || !w.facts.Final.IsZero() {
		return
	}
	w.quietAt = w.facts.Now.Add(min(3*silence, 5*time.Minute))
	w.lookAtFiles()
	w.readStream()

	f := w.facts
	line := "no progress for " + spell.Roughly(f.Quiet())
	if w.files.progress.After(guard.Latest(f.Started, w.output)) {
		line = "no output for " + spell.Roughly(silence) + ", but a file changed " + spell.Roughly(f.Quiet()) + " ago"
	}
	if f.Since(f.Tool) <= w.sampleEvery+w.tick {
		line += map[bool]string{false: "; a tool is running", true: "; a tool may be running"}[w.wire.mute]
		if open := w.openTool(); open != "" {
			line += " (" + open + ")"
		}
		// Say how long it has if the tool runs on.
		f.Tool = f.Now.Add(l.Tool)
	}
	ceiling, _ := guard.Ceiling(l, f)
	switch stall := guard.StallAt(l, f); {
	case l.Streams && (ceiling.IsZero() || stall.Before(ceiling)):
		line += "; " + left(stall, f.Now) + " left before that is a stall"
	case !ceiling.IsZero():
		line += "; " + left(ceiling, f.Now) + " left before the ceiling"
	}
	w.job.Console.Say("%s", line)
}

func left(until, now time.Time) string { return spell.Roughly(until.Sub(now).Round(time.Second)) }

// mentionFormat warns, once, that the preset's stream is not what it should be.
func (w *watcher) mentionFormat() {
	w.stream.activity.Lock()
	unrecognised := w.stream.unrecognised()
	w.stream.activity.Unlock()
	if unrecognised && !w.toldFormat {
		w.toldFormat = true
		w.job.Console.Warn("the output is not recognised as the JSON stream of %s: any output counts as progress, "+
			"and tool calls and usage go unseen; check command and agent_version", w.preset.Name)
	}
}

// openTool describes the newest open call, which under a call that delegates is the one that hangs, or else a
// background task.
func (w *watcher) openTool() string {
	a := w.stream.activity
	a.Lock()
	defer a.Unlock()
	if n := len(a.open); n > 0 {
		return a.describe(a.open[n-1].Call)
	}
	if n := len(a.background); n > 0 {
		return a.describe(a.background[n-1])
	}
	if w.subAgents.Running() {
		return "task: a sub-agent"
	}
	return ""
}

// explain records what the guard saw, before stopping the agent changes it.
func (w *watcher) explain(d guard.Decision) *work.Stall {
	a := w.stream.activity
	stall := &work.Stall{LastProgress: w.facts.LastProgress(), Quiet: max(0, w.facts.Quiet()), OpenTool: w.openTool()}
	for _, line := range w.process.Sample().CommandLines() {
		stall.Processes = append(stall.Processes, a.brief(a.secrets.String(line)))
	}
	a.Lock()
	defer a.Unlock()
	stall.LastRetry = a.retries.notice
	if failure := w.wire.Failure; failure != nil && stall.LastRetry == "" {
		stall.LastRetry = a.brief(failure.Text)
	}
	if d.Ending == work.Looping {
		stall.OpenTool = a.lastCall
	}
	return stall
}
