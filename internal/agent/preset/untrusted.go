package preset

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// untrustedDir reads a directory that the agent controls, for a Salvage that may be root. No link leads out of it,
// and nothing in it can make a read block.
type untrustedDir string

func (d untrustedDir) Open(name string) (fs.File, error) { return d.open(name) }

func (d untrustedDir) open(name string) (*os.File, error) {
	if d == "" {
		return nil, fs.ErrNotExist
	}
	// The dot makes the open fail, and not wait, if the name is that of a pipe.
	root, err := os.OpenRoot(string(d) + "/.")
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		f.Close()
		return nil, fs.ErrInvalid
	}
	return f, nil
}

// mentions reports whether a settings file holds any of these words.
func mentions(dir, name string, words ...string) bool {
	f, err := untrustedDir(dir).open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 4<<20))
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}
