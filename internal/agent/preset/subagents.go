package preset

import (
	"bytes"
	"io"
	"regexp"

	"salvage/internal/machine/proc"
)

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
