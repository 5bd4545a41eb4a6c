package agent

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"time"

	"salvage/internal/agent/guard"
	"salvage/internal/agent/preset"
	"salvage/internal/agent/price"
	"salvage/internal/text/logs"
)

// idleEvent matches the names of events that a timer sends, and idleText such notices in plain text.
var (
	idleEvent = regexp.MustCompile(
		`(?i)(^|[^a-z])(ping|heartbeat|keep.?alive|retry(ing)?|reconnect(ing)?|rate.?limit|status)($|[^a-z])`)
	idleText = regexp.MustCompile(`(?i)\b(ping|heartbeat|keep.?alive|retrying|reconnecting)\b`)
)

// stream takes in the output of one run: to the log, to the raw files and to the activity.
type stream struct {
	activity *activity
	ignore   *regexp.Regexp
	parser   preset.Parser

	// stderr is nil for a plain agent, whose two streams share one pipe.
	stdout, stderr *logs.Capture
	// text has what stdout holds beside events.
	text *logs.Capture
	// plain follows output that is not events. For a preset it counts only until an event is recognised.
	plain, plainErr *plainProgress
	// foreign is true once a preset has printed something on stdout that is not of its format.
	foreign bool

	events preset.JSONLines
	relays []io.WriteCloser
}

func newStream(p *preset.Preset, parser preset.Parser, ignore *regexp.Regexp, job Job, resumed charge) *stream {
	s := &stream{ignore: ignore}
	s.activity = &activity{
		secrets: job.Secrets, log: s.relay(job), boundary: job.Boundary, urgent: make(chan struct{}, 1),
		preset: p, worked: time.Now(), resumed: resumed, longestSaid: max(saidLength, job.LongestMessage),
		transcript: io.Discard, sample: price.Sample{},
	}
	if parser == nil {
		var ignored func(string) bool
		if ignore != nil {
			ignored = ignore.MatchString
		}
		s.plain = newPlainProgress(ignored)
		s.stdout = logs.NewCapture(job.Secrets, job.RawLog, unclosed{io.MultiWriter(s.plain, s.activity.log)})
		s.text = s.stdout
		return s
	}

	ignored := func(line string) bool { return idleText.MatchString(line) || ignore != nil && ignore.MatchString(line) }
	s.parser, s.plain, s.plainErr = parser, newPlainProgress(ignored), newPlainProgress(ignored)
	s.text = logs.NewCapture(nil, "", unclosed{io.Discard})
	transcript := logs.NewCapture(job.Secrets, beside(job.RawLog, TranscriptSuffix), unclosed{io.Discard})
	s.activity.transcript, s.relays = transcript, append(s.relays, transcript)
	other := io.MultiWriter(foreignOutput{s}, s.plain, s.text, s.relay(job))
	s.events = preset.JSONLines{Event: s.event, Other: other, MidLine: p == preset.ACP}
	s.stdout = logs.NewCapture(job.Secrets, job.RawLog, unclosed{&s.events})

	stderr := []io.Writer{s.plainErr, s.relay(job)}
	if p.OnStderr != nil {
		stderr = append(stderr, plainLines(func(line []byte) {
			s.activity.Lock()
			defer s.activity.Unlock()
			s.activity.onStderr = true
			p.OnStderr(string(line), s.activity)
			s.activity.onStderr = false
		}))
	}
	s.stderr = logs.NewCapture(job.Secrets, beside(job.RawLog, ".stderr"), unclosed{io.MultiWriter(stderr...)})
	return s
}

// beside names a file beside a log, if there is a log.
func beside(log, suffix string) string {
	if log == "" {
		return ""
	}
	return log + suffix
}

func (s *stream) relay(job Job) io.Writer {
	s.relays = append(s.relays, job.Console.Relay())
	return s.relays[len(s.relays)-1]
}

// foreignOutput notes that text came where events were expected.
type foreignOutput struct{ *stream }

func (f foreignOutput) Write(p []byte) (int, error) {
	f.activity.Lock()
	defer f.activity.Unlock()
	f.foreign = f.foreign || len(bytes.TrimSpace(p)) > 0
	return f.activity.transcript.Write(p)
}

// event handles one line of JSON. What cannot be understood gets the benefit of the doubt, unless its name says
// that a timer sent it: stopping a working agent is the worse mistake.
func (s *stream) event(line []byte) {
	a := s.activity
	a.Lock()
	defer a.Unlock()
	a.muted = s.ignore != nil && s.ignore.Match(line)
	defer func() { a.muted = false }()
	if s.parser.Parse(line, a) {
		if !a.recognised {
			a.recognised, a.progress = true, guard.Latest(a.progress, s.plain.last(), s.plainErr.last())
		}
		return
	}
	var unknown struct {
		Type, Subtype string
		Heartbeat     bool
	}
	if !preset.Decode(line, &unknown) {
		a.lose()
		a.note("[an event that could not be read] %s", a.brief(string(line)))
		return
	}
	if !unknown.Heartbeat && !idleEvent.MatchString(unknown.Type+" "+unknown.Subtype) {
		a.alive()
	}
	if !a.recognised {
		a.note("%s", a.brief(string(line)))
		s.foreign = true
	}
}

// lastProgress is when the output last counted as progress. The activity must be locked.
func (s *stream) lastProgress() time.Time {
	switch {
	case s.parser == nil:
		return s.plain.last()
	case s.activity.recognised:
		return s.activity.progress
	default:
		return guard.Latest(s.activity.progress, s.plain.last(), s.plainErr.last())
	}
}

// unrecognised reports whether a preset has printed only things that are not of its format. It needs the lock.
func (s *stream) unrecognised() bool { return !s.activity.recognised && s.foreign }

// isPlain reports whether the output is text, and no preset's events.
func (s *stream) isPlain() bool { return s.parser == nil || s.unrecognised() }

// close ends the stream, once the process has. Its error says only that a raw log is incomplete.
func (s *stream) close() error {
	err := s.stdout.Close()
	if s.stderr != nil {
		err = cmp.Or(err, s.stderr.Close())
		s.events.End()
		s.text.Close()
	}
	if talk, ok := s.parser.(io.Closer); ok {
		_ = talk.Close()
	}
	s.activity.endMessage()
	for _, relay := range s.relays {
		relay.Close()
	}
	return err
}
