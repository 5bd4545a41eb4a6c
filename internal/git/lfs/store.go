package lfs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Store is a git directory's objects, laid out as git-lfs has them.
type Store string

func (s Store) file(p Pointer) string { return filepath.Join(string(s), p.Path()) }

// Has reports whether the store holds an object.
func (s Store) Has(p Pointer) bool {
	info, err := os.Stat(s.file(p))
	return err == nil && info.Size() == p.Size
}

// Open reads an object.
func (s Store) Open(p Pointer) (*os.File, error) { return os.Open(s.file(p)) }

// Move makes a file of the same file system into an object.
func (s Store) Move(file string) (Pointer, error) {
	content, err := os.Open(file)
	if err != nil {
		return Pointer{}, err
	}
	defer content.Close()
	p, err := copyAndHash(io.Discard, content)
	if err != nil {
		return p, err
	}
	return p, s.place(file, p)
}

// Put stores the content of an object, unless it is not what the pointer names.
func (s Store) Put(p Pointer, content io.Reader) error {
	dir := filepath.Join(string(s), "lfs", "tmp")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	part, err := os.Create(filepath.Join(dir, rand.Text()))
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	got, err := copyAndHash(part, io.LimitReader(content, p.Size+1))
	if err := errors.Join(err, part.Close()); err != nil {
		return err
	}
	if got != p {
		return fmt.Errorf("the content of the LFS object %.12s is not what its pointer names", p.OID)
	}
	return s.place(part.Name(), p)
}

func (s Store) place(file string, p Pointer) error {
	if err := os.MkdirAll(filepath.Dir(s.file(p)), 0o755); err != nil {
		return err
	}
	return os.Rename(file, s.file(p))
}

func copyAndHash(to io.Writer, from io.Reader) (Pointer, error) {
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, sum), from)
	return Pointer{OID: hex.EncodeToString(sum.Sum(nil)), Size: size}, err
}
