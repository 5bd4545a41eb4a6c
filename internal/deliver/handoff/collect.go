package handoff

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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

// Inbox is what a publishing job has yet to deliver.
type Inbox struct {
	// Steps are the parcels that are of no task, oldest run first.
	Steps []Parcel
	// Refusals are known before anything is delivered.
	Refusals []Refusal
	tasks    map[string][]Parcel
}

// Inbox sorts the parcels by task. A job of a matrix, which has an index, takes only those with the same.
func (f *Found) Inbox(jobIndex string) *Inbox {
	in := &Inbox{Refusals: slices.Clone(f.refusals), tasks: map[string][]Parcel{}}
	for _, p := range slices.SortedFunc(maps.Values(f.parcels), byRun) {
		switch {
		case jobIndex != "" && p.JobIndex != jobIndex:
		case p.Task == nil:
			in.Steps = append(in.Steps, p)
		default:
			in.tasks[p.Task.Slug] = append(in.tasks[p.Task.Slug], p)
		}
	}
	for _, step := range in.Steps {
		for _, slug := range step.Step.Tasks {
			ofStep := func(p Parcel) bool { return p.Writer == step.Writer }
			if !slices.ContainsFunc(in.tasks[slug], ofStep) && in.Refusal(slug) == nil {
				missing := errors.New("the task is listed there, and its own folder is missing")
				in.Refusals = append(in.Refusals, Refusal{slug, step.Place, missing})
			}
		}
	}
	for _, slug := range in.Slugs() {
		parcels := in.tasks[slug]
		for i, p := range parcels[1:] {
			if before := parcels[i]; !p.repeats(before) && in.Refusal(slug) == nil {
				in.Refusals = append(in.Refusals, p.Refuse(fmt.Errorf("%s is for the same task; give each task to one job",
					before.Place)))
			}
		}
		if in.Refusal(slug) != nil {
			delete(in.tasks, slug)
		}
	}
	return in
}

func byRun(a, b Parcel) int {
	return cmp.Or(cmp.Compare(len(a.Run), len(b.Run)), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Place, b.Place))
}

// repeats reports whether a parcel is from another attempt of the same run of a workflow.
func (p Parcel) repeats(other Parcel) bool {
	id, _, _ := strings.Cut(p.Run, "-")
	return p.Run != other.Run && strings.HasPrefix(other.Run, id+"-")
}

// Empty reports whether nothing at all was found.
func (in *Inbox) Empty() bool { return len(in.Steps)+len(in.Refusals)+len(in.tasks) == 0 }

// Slugs lists the tasks whose parcels nobody has taken.
func (in *Inbox) Slugs() []string { return slices.Sorted(maps.Keys(in.tasks)) }

// Waiting gives all parcels that nobody has taken, those of steps included.
func (in *Inbox) Waiting() []Parcel {
	all := slices.Clone(in.Steps)
	for _, slug := range in.Slugs() {
		all = append(all, in.tasks[slug]...)
	}
	return all
}

// Take removes a task's parcels and gives them, oldest attempt first.
func (in *Inbox) Take(slug string) []Parcel {
	defer delete(in.tasks, slug)
	return in.tasks[slug]
}

// Refusal is that of a task, or nil.
func (in *Inbox) Refusal(slug string) error {
	if i := slices.IndexFunc(in.Refusals, func(r Refusal) bool { return r.Slug == slug }); i >= 0 {
		return in.Refusals[i]
	}
	return nil
}

// LastStep is the zero Step if there is none.
func (in *Inbox) LastStep() Step {
	if len(in.Steps) == 0 {
		return Step{}
	}
	return *in.Steps[len(in.Steps)-1].Step
}
