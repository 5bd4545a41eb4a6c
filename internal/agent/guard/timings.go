package guard

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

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
