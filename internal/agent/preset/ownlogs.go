package preset

import (
	"bytes"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"salvage/internal/agent/price"
	"salvage/internal/machine/proc"
)

// usageFormat describes the files in which an agent logs its usage.
type usageFormat struct {
	home func(proc.Shell) string
	// glob matches, under home, the files of one conversation.
	glob func(conversation string) string
	// read adds one line to the conversation's tally.
	read func(line []byte, t *tally)
}

// UsageLog follows those files as they grow.
type UsageLog struct {
	// Home is the directory that holds them.
	Home     string
	format   *usageFormat
	files    []*usageFile
	searched time.Time
	tally    tally
}

type usageFile struct {
	name   string
	offset int64
	lines  JSONLines
}

// UsageLog returns nil for an agent whose stream reports usage as it goes.
func (p *Preset) UsageLog(sh proc.Shell) *UsageLog {
	if p.usage == nil {
		return nil
	}
	return &UsageLog{Home: p.usage.home(sh), format: p.usage}
}

// Total reads what is new and returns the tokens of the whole conversation, or 0 if there is no record of it.
// The last reading always looks for new files.
func (l *UsageLog) Total(conversation string, last bool) int64 {
	if last || len(l.files) == 0 || time.Since(l.searched) > 30*time.Second {
		l.search(conversation)
	}
	room := int64(32 << 20)
	for _, file := range l.files {
		if f, err := untrustedDir(l.Home).open(file.name); err == nil {
			n, _ := io.Copy(&file.lines, io.NewSectionReader(f, file.offset, room))
			file.offset, room = file.offset+n, room-n
			f.Close()
		}
	}
	return l.tally.total
}

// Kinds says how the total is made up.
func (l *UsageLog) Kinds() price.Tokens { return l.tally.kinds }

func (l *UsageLog) search(conversation string) {
	const mostFiles = 8
	l.searched = time.Now()
	names, _ := fs.Glob(untrustedDir(l.Home), l.format.glob(conversation))
	read := func(line []byte) {
		if bytes.Contains(line, []byte("token")) {
			l.format.read(line, &l.tally)
		}
	}
	for _, name := range names {
		known := slices.ContainsFunc(l.files, func(f *usageFile) bool { return f.name == name })
		if !known && len(l.files) < mostFiles {
			l.files = append(l.files, &usageFile{name: name, lines: JSONLines{Event: read, Other: io.Discard}})
		}
	}
}

// opencodeLog gives the directory and the name of the log that every opencode of one user writes to.
func opencodeLog(sh proc.Shell) (dir, name string) {
	return opencodeFolder(sh, "XDG_DATA_HOME", ".local/share"), "log/opencode.log"
}

// sessionStep matches the lines with which a session of opencode begins a step, and ends. Its retries have others.
var sessionStep = regexp.MustCompile(
	`(?m)^timestamp=\S+ level=INFO run=(\w+) message=(loop|"exiting loop") session\.id=([\w-]+)`)

// SubAgents follows the sub-agents of an opencode process in its log, since its stream has nothing of them until they
// end. Its zero value follows nothing.
type SubAgents struct {
	dir, name string
	offset    int64
	// run is the mark on the lines of this process.
	run     string
	running map[string]bool
}

// SubAgents is called before the agent starts, and passes over what was logged until then.
func (p *Preset) SubAgents(sh proc.Shell) *SubAgents {
	s := &SubAgents{running: map[string]bool{}}
	if p.subAgents != nil {
		s.dir, s.name = p.subAgents(sh)
	}
	if f, err := untrustedDir(s.dir).open(s.name); err == nil {
		s.offset, _ = f.Seek(0, io.SeekEnd)
		f.Close()
	}
	return s
}

// Running reports whether a sub-agent had not ended at the last Read.
func (s *SubAgents) Running() bool { return len(s.running) > 0 }

// Read reads what is new, and reports whether a sub-agent of the conversation has begun a step or ended.
func (s *SubAgents) Read(conversation string) (worked bool) {
	const mostRunning = 1024
	if conversation == "" {
		return false
	}
	for _, match := range sessionStep.FindAllSubmatch(s.newLines(), -1) {
		run, ends, session := string(match[1]), string(match[2]) != "loop", string(match[3])
		switch {
		case session == conversation:
			// It takes its next step only when its calls have ended, in whatever way.
			s.run = run
			clear(s.running)
		case run != s.run:
		case ends:
			delete(s.running, session)
			worked = true
		case len(s.running) < mostRunning:
			s.running[session], worked = true, true
		}
	}
	return worked
}

func (s *SubAgents) newLines() []byte {
	const most = 8 << 20
	f, err := untrustedDir(s.dir).open(s.name)
	if err != nil {
		return nil
	}
	defer f.Close()
	if size, _ := f.Seek(0, io.SeekEnd); size < s.offset {
		s.offset = 0
	}
	text, _ := io.ReadAll(io.NewSectionReader(f, s.offset, most))
	// The last line may be half written.
	if whole := bytes.LastIndexByte(text, '\n') + 1; whole > 0 || len(text) < most {
		text = text[:whole]
	}
	s.offset += int64(len(text))
	return text
}
