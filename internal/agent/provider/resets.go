package provider

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Agents name zones, and a slim image has no table of them.
)

const (
	// cue is what stands before a reset time. Without one, a time in an error is more likely when it happened.
	cue  = `\b(?:try again|retry(?:ing)?|resets?|resetting|regain access|available again|until)\W{1,3}`
	span = `(\d+(?:\.\d+)?) ?(milliseconds?|ms|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)`
	day  = `(?:(?P<iso>\d{4}-\d\d-\d\d)|(?P<tomorrow>tomorrow)|(?P<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*` +
		`|(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?\b` +
		`(?:,? (?P<year>\d{4}))?)`
	clock = `(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?[ \x{a0}\x{202f}]?(?P<half>[ap]\.?m\b)?`
	zone  = `(?:\.? ?(?:\((?P<place>[\w/+-]+)\)|(?P<utc>utc|gmt|z)?(?P<offset>[+-]\d\d:?\d\d)?\b))?`
)

var (
	unixTime = anyCase(`(?:\||resets_?at\W{1,3})(\d{10})\b`)
	oneSpan  = anyCase(span)
	spans    = anyCase(cue + `(?:in |after )?(?:about )?((?:` + span + `(?:,? (?:and )?)?)+)\b`)
	moment   = anyCase(cue + `(?:(?:at|on|after) )?(?:` + day + `(?:,? (?:at )?|T)?)?(?:` + clock + zone + `)?`)
)

// resetTime finds when a text says that the provider will serve again. A time with no zone is in that of now.
func resetTime(text string, now time.Time) time.Time {
	if match := unixTime().FindStringSubmatch(text); match != nil {
		return time.Unix(int64(number(match[1])), 0)
	}
	if match := spans().FindStringSubmatch(text); match != nil {
		return now.Add(sum(match[1]))
	}
	for _, match := range moment().FindAllStringSubmatch(text, -1) {
		if at := parts(match).time(now); !at.IsZero() {
			return at
		}
	}
	return time.Time{}
}

// RetryAfter reads the HTTP header of that name. It returns zero if the value is none.
func RetryAfter(value string, now time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return now.Add(times(seconds, time.Second))
	}
	at, _ := http.ParseTime(value)
	return at
}

// sum adds up a text such as "2 hours 5 minutes" or "1h5m3.2s".
func sum(text string) (total time.Duration) {
	units := map[byte]time.Duration{'d': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	for _, match := range oneSpan().FindAllStringSubmatch(strings.ToLower(text), 4) {
		unit := units[match[2][0]]
		if match[2] == "ms" || strings.HasPrefix(match[2], "milli") {
			unit = time.Millisecond
		}
		count, _ := strconv.ParseFloat(match[1], 64)
		total += times(count, unit)
	}
	return total
}

// times multiplies, up to a length at which no sum of a few overflows.
func times(count float64, unit time.Duration) time.Duration {
	const longest = 10 * 365 * 24 * time.Hour
	return time.Duration(min(count*float64(unit), float64(longest)))
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// parts are the named groups of a date and a time of day, either of which may be missing.
type parts []string

func (p parts) get(name string) string { return p[moment().SubexpIndex(name)] }

// time is the next moment that fits the parts, or zero if they name none.
func (p parts) time(now time.Time) time.Time {
	hour, minute, half := number(p.get("hour")), number(p.get("minute")), strings.ToLower(p.get("half"))
	if half != "" {
		hour %= 12
		if half[0] == 'p' {
			hour += 12
		}
	}
	timed, place := half != "" || p.get("minute") != "", p.location(now)
	if !timed && p.get("iso")+p.get("month") == "" || hour > 23 || minute > 59 || place == nil {
		return time.Time{}
	}
	if !timed {
		hour = 0
	}
	today := now.In(place)
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, hour, minute, number(p.get("second")), 0, place)
	}
	if date, err := time.Parse(time.DateOnly, p.get("iso")); err == nil {
		return on(date.Date())
	}
	if month, err := time.Parse("Jan", p.get("month")); err == nil {
		at := on(cmp.Or(number(p.get("year")), today.Year()), month.Month(), number(p.get("day")))
		if p.get("year") == "" && at.Before(now.AddDate(0, -1, 0)) {
			return at.AddDate(1, 0, 0)
		}
		return at
	}
	// Agents leave out the seconds, so a limit can outlast the minute that it names. That does not mean tomorrow.
	const lately = 5 * time.Minute
	for ahead := range 9 {
		switch at := on(today.Year(), today.Month(), today.Day()+ahead-1); {
		case at.Before(now.Add(-lately)), p.get("tomorrow") != "" && ahead < 2:
		case p.get("weekday") != "" && !strings.EqualFold(p.get("weekday"), at.Format("Mon")):
		case at.Before(now):
			return now.Add(time.Minute)
		default:
			return at
		}
	}
	return time.Time{}
}

// location is nil for a zone that is named but not known.
func (p parts) location(now time.Time) *time.Location {
	if offset, err := time.Parse("-0700", strings.Replace(p.get("offset"), ":", "", 1)); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone("", seconds)
	}
	if p.get("utc") != "" {
		return time.UTC
	}
	if p.get("place") != "" {
		place, _ := time.LoadLocation(p.get("place"))
		return place
	}
	return now.Location()
}
