package handoff

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
)

// Parcel is one that has been read and found whole.
type Parcel struct {
	Manifest
	// ID identifies its content, and Place says where it is, for people.
	ID, Place string
	files     fs.FS
}

// Open reads the parcel whose files these are.
func Open(files fs.FS, place string) (Parcel, error) {
	p := Parcel{Place: place, files: files}
	file, err := openRegular(files, manifestName)
	if err != nil {
		return p, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxManifest+1))
	if err != nil {
		return p, fmt.Errorf("its manifest cannot be read: %w", err)
	}
	p.ID = fmt.Sprintf("%.8x", sha256.Sum256(text))
	p.Manifest, err = Parse(text)
	if err != nil || p.Task == nil || p.Task.Bundle.Size == 0 {
		return p, err
	}
	bundle, err := p.OpenBundle()
	if err != nil {
		return p, err
	}
	defer bundle.Close()
	if found, err := identify(io.LimitReader(bundle, p.Task.Bundle.Size+1)); err != nil || found != p.Task.Bundle {
		return p, errors.New("its bundle is cut short or damaged")
	}
	return p, nil
}

// Mentions reports whether the parcel is of a task, or says why that was skipped.
func (p Parcel) Mentions(slug string) bool {
	if p.Task != nil {
		return p.Task.Slug == slug
	}
	return slices.ContainsFunc(p.Step.Skipped, func(s Skipped) bool { return s.Slug == slug })
}

// OpenBundle is for the parcel of a task that has pieces.
func (p Parcel) OpenBundle() (fs.File, error) { return openRegular(p.files, p.Task.Bundle.fileName()) }

// openRegular follows no link, and does not wait for a pipe.
func openRegular(files fs.FS, name string) (fs.File, error) {
	switch info, err := fs.Lstat(files, name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("it lacks the file %s", name)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("its %s is a link, or else no plain file", name)
	}
	return files.Open(name)
}

func identify(content io.Reader) (Bundle, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	return Bundle{size, hex.EncodeToString(sum.Sum(nil))}, err
}

// parcelName matches what Manifest.name gives, and finds the task's slug.
var parcelName = regexp.MustCompile(`^(?:step|task-([\w.-]+))-[0-9a-f]{8}$`)

// Refusal is a parcel that is not delivered.
type Refusal struct {
	// Slug is that of its task, if that can be told.
	Slug, Place string
	Why         error
}

func (r Refusal) Error() string {
	if r.Slug == "" {
		return fmt.Sprintf("the handoff in %s is refused: %v", r.Place, r.Why)
	}
	return fmt.Sprintf("the handoff of %s, in %s, is refused: %v", r.Slug, r.Place, r.Why)
}

// Refuse gives the refusal of the parcel.
func (p Parcel) Refuse(why error) Refusal {
	r := Refusal{Place: p.Place, Why: why}
	if p.Task != nil && isSlug(p.Task.Slug) {
		r.Slug = p.Task.Slug
	}
	return r
}
