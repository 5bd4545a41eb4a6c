package work

import "slices"

// Conflicts are the files that git could not merge when a draft's target was merged into it. They are left to an agent.
type Conflicts struct {
	// Conflicting lists all of them.
	Conflicting []string `json:"conflicts,omitempty"`
	// Unmarked lists those whose conflict shows in no markers: a binary file, an edit against a deletion, a rename or
	// a mode. Git has simply kept one side, so the file cannot tell whether anybody has resolved it.
	Unmarked []string `json:"unmarked_conflicts,omitempty"`
	// Decided is set once an agent that was told of the unmarked ones has ended well and declared itself done.
	Decided bool `json:"conflicts_decided,omitempty"`
}

// Any reports whether there is a conflict at all.
func (c Conflicts) Any() bool { return len(c.Conflicting) > 0 }

// Undecided returns the unmarked conflicts that still wait for an agent's word.
func (c Conflicts) Undecided() []string {
	if c.Decided {
		return nil
	}
	return c.Unmarked
}

// Plus returns these conflicts together with those of a later merge.
func (c Conflicts) Plus(later Conflicts) Conflicts {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Conflicts{
		Conflicting: union(c.Conflicting, later.Conflicting),
		Unmarked:    union(c.Unmarked, later.Unmarked),
		Decided:     c.Decided && len(later.Unmarked) == 0,
	}
}
