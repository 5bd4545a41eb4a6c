package agent

import (
	"slices"
	"strings"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/preset"
	"salvage/internal/machine/proc"
)

type openCall struct {
	preset.Call
	// doubtful marks a call whose end may have been missed.
	doubtful bool
}

func (a *activity) StartTool(c preset.Call) {
	const mostOpen = 64
	a.Working()
	a.endMessage()
	if a.indexOf(c.ID) >= 0 {
		return
	}
	a.called, a.saidLast = true, false
	a.dropDoubtful()
	if c.Began.IsZero() {
		c.Began = time.Now()
	}
	a.open = append(a.open[max(0, len(a.open)-mostOpen+1):], openCall{Call: c})
	a.note("> %s", a.describe(c))
	a.boundary()
}

func (a *activity) ReviseTool(c preset.Call) {
	a.Working()
	if i := a.indexOf(c.ID); i >= 0 {
		if described := a.describe(c); described != a.describe(a.open[i].Call) {
			a.note("> %s", described)
		}
		c.Began = a.open[i].Began
		a.open[i].Call = c
	}
}

func (a *activity) indexOf(id string) int {
	return slices.IndexFunc(a.open, func(c openCall) bool { return c.ID == id })
}

func (a *activity) EndTool(id, result string, failed bool) {
	a.Working()
	mark := "ok"
	if failed {
		mark = "failed"
	}
	a.note("< %s", strings.TrimSuffix(mark+": "+a.brief(result), ": "))
	if i := a.indexOf(id); i >= 0 {
		c := a.open[i]
		a.open, a.lastCall = slices.Delete(a.open, i, i+1), a.describe(c.Call)
		if c.Opaque {
			c.Input = c.ID + c.Began.String()
		}
		a.loops.Add(guard.Call{
			Tool: c.Tool, Input: c.Input, Result: mark + " " + result, Took: proc.Awake(c.Began), Ended: time.Now(),
		})
	}
	if a.loops.Suspect() {
		a.hurry()
	}
	a.boundary()
}

// SetBackground replaces the list of background tasks. When the last one ends, the agent gets its grace time anew.
func (a *activity) SetBackground(tasks []preset.Call) {
	if len(tasks) < len(a.background) && !a.finalAt.IsZero() {
		a.finalAt = time.Now()
	}
	if len(tasks) != len(a.background) {
		a.alive()
	}
	a.background = tasks
}

// lose records an event that could not be read. It may have ended any open call, so those stay open only until the
// model goes on; or it may have started one, which the processes must now show.
func (a *activity) lose() {
	a.alive()
	a.lostEvent = true
	for i := range a.open {
		a.open[i].doubtful = true
	}
}

func (a *activity) dropDoubtful() {
	a.open = slices.DeleteFunc(a.open, func(c openCall) bool { return c.doubtful })
}
