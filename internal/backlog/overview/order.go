package overview

import (
	"slices"

	"salvage/internal/work"
)

// Candidate is a draft, as far as its place in the order of merging depends on it.
type Candidate struct {
	Name string
	// Parent names the candidate that must be merged first, or is empty.
	Parent string
	// Changes are its own, and BaseChanges what differs between the commit that it began on and the base.
	Changes, BaseChanges []work.Change
}

// Conflict says why a draft does not merge. The zero Conflict is that of one that does.
type Conflict struct {
	Paths []string
	// With names the drafts before it that it conflicts with. If it names none, it conflicts with the base.
	With []string `mask:"-"`
}

// TryMerge applies a candidate's own changes to a tree. It gives the new tree, or the paths that conflict.
type TryMerge func(tree, name string) (merged string, conflicts []string, err error)

// Ordering is an order of merging, with the candidates that have no place in it.
type Ordering struct {
	Order     []string
	Conflicts map[string]Conflict
	// Held are those whose lower draft is not in the order.
	Held   []string
	Trials int
}

// blamed bounds the drafts that are tried one by one against a draft that conflicts, which keeps the search linear.
const blamed = 3

type search struct {
	Ordering
	merge      TryMerge
	base, tree string
	// placed gives each draft in the order its candidate. The tree holds those that are applied.
	placed  map[string]Candidate
	applied map[string]bool
	touched footprints
}

// MergeOrder takes the candidates in turn, each after its lower one, and keeps those that merge onto the base together
// with all that it has kept. It tries no merge for a draft whose files nothing else touches. It is pure if merge is.
func MergeOrder(base string, candidates []Candidate, merge TryMerge) (Ordering, error) {
	s := search{
		Ordering: Ordering{Conflicts: map[string]Conflict{}}, merge: merge, base: base, tree: base,
		placed: map[string]Candidate{}, applied: map[string]bool{}, touched: footprints{},
	}
	above := map[string][]Candidate{}
	for _, c := range candidates {
		above[c.Parent] = append(above[c.Parent], c)
	}
	for queue := above[""]; len(queue) > 0; {
		c := queue[0]
		if err := s.try(c); err != nil {
			return s.Ordering, err
		}
		queue = queue[1:]
		if _, placed := s.placed[c.Name]; placed {
			queue = slices.Concat(above[c.Name], queue)
		}
	}
	for _, c := range candidates {
		if _, placed := s.placed[c.Name]; !placed && s.Conflicts[c.Name].Paths == nil {
			s.Held = append(s.Held, c.Name)
		}
	}
	return s.Ordering, nil
}

func (s *search) try(c Candidate) error {
	rivals, moved := s.touched.meeting(c.Changes), footprints{}
	moved.add("", c.BaseChanges)
	behind := len(moved.meeting(c.Changes)) > 0
	if len(rivals) > 0 || behind {
		tree, conflicts, err := s.after(rivals, c.Name)
		if err != nil {
			return err
		} else if conflicts != nil {
			return s.blame(c, conflicts, rivals, behind)
		}
		s.tree, s.applied[c.Name] = tree, true
	}
	s.Order, s.placed[c.Name] = append(s.Order, c.Name), c
	s.touched.add(c.Name, c.Changes)
	return nil
}

// after tries a draft on the tree, to which it first adds those of its rivals that the tree lacks. They met nothing
// when they were placed, so they merge, and in any order.
func (s *search) after(rivals []string, name string) (string, []string, error) {
	for _, rival := range rivals {
		if s.applied[rival] {
			continue
		}
		merged, conflicts, err := s.trial(s.tree, rival)
		if err != nil {
			return "", nil, err
		} else if conflicts == nil {
			s.tree, s.applied[rival] = merged, true
		}
	}
	return s.trial(s.tree, name)
}

func (s *search) trial(tree, name string) (string, []string, error) {
	s.Trials++
	return s.merge(tree, name)
}

// blame finds what a draft conflicts with: the base, or else some of the drafts that touch the same paths.
func (s *search) blame(c Candidate, paths, rivals []string, behind bool) error {
	chain := map[string]bool{}
	for lower := c.Parent; lower != ""; lower = s.placed[lower].Parent {
		chain[lower] = true
	}
	rivals = slices.DeleteFunc(rivals, func(name string) bool { return chain[name] })
	if behind && c.Parent == "" && len(rivals) > 0 {
		if _, conflicts, err := s.trial(s.base, c.Name); err != nil || conflicts != nil {
			s.Conflicts[c.Name] = Conflict{Paths: conflicts}
			return err
		}
	}
	suspects := slices.DeleteFunc(slices.Clone(rivals), func(name string) bool {
		inConflict := func(c work.Change) bool { return slices.Contains(paths, c.Path) }
		return !slices.ContainsFunc(s.placed[name].Changes, inConflict)
	})
	// Git reports a clash between a file and a directory under a name that neither draft has.
	if len(suspects) == 0 && !behind {
		suspects = rivals
	}
	with, err := s.culprits(c, suspects)
	s.Conflicts[c.Name] = Conflict{Paths: paths, With: with}
	return err
}

// culprits narrows suspects down to those with which a draft conflicts two by two. If it finds none, they all stand.
func (s *search) culprits(c Candidate, suspects []string) (found []string, err error) {
	if len(suspects) < 2 || len(suspects) > blamed || c.Parent != "" {
		return suspects, nil
	}
	for _, name := range suspects {
		tree, conflicts, err := s.trial(s.base, name)
		if err == nil && conflicts == nil {
			_, conflicts, err = s.trial(tree, c.Name)
		}
		if err != nil {
			return nil, err
		} else if conflicts != nil {
			found = append(found, name)
		}
	}
	if found == nil {
		return suspects, nil
	}
	return found, nil
}
