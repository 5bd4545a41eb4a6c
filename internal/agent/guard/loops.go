package guard

import (
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"time"

	"salvage/internal/work"
)

const (
	// remembered is how many calls back a repeat is recognised, and so the longest cycle.
	remembered = 32
	// rounds is how often calls must be made to raise suspicion, and then again to confirm it.
	rounds = 4
)

// Call is a tool call that has ended.
type Call struct {
	Tool, Input, Result string
	Took                time.Duration
	// Ended, in the machine's zone, tells a clock in the result from a count.
	Ended time.Time
}

// Look is the state of the world around a suspected loop.
type Look struct {
	// Tree is a fingerprint of the worktree's content.
	Tree string
	// Running names what runs beside the calls: background tasks, other open calls and tools' processes.
	Running []string
	// CPU is the time that each of the processes among them has used. It is empty where the system does not tell.
	CPU    map[string]time.Duration
	At     time.Time
	Pauses work.Pauses
}

// Loops finds an agent that learns nothing and changes nothing: every call repeats a recent one and gets the same
// result, in whatever order. Its zero value is ready to use.
//
// Looking at the worktree is costly, so it asks for a Look only when calls have been repeating, and again after as
// many more repeats. It is a loop if the two looks agree on the tree and share nothing that could be being polled.
//
// A server that the agent started looks like a command that it polls. So what it may be polling gets the allowance
// that it would get as a silent tool, and more for as long as it uses the CPU or the agent waits between its calls.
type Loops struct {
	recent []uint64
	// The rest describes the calls since the last one that was new.
	repeats      int
	distinct     []uint64
	took, waited time.Duration
	last         *Look
	lookedAt     int
	// idleSince is the first of the looks between which nothing has changed or worked.
	idleSince time.Time
}

// Add records a call.
func (l *Loops) Add(c Call) {
	digest := c.digest()
	if slices.Contains(l.recent, digest) {
		l.repeats++
		l.took += c.Took
		l.waited += c.waited()
		if !slices.Contains(l.distinct, digest) {
			l.distinct = append(l.distinct, digest)
		}
	} else {
		*l = Loops{recent: l.recent}
	}
	l.recent = append(l.recent[max(0, len(l.recent)-remembered+1):], digest)
}

// Suspect reports whether Judge wants a Look. Calls that spend most of their time waiting are polling, and never are
// suspect.
func (l *Loops) Suspect() bool {
	switch {
	case l.repeats == 0 || l.waited > 0 && l.waited >= l.took/2:
		return false
	case l.last == nil:
		return l.repeats >= (rounds-1)*len(l.distinct)
	default:
		return l.repeats-l.lookedAt >= rounds*len(l.distinct)
	}
}

// Judge takes a Look and reports whether the agent is in a loop.
func (l *Loops) Judge(limits work.Limits, now Look) bool {
	if !l.Suspect() {
		return false
	}
	before := l.last
	l.last, l.lookedAt = &now, l.repeats
	switch {
	case before == nil || before.Tree != now.Tree:
	case !slices.ContainsFunc(now.Running, func(name string) bool { return slices.Contains(before.Running, name) }):
		return true
	case now.idleSince(*before):
		return now.Pauses.Between(l.idleSince, now.At) >= toolAllowance(limits)
	}
	l.idleSince = now.At
	return false
}

// idleSince reports whether processes have lasted since an earlier look, and are known to have done no work.
func (l Look) idleSince(before Look) bool {
	var used time.Duration
	lasted := false
	for name, cpu := range l.CPU {
		if earlier, ok := before.CPU[name]; ok {
			used, lasted = used+cpu-earlier, true
		}
	}
	return lasted && !Busy(used, l.Pauses.Between(before.At, l.At))
}

func (c Call) digest() uint64 {
	h := fnv.New64a()
	h.Write([]byte(c.Tool + "\x00" + c.Input + "\x00" + c.untimed()))
	return h.Sum64()
}

var (
	sleeps = regexp.MustCompile(`\bsleep\s+(\d[\d.]*[smh]?)`)
	// blocks matches commands that wait for as long as they run, such as `gh run watch` or a loop around sleep.
	blocks = regexp.MustCompile(`(?s)(^|[\s;'"]|--)(wait|watch)($|[\s;'"])|\bdo\b.*\bsleep\b|\btail\s.*-[fF]\b`)
	// waitingTools matches the agents' own tools for that, such as Claude Code's TaskOutput.
	waitingTools = regexp.MustCompile(`(?i)output|wait|sleep|monitor|poll`)
)

// waited estimates how much of its time the call spent on purpose doing nothing.
func (c Call) waited() time.Duration {
	if c.Took >= time.Second && (blocks.MatchString(c.Input) || waitingTools.MatchString(c.Tool)) {
		return c.Took
	}
	var total time.Duration
	for _, match := range sleeps.FindAllStringSubmatch(c.Input, -1) {
		length := match[1]
		if !strings.ContainsAny(length, "smh") {
			length += "s"
		}
		if d, err := time.ParseDuration(length); err == nil {
			total += min(d, 24*time.Hour)
		}
	}
	return total
}
