// Package logs shows and stores output. All of it is masked and capped, and none of it can steer a terminal or a
// workflow runner.
package logs

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"salvage/internal/text/redact"
)

// Options says who reads a console.
type Options struct {
	// Runner is true when a GitHub runner reads the output, which gives groups and annotations.
	Runner bool
	// Matchers is true when a runner's problem matchers read the output, as they do a command's in a `run:` step.
	Matchers bool
	Colour   bool
	// Times puts the time of day before Salvage's lines about a task. A runner does that itself.
	Times bool
}

// Console is the live log. It is safe for concurrent use, and writes whole lines only. A reader that has gone away
// is no reason to stop work, so write errors are dropped.
type Console struct {
	secrets *redact.Secrets
	options Options
	*output
	// isShared says that the consoles of other slots write beside this one. Task is nil between tasks.
	isShared bool
	task     *taskLog
}

// output is what the consoles of all slots write to. Its lock also guards their tasks.
type output struct {
	mu sync.Mutex
	w  io.Writer
	// groups counts the groups begun, and open is the number of the one that has not ended, or 0.
	groups, open int
	running      []*taskLog
	// live says that a view shows how the running tasks get on, and quiet that only a failing gate's output is shown.
	live, quiet bool
}

// Terminal colours.
const (
	bold   = "\x1b[1m"
	red    = "\x1b[31m"
	yellow = "\x1b[33m"
	cyan   = "\x1b[36m"
	reset  = "\x1b[0m"
)

// longestMessage bounds one message. It is also about the most that a runner keeps of an annotation.
const longestMessage = 4000

// NewConsole returns a console that writes to w.
func NewConsole(w io.Writer, secrets *redact.Secrets, o Options) *Console {
	if secrets == nil {
		secrets = redact.New()
	}
	return &Console{output: &output{w: w}, secrets: secrets, options: o}
}

// Say prints a line of Salvage's own. Its arguments may be untrusted; further lines are indented.
func (c *Console) Say(format string, args ...any) {
	message := c.message(format, args...)
	c.tell(message, c.labelled(cyan, "salvage:", message), true)
}

// Warn prints a warning, which on a runner is an annotation.
func (c *Console) Warn(format string, args ...any) {
	c.annotate(yellow, "warning", c.message(format, args...))
}

// Error prints an error, which on a runner is an annotation.
func (c *Console) Error(format string, args ...any) {
	c.annotate(red, "error", c.message(format, args...))
}

// Print prints a block of rendered text. On a console with colour it keeps the text's plain colours.
func (c *Console) Print(text string) {
	var block strings.Builder
	for line := range strings.Lines(newlines.Replace(c.secrets.String(text))) {
		line = strings.TrimSuffix(line, "\n")
		safe := c.unmatch(defuse(Plain(c.secrets, line)))
		if c.options.Colour && safe != line && safe == colours.ReplaceAllString(line, "") {
			safe = strings.TrimSuffix(line, reset) + reset
		}
		block.WriteString(safe + "\n")
	}
	c.write(block.String())
}

// Group begins a section that a runner folds; elsewhere it prints a heading. Runners cannot nest groups, so a new one
// ends the last, whose own end then does nothing.
func (c *Console) Group(title string) (end func()) {
	const longestTitle = 200
	title = defuse(Brief(c.secrets, title, longestTitle))
	if !c.options.Runner {
		c.tell(title, c.paint(bold, "== "+title)+"\n", true)
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isShared && c.task != nil {
		return c.holdGroup(title)
	}
	c.endGroup()
	c.groups++
	c.open = c.groups
	fmt.Fprintf(c.w, "::group::%s\n", escapeData(title))
	group := c.open
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.open == group {
			c.endGroup()
		}
	}
}

func (c *Console) endGroup() {
	if c.open != 0 {
		fmt.Fprintln(c.w, "::endgroup::")
		c.open = 0
	}
}

// Mask makes a secret known, and has a runner hide it in the logs of later steps too.
func (c *Console) Mask(secret string) {
	c.secrets.Add(secret)
	if c.options.Runner && strings.TrimSpace(secret) != "" {
		c.write("::add-mask::" + escapeData(secret) + "\n")
	}
}

func (c *Console) message(format string, args ...any) string {
	return Cut(strings.TrimRight(Plain(c.secrets, fmt.Sprintf(format, args...)), "\n"), longestMessage)
}

func (c *Console) annotate(colour, kind, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flushGroup()
	if c.options.Runner {
		_, _ = io.WriteString(c.w, "::"+kind+"::"+escapeData(c.label()+defuse(message))+"\n")
	} else {
		_, _ = io.WriteString(c.w, prefixed(c.label(), c.labelled(colour, kind+":", message)))
	}
}

func (c *Console) labelled(colour, label, message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		indent := "  "[:min(i+1, 2)]
		lines[i] = c.unmatch(indent + defuse(line))
	}
	return c.paint(colour, label) + strings.Join(lines, "\n") + "\n"
}

func (c *Console) paint(colour, text string) string {
	if !c.options.Colour {
		return text
	}
	return colour + text + reset
}

func (c *Console) write(lines string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = io.WriteString(c.w, lines)
}
