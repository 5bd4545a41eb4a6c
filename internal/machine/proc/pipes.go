package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// pipes are the descriptors between Salvage and one keeper.
type pipes struct {
	// theirs are given to the keeper, in the order of its descriptors.
	theirs          []*os.File
	orders, reports *os.File
	// stdin is the end that is written. Salvage holds the other too, to see in the end whether anything was read.
	stdin, stdinReader *os.File
	// fed gets the number of bytes that were written to stdin.
	fed     chan int
	outputs []output
	// flushed counts the outputs that may still be written to.
	flushed sync.WaitGroup
	// err is the first failure to open any of them.
	err error
}

type output struct {
	pipe *os.File
	to   io.Writer
}

func openPipes(c Command, user *User) (*pipes, error) {
	p := &pipes{}
	var orders, reports, stdin *os.File
	orders, p.orders = p.open(nil)
	p.reports, reports = p.open(nil)
	switch {
	case c.Input != nil:
		stdin, p.stdin = p.open(user)
	case c.Stdin != "":
		stdin, p.stdin = p.open(user)
		p.stdinReader = stdin
	case p.err == nil:
		stdin, p.err = os.Open(os.DevNull)
	}
	stdout := p.output(c.Stdout, user)
	stderr := stdout
	if c.Stderr != nil {
		stderr = p.output(c.Stderr, user)
	}
	p.theirs = []*os.File{orders, reports, stdin, stdout, stderr}
	if p.err != nil {
		p.close()
	}
	return p, p.err
}

// open makes a pipe. Giving it to the command's user lets the command open it again as /dev/stdout and the like.
func (p *pipes) open(owner *User) (r, w *os.File) {
	if p.err == nil {
		r, w, p.err = os.Pipe()
	}
	if p.err == nil && owner != nil {
		p.err = r.Chown(owner.UID, owner.GID)
	}
	return r, w
}

func (p *pipes) output(to io.Writer, owner *User) *os.File {
	if to == nil {
		to = io.Discard
	}
	r, w := p.open(owner)
	p.outputs = append(p.outputs, output{r, to})
	return w
}

// pump starts moving data, once the keeper has its ends.
func (p *pipes) pump(c Command) {
	p.closeTheirs()
	if c.Input != nil {
		go pass(p.stdin, c.Input)
	} else if p.stdin != nil {
		p.fed = make(chan int, 1)
		go func() { p.fed <- feed(p.stdin, c.Stdin) }()
	}
	for _, o := range p.outputs {
		p.flushed.Add(1)
		go func() {
			o.copy()
			p.flushed.Done()
			// A process that lingers would block on a full pipe, or die of a closed one.
			_, _ = io.Copy(io.Discard, o.pipe)
		}()
	}
}

func feed(w *os.File, text string) (written int) {
	written, _ = io.WriteString(w, text) // The reader is free to leave early.
	w.Close()
	return written
}

// pass copies input to a command. What comes once it has stopped reading is dropped, so that no writer waits for ever.
func pass(w *os.File, input io.Reader) {
	_, _ = io.Copy(w, input)
	w.Close()
	_, _ = io.Copy(io.Discard, input)
}

// stdinUnread reports whether all that was written to stdin is still in its pipe. The command must have ended.
func (p *pipes) stdinUnread() bool {
	if p.stdinReader == nil {
		return false
	}
	p.stdin.Close()
	written, reader := <-p.fed, int(p.stdinReader.Fd())
	if written == 0 || syscall.SetNonblock(reader, true) != nil {
		return false
	}
	n, _ := syscall.Read(reader, make([]byte, written))
	return n == written
}

// flush delivers what is in the pipes now and then leaves the writers alone. It does not wait for EOF, which a
// process that lives on could put off for ever.
func (p *pipes) flush() {
	for _, o := range p.outputs {
		_ = o.pipe.SetReadDeadline(time.Now())
	}
	p.flushed.Wait()
}

func (o output) copy() {
	buf := make([]byte, 64<<10)
	for {
		n, err := o.pipe.Read(buf)
		if n > 0 {
			_, _ = o.to.Write(buf[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			o.drain(buf)
		}
		if err != nil {
			return
		}
	}
}

// drain reads without waiting, and no more than a pipe can have held.
func (o output) drain(buf []byte) {
	const largestPipe = 1 << 20
	raw, err := o.pipe.SyscallConn()
	if err != nil || o.pipe.SetReadDeadline(time.Time{}) != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) bool {
		for left := largestPipe; left > 0; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				break
			}
			_, _ = o.to.Write(buf[:n])
			left -= n
		}
		return true
	})
}

func (p *pipes) closeTheirs() {
	for _, f := range p.theirs {
		if f != p.stdinReader {
			f.Close()
		}
	}
}

// close closes everything. Closing a file that is nil or already closed does no harm.
func (p *pipes) close() {
	p.closeTheirs()
	p.orders.Close()
	p.reports.Close()
	p.stdin.Close()
	p.stdinReader.Close()
	for _, o := range p.outputs {
		o.pipe.Close()
	}
}
