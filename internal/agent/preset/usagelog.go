package agent

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"salvage/internal/proc"
)

// untrustedDir reads a directory that the agent controls, for a Salvage that may be root. No link leads out of it,
// and nothing in it can make a read block.
type untrustedDir struct{ root *os.Root }

func openUntrusted(dir string) (untrustedDir, error) {
	if dir == "" {
		return untrustedDir{}, fs.ErrNotExist
	}
	// The dot makes the open fail, and not wait, if the name is that of a pipe.
	root, err := os.OpenRoot(dir + "/.")
	return untrustedDir{root}, err
}

func (d untrustedDir) Open(name string) (fs.File, error) { return d.open(name) }

func (d untrustedDir) open(name string) (*os.File, error) {
	f, err := d.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		f.Close()
		return nil, errors.New(name + " is not a regular file")
	}
	return f, nil
}

// mentions reports whether a settings file holds any of these words.
func mentions(dir, name string, words ...string) bool {
	d, err := openUntrusted(dir)
	if err != nil {
		return false
	}
	defer d.root.Close()
	f, err := d.open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 4<<20))
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// ledgerFormat describes the files in which an agent logs its usage.
type ledgerFormat struct {
	home func(proc.Shell) string
	// glob matches, under home, the files of one conversation.
	glob func(conversation string) string
	// read adds one line to the conversation's tally.
	read func(line []byte, t *tally)
}

// ledger follows those files as they grow.
type ledger struct {
	format   *ledgerFormat
	home     string
	files    []*ledgerFile
	searched time.Time
	tally    tally
}

type ledgerFile struct {
	name   string
	offset int64
	lines  jsonLines
}

// total reads what is new and returns the tokens of the whole conversation, or 0 if there is no record of it.
func (l *ledger) total(conversation string) int64 {
	const mostAtOnce = 32 << 20
	dir, err := openUntrusted(l.home)
	if err != nil {
		return l.tally.total
	}
	defer dir.root.Close()
	if len(l.files) == 0 || time.Since(l.searched) > 30*time.Second {
		l.search(dir, conversation)
	}
	room := int64(mostAtOnce)
	for _, file := range l.files {
		if f, err := dir.open(file.name); err == nil {
			n, _ := io.Copy(&file.lines, io.NewSectionReader(f, file.offset, room))
			file.offset, room = file.offset+n, room-n
			f.Close()
		}
	}
	return l.tally.total
}

func (l *ledger) search(dir untrustedDir, conversation string) {
	const mostFiles = 8
	l.searched = time.Now()
	names, _ := fs.Glob(dir, l.format.glob(conversation))
	read := func(line []byte) {
		if bytes.Contains(line, []byte("token")) {
			l.format.read(line, &l.tally)
		}
	}
	for _, name := range names {
		if len(l.files) < mostFiles && !slices.ContainsFunc(l.files, func(f *ledgerFile) bool { return f.name == name }) {
			l.files = append(l.files, &ledgerFile{name: name, lines: jsonLines{event: read, other: io.Discard}})
		}
	}
}
