package agent

import (
	"slices"
	"strconv"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/price"
	"salvage/internal/machine/proc"
)

// lookAtProcesses finds a tool that the stream does not show: by its use of CPU, or by its process.
func (w *watcher) lookAtProcesses() {
	w.sample = w.process.Sample()
	now := time.Now()
	// A rate over less than the full interval would take an idle agent's brief bursts for work.
	if wall := proc.Awake(w.cpuAt); wall >= w.sampleEvery {
		if guard.Busy(w.sample.CPU-w.cpu, wall) {
			w.facts.Tool = now
		}
		w.cpu, w.cpuAt = w.sample.CPU, now
	}
	a := w.stream.activity
	a.Lock()
	defer a.Unlock()
	announced := w.preset.AnnouncesTools && a.recognised && !a.lostEvent
	if !announced && len(w.sample.Tools) > 0 {
		w.facts.Tool = now
	}
}

// lookAtSubAgents takes each step of a sub-agent that the stream does not show for progress.
func (w *watcher) lookAtSubAgents() {
	a := w.stream.activity
	a.Lock()
	conversation := a.conversation
	a.Unlock()
	if w.subAgents.Read(conversation) {
		a.Lock()
		defer a.Unlock()
		// The log comes late, so it must not take back a final event.
		if a.finalAt.IsZero() {
			a.Working()
		}
	}
}

// fileState is the last scan of the worktree.
type fileState struct {
	scanned, changed time.Time
	content          string
	// progress is when files last counted as progress.
	progress time.Time
}

func (w *watcher) lookAtFiles() {
	before, began := w.files, time.Now()
	changed, content := w.job.Files()
	now := time.Now()
	w.files = fileState{scanned: began, changed: changed, content: content, progress: before.progress}
	rescanned := !before.scanned.IsZero()
	switch {
	case changed.After(now):
		// A date in the future would be progress for ever. It counts once, and after that only content can tell.
		if !rescanned || content != before.content {
			w.files.progress = now
		}
	case rescanned && content != before.content && !changed.After(before.changed):
		// Something changed and left no date, as a deleted file may.
		w.files.progress = now
	default:
		w.files.progress = guard.Latest(before.progress, changed)
	}
}

// judgeLoop looks around when the calls have been repeating, at most once a tick.
func (w *watcher) judgeLoop() {
	a := w.stream.activity
	a.Lock()
	suspect := a.loops.Suspect()
	a.Unlock()
	if !suspect || !w.job.Limits.Streams || time.Since(w.judged) < w.tick {
		return
	}
	w.lookAtFiles()
	w.lookAtProcesses()
	w.judged = time.Now()
	look := guard.Look{Tree: w.files.content, At: w.judged, Pauses: proc.Pauses(), CPU: map[string]time.Duration{}}
	for _, pid := range slices.Concat(w.sample.Tools, w.sample.Detached) {
		name := "process " + strconv.Itoa(pid)
		look.Running = append(look.Running, name)
		if w.sample.CPU > 0 {
			look.CPU[name] = w.sample.CPUOf(pid)
		}
	}
	a.Lock()
	defer a.Unlock()
	for _, c := range a.background {
		look.Running = append(look.Running, "task "+c.ID)
	}
	for _, c := range a.open {
		if !c.Delegates {
			// Some providers number their calls anew in each response, so an id alone does not name one.
			look.Running = append(look.Running, "call "+c.ID+" "+c.Began.String())
		}
	}
	w.facts.Looping = a.loops.Judge(w.job.Limits, look)
}

// usageEvery is the time between readings of the usage log. Without a budget they only keep the last one short.
func (w *watcher) usageEvery() time.Duration {
	if w.job.Limits.MaxTokens > 0 || w.job.Limits.MaxCostUSD > 0 {
		return w.tick
	}
	return time.Minute
}

func (w *watcher) readUsage(last bool) {
	a := w.stream.activity
	a.Lock()
	conversation, called := a.conversation, a.called
	a.Unlock()
	if w.usageLog == nil || conversation == "" {
		return
	}
	w.logged, w.usageAt = w.usageLog.Total(conversation, last), time.Now()
	a.Lock()
	defer a.Unlock()
	switch {
	case w.logged > 0:
		a.Spend(w.logged - a.earlier().logged)
		a.sample = price.Sample{"": w.usageLog.Kinds()}
	case called && w.job.Limits.MaxTokens > 0 && !w.toldUsage && proc.Awake(w.facts.Started) > time.Minute:
		w.toldUsage = true
		w.job.Console.Warn("found no record of usage under %s, so max_tokens cannot stop this run before it ends",
			w.usageLog.Home)
	}
}
