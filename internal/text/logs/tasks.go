package logs

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// This file keeps apart the lines of tasks that run at once.

// Progress is how a running task gets on.
type Progress struct {
	Task string
	// Step is a word or two, and Last the newest line of its log.
	Step, Last string
	Began      time.Time
	// CostUSD is nil while it is unknown.
	CostUSD *float64
}

type taskLog struct {
	Progress
	// group is the title of the task's open group, and held the lines of it that a runner has not been given yet.
	group string
	held  strings.Builder
}

// A runner has one open group at a time. So a task's lines are held back, and written as a whole group of their own
// once there are this many bytes of them, or after this long.
const (
	mostHeld    = 256 << 10
	longestHeld = 30 * time.Second
)

// ForSlot returns a console for the tasks of one slot. If other slots write beside it, its lines name their task.
func (c *Console) ForSlot(isShared bool) *Console {
	return &Console{secrets: c.secrets, options: c.options, output: c.output, isShared: isShared}
}

// Begin says that the lines from now on are about a task.
func (c *Console) Begin(task string) (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const longestName = 60
	t := &taskLog{Progress: Progress{Task: defuse(Brief(c.secrets, task, longestName)), Began: time.Now()}}
	c.task, c.running = t, append(c.running, t)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.flushGroup()
		c.task, c.running = nil, slices.DeleteFunc(c.running, func(other *taskLog) bool { return other == t })
	}
}

// Doing notes the step that the task is in.
func (c *Console) Doing(step string) { c.note(func(p *Progress) { p.Step = step }) }

// Spent notes what the task has cost so far.
func (c *Console) Spent(usd *float64) { c.note(func(p *Progress) { p.CostUSD = usd }) }

func (c *Console) note(change func(*Progress)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.task != nil {
		change(&c.task.Progress)
	}
}

// Running returns the progress of the tasks of all slots, oldest first.
func (c *Console) Running() (all []Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.running {
		all = append(all, t.Progress)
	}
	return all
}

// GoLive sends all lines to a view that shows the running tasks. Of a task, only warnings and errors are then printed.
func (c *Console) GoLive(view io.Writer) (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	usual := c.w
	c.w, c.live = view, true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.w, c.live = usual, false
	}
}

// tell writes some lines of the log. Last stands for them in a live view, and isOwn tells Salvage's from relayed ones.
func (c *Console) tell(last, lines string, isOwn bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch t := c.task; {
	case t == nil:
		_, _ = io.WriteString(c.w, lines)
	case c.live:
		t.Last = cmp.Or(strings.TrimSpace(last), t.Last)
	case t.group != "":
		c.hold(lines)
	case isOwn && c.options.Times:
		_, _ = io.WriteString(c.w, prefixed(time.Now().Format("15:04:05 ")+c.label(), lines))
	default:
		_, _ = io.WriteString(c.w, prefixed(c.label(), lines))
	}
}

// The methods from here on are called with the lock held.

// label names the task where a line would not show whose it is.
func (c *Console) label() string {
	if c.task == nil || !c.isShared && !c.live {
		return ""
	}
	return c.unmatch("[" + c.task.Task + "] ")
}

func prefixed(prefix, lines string) string {
	if prefix == "" {
		return lines
	}
	return prefix + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n"+prefix) + "\n"
}

func (c *Console) holdGroup(title string) (end func()) {
	c.flushGroup()
	t := c.task
	t.group = title
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if t.group == title {
			c.flushGroup()
			t.group = ""
		}
	}
}

func (c *Console) hold(lines string) {
	if c.task.held.Len() == 0 {
		time.AfterFunc(longestHeld, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.flushGroup()
		})
	}
	c.task.held.WriteString(lines)
	if c.task.held.Len() >= mostHeld {
		c.flushGroup()
	}
}

func (c *Console) flushGroup() {
	if t := c.task; t != nil && t.held.Len() > 0 {
		fmt.Fprintf(c.w, "::group::%s\n%s::endgroup::\n", escapeData(c.label()+t.group), t.held.String())
		t.held.Reset()
	}
}
