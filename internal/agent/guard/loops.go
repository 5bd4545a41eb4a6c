package guard

import (
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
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

const (
	amount = `\d+(?:\.\d+)?`
	hms    = `\d\d?:\d\d:\d\d(?:[.,]\d+)?`
)

var (
	// durations have a unit of time that ends a word, or a label. The groups are what stands around them.
	durations = regexp.MustCompile(`(^|[^\w.:/-]|[^\d\s]:)(?:(?:\d+h ?)?\d+m ?)?` + amount +
		` ?(?:[nµμum]?s|secs?|(?:milli)?seconds?|mins?|minutes?)(?: \(` + hms + `\))?($|[^\w./-]|\.\s|\.$)`)
	labelled = regexp.MustCompile(`(?i)\b(?:duration(?:_[nm]?s)?|elapsed(?: time)?|total time)["':= ]+\d[\d:.]*` +
		`|\btime: \d\d:[\d:.]+|\btook ` + hms)
	// clocks have a date, a zone or a label that makes them the time of day.
	clocks = regexp.MustCompile(`(?i)(?:\d{4}[-/]\d\d[-/]\d\d[T _]` +
		`|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) +\d\d?,? +|\b(?:start|started|finished) at:? +)` + hms +
		`|\b` + hms + ` ?(?:[ap]m|utc|gmt|z)\b`)
	bareTime = regexp.MustCompile(`\b` + hms)
)

// untimed is a call's result without what differs between two runs of the same failing tests: the numbers that are
// plainly a duration or the time of day. Any other number may be a count of work done, though it be written 00:01:00.
func (c Call) untimed() string {
	text := clocks.ReplaceAllString(c.Result, "")
	// Twice, since two neighbours may share the character between them.
	text = durations.ReplaceAllString(durations.ReplaceAllString(text, "$1$2"), "$1$2")
	return bareTime.ReplaceAllStringFunc(labelled.ReplaceAllString(text, ""), func(reading string) string {
		if c.ranAt(reading, c.Ended) || c.ranAt(reading, c.Ended.UTC()) {
			return ""
		}
		return reading
	})
}

// ranAt reports whether a clock in the zone of ended showed this reading while the call ran.
func (c Call) ranAt(reading string, ended time.Time) bool {
	const slack, day = 5 * time.Second, 24 * time.Hour
	var shown time.Duration
	for part := range strings.SplitSeq(reading, ":") {
		n, _ := strconv.Atoi(part[:min(len(part), 2)]) // The pattern has only digits there.
		shown = 60*shown + time.Duration(n)*time.Second
	}
	h, m, s := ended.Clock()
	ago := (time.Duration(3600*h+60*m+s)*time.Second - shown + day) % day
	return !ended.IsZero() && shown < day && ago <= c.Took+slack
}
