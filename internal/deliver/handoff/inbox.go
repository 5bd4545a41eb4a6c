package handoff

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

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
