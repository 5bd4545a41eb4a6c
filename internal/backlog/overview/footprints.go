package overview

import (
	"path"

	"salvage/internal/work"
)

// footprints gives the drafts that did a thing to a path.
type footprints map[footprint][]string

type footprint struct {
	did  deed
	path string
}

type deed int

const (
	changedFile deed = iota
	addedBelow
	deletedBelow
)

// marks gives what a change does, each with what another may do only at the risk of a conflict. A file can take the
// place of a directory, and git moves a file that is added to a directory which the other side renamed.
func marks(c work.Change) (done, risky []footprint) {
	done = []footprint{{changedFile, c.Path}}
	risky = []footprint{{changedFile, c.Path}, {addedBelow, c.Path}, {deletedBelow, c.Path}}
	did, other := addedBelow, deletedBelow
	if c.Kind == work.FileDeleted {
		did, other = other, did
	}
	for dir := path.Dir(c.Path); dir != "." && c.Kind != work.FileEdited; dir = path.Dir(dir) {
		done, risky = append(done, footprint{did, dir}), append(risky, footprint{changedFile, dir}, footprint{other, dir})
	}
	return done, risky
}

func (f footprints) add(name string, changes []work.Change) {
	for _, c := range changes {
		done, _ := marks(c)
		for _, mark := range done {
			if by := f[mark]; len(by) == 0 || by[len(by)-1] != name {
				f[mark] = append(by, name)
			}
		}
	}
}

// meeting lists the drafts with which some changes may conflict.
func (f footprints) meeting(changes []work.Change) (names []string) {
	seen := map[string]bool{}
	for _, c := range changes {
		_, risky := marks(c)
		for _, mark := range risky {
			for _, name := range f[mark] {
				if !seen[name] {
					seen[name], names = true, append(names, name)
				}
			}
		}
	}
	return names
}
