// Package lfs speaks Git LFS: its pointer files, its store of objects, and its batch API. It needs no git-lfs program,
// so no filter or setting of a repository is ever run.
package lfs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// LongestPointer is the size from which a file is never a pointer.
const LongestPointer = 1024

// Pointer stands in a commit for a file whose content is an object.
type Pointer struct {
	// OID is the content's SHA-256.
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

var pointerText = regexp.MustCompile(`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n` +
	`oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)

// Parse reads a pointer file.
func Parse(text []byte) (Pointer, bool) {
	match := pointerText.FindSubmatch(text)
	if match == nil {
		return Pointer{}, false
	}
	size, _ := strconv.ParseInt(string(match[2]), 10, 64) // eighteen digits always fit
	return Pointer{OID: string(match[1]), Size: size}, true
}

// PointerIn reads a file that is a pointer.
func PointerIn(dir fs.FS, name string) (Pointer, bool) {
	if info, err := fs.Lstat(dir, name); err != nil || !info.Mode().IsRegular() || info.Size() >= LongestPointer {
		return Pointer{}, false
	}
	text, _ := fs.ReadFile(dir, name) // one that cannot be read is none
	return Parse(text)
}

// String spells the pointer file.
func (p Pointer) String() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.OID, p.Size)
}

// Path is where the object lies in a git directory.
func (p Pointer) Path() string { return "lfs/objects/" + p.OID[:2] + "/" + p.OID[2:4] + "/" + p.OID }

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
