package agent

import (
	"slices"
	"strings"
	"time"

	"salvage/internal/guard"
)

type toolCall struct {
	id, tool, input string
	// delegates marks a call that runs another agent, whose own calls do not poll it.
	delegates bool
	// doubtful marks a call whose end may have been missed.
	doubtful bool
	began    time.Time
}

func (a *activity) startTool(c toolCall) {
	const mostOpen = 64
	a.working()
	a.endMessage()
	if a.isOpen(c.id) {
		return
	}
	a.dropDoubtful()
	if c.began.IsZero() {
		c.began = time.Now()
	}
	a.open = append(a.open[max(0, len(a.open)-mostOpen+1):], c)
	a.note("> %s", a.describe(c))
	a.boundary()
}

func (a *activity) isOpen(id string) bool {
	return slices.ContainsFunc(a.open, func(c toolCall) bool { return c.id == id })
}

func (a *activity) endTool(id, result string, failed bool) {
	a.working()
	mark := "ok"
	if failed {
		mark = "failed"
	}
	a.note("< %s", strings.TrimSuffix(mark+": "+a.brief(result), ": "))
	if i := slices.IndexFunc(a.open, func(c toolCall) bool { return c.id == id }); i >= 0 {
		c := a.open[i]
		a.open, a.lastCall = slices.Delete(a.open, i, i+1), a.describe(c)
		a.loops.Add(guard.Call{Tool: c.tool, Input: c.input, Result: mark + result, Took: time.Since(c.began)})
	}
	if a.loops.Suspect() {
		a.hurry()
	}
	a.boundary()
}

// setBackground replaces the list of background tasks. When the last one ends, the agent gets its grace time anew.
func (a *activity) setBackground(tasks []toolCall) {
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
	a.open = slices.DeleteFunc(a.open, func(c toolCall) bool { return c.doubtful })
}
