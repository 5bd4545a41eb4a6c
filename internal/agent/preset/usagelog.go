package preset

import (
	"bytes"
	"io"
	"io/fs"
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
