package handoff

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"salvage/internal/github/artifact"
)

// Found is all that a run's jobs have handed over.
type Found struct {
	// parcels has the newest version of each parcel, by its name, and broken the names of those that were refused.
	parcels  map[string]Parcel
	broken   map[string]bool
	refusals []Refusal
	open     []io.Closer
}

// ReadFolder finds the parcels in a folder, which need not exist. They may lie a few directories down, as after the
// download of several artifacts.
func ReadFolder(dir, shown string) (*Found, error) {
	f := &Found{parcels: map[string]Parcel{}, broken: map[string]bool{}}
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	f.open = append(f.open, root)
	entries := 0
	return f, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		_, unread := root.Lstat(path.Join(name, manifestName))
		switch entries++; {
		case err != nil:
			return err
		case entries > maxEntries:
			return fmt.Errorf("it has over %d entries; give the handoff a folder of its own", maxEntries)
		case entry.Type()&fs.ModeSymlink != 0:
			f.refuse(entry.Name(), Parcel{Place: filepath.Join(shown, name)}, errors.New("it is a link"))
		case !entry.IsDir():
		case unread == nil || parcelName.MatchString(entry.Name()):
			files, _ := fs.Sub(root.FS(), name) // the walk gives only valid names
			if p, err := Open(files, filepath.Join(shown, name)); err != nil {
				f.refuse(entry.Name(), p, err)
			} else {
				f.add(p)
			}
			return fs.SkipDir
		case strings.Count(name, "/") >= maxDepth:
			return fs.SkipDir
		}
		return nil
	})
}

func (f *Found) add(p Parcel) {
	if known, twice := f.parcels[p.name()]; !twice || p.Serial > known.Serial {
		f.parcels[p.name()] = p
	} else if p.Serial == known.Serial && p.ID != known.ID {
		f.parcels[p.name()+p.ID] = p // the inbox refuses two for one task
	}
}

func (f *Found) refuse(name string, p Parcel, why error) {
	refusal := p.Refuse(why)
	if match := parcelName.FindStringSubmatch(name); match != nil && isSlug(match[1]) {
		refusal.Slug = match[1]
	}
	f.broken[name], f.refusals = true, append(f.refusals, refusal)
}

// RunAgain is the remedy for a publishing job that has failed. Running all jobs again would pay the agents twice, and
// put this attempt's artifacts out of reach.
const RunAgain = `Choose "Re-run failed jobs", or re-run this job alone; never "Re-run all jobs", which drops the work.`

const artifactPrefix = "salvage-handoff-"

// artifactName finds a parcel's name and its serial. An upload that had to be begun again has a suffix.
var artifactName = regexp.MustCompile(`^` + artifactPrefix + `(.+)\.([0-9]{1,9})(?:-2)?$`)

// AddArtifacts adds the parcels that the folder lacks, or has an older version of. It downloads them into a directory.
// A version that is damaged, as by a runner that vanished while it uploaded, gives way to the one before.
func (f *Found) AddArtifacts(ctx context.Context, store artifact.Config, into string) error {
	all, err := artifact.List(ctx, store)
	if err != nil {
		return err
	}
	type version struct {
		artifact.Artifact
		parcel string
		serial int
	}
	var versions []version
	for _, a := range all {
		if match := artifactName.FindStringSubmatch(a.Name); match != nil {
			serial, _ := strconv.Atoi(match[2]) // nine digits always fit
			versions = append(versions, version{a, match[1], serial})
		}
	}
	slices.SortFunc(versions, func(a, b version) int {
		return cmp.Or(cmp.Compare(a.parcel, b.parcel), cmp.Compare(b.serial, a.serial))
	})
	for i, v := range versions {
		known, have := f.parcels[v.parcel]
		if f.broken[v.parcel] || have && known.Serial >= v.serial {
			continue
		}
		file, place := filepath.Join(into, fmt.Sprintf("handoff-%d.zip", i)), "the run's artifact "+v.Name
		// An older version must not stand in for one that another try may get.
		if err := artifact.Download(ctx, store, v.Artifact, file, maxBundle+2*maxManifest); err != nil {
			delete(f.parcels, v.parcel)
			f.refuse(v.parcel, Parcel{Place: place}, fmt.Errorf("%w. %s", err, RunAgain))
		} else if p, err := f.openZip(file, place); err == nil {
			f.add(p)
		} else if !have && (i+1 == len(versions) || versions[i+1].parcel != v.parcel) {
			f.refuse(v.parcel, p, err)
		}
	}
	return nil
}

// openZip unpacks nothing, so no name in the archive becomes a path.
func (f *Found) openZip(file, place string) (Parcel, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return Parcel{Place: place}, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	f.open = append(f.open, archive)
	return Open(archive, place)
}

// Close ends the reading of bundles.
func (f *Found) Close() {
	for _, file := range f.open {
		file.Close()
	}
}
