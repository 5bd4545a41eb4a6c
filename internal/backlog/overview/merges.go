package overview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"salvage/internal/backlog/plan"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// Git is Salvage's own repository.
type Git interface {
	ForkPoints(ctx context.Context, pairs [][2]string) (map[[2]string]string, error)
	Changes(ctx context.Context, from, to string) ([]work.Change, error)
	MergeOnto(ctx context.Context, from, to, onto string) (string, error)
}

// Order adds each draft's changes, and finds the order in which the ready ones merge. Tips gives the commit of each
// branch, and under "" that of the base. If git fails, the overview says so and is otherwise as it was.
func (o Overview) Order(ctx context.Context, git Git, tips map[string]string) Overview {
	o.Tasks = slices.Clone(o.Tasks)
	m := merges{git: git, tips: tips, bySlug: map[string]*Task{}, forks: map[string]string{}}
	for i, t := range o.Tasks {
		if t.Draft != nil {
			o.Tasks[i].Draft = new(*t.Draft)
		}
		m.bySlug[work.Slug(t.Name)] = &o.Tasks[i]
	}
	byRoot, err := m.measure(ctx)
	places := map[string]int{}
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		ordering, failure := MergeOrder(root, byRoot[root], m.merge(ctx))
		err, o.Trials = cmp.Or(err, failure), o.Trials+ordering.Trials
		for _, slug := range ordering.Order {
			places[m.bySlug[slug].Name] = len(places)
		}
		for slug, conflict := range ordering.Conflicts {
			m.bySlug[slug].State, m.bySlug[slug].Draft.Conflict = Conflicting, conflict
		}
		for _, slug := range ordering.Held {
			m.bySlug[slug].State = Held
		}
	}
	if err != nil {
		o.Untried = err.Error()
	}
	o.sort(places)
	return o
}

type merges struct {
	git    Git
	tips   map[string]string
	bySlug map[string]*Task
	// forks gives, by slug, the commit after which a draft's own changes begin.
	forks map[string]string
}

// root is the commit that a draft's work would in the end be merged onto.
func (m merges) root(d *Draft) string { return cmp.Or(m.tips[d.Root], m.tips[""]) }

// measure gives each draft its changes, and lists the ready ones by their roots, oldest first.
func (m merges) measure(ctx context.Context) (map[string][]Candidate, error) {
	var slugs []string
	pairs := map[string][2]string{}
	for slug, t := range m.bySlug {
		if d := t.Draft; d != nil {
			slugs, pairs[slug] = append(slugs, slug), [2]string{cmp.Or(d.From, m.tips[d.Target], m.root(d)), d.Head}
		}
	}
	slices.SortFunc(slugs, func(a, b string) int {
		return cmp.Or(cmp.Compare(m.bySlug[a].Draft.Number, m.bySlug[b].Draft.Number), cmp.Compare(a, b))
	})
	wanted := slices.Collect(maps.Values(pairs))
	for _, slug := range slugs {
		root := m.root(m.bySlug[slug].Draft)
		wanted = append(wanted, [2]string{root, root})
	}
	forks, err := m.git.ForkPoints(ctx, wanted)
	if err != nil {
		return nil, fmt.Errorf("fetch the drafts: %w", err)
	}
	byRoot, moved := map[string][]Candidate{}, map[[2]string][]work.Change{}
	for _, slug := range slugs {
		t := m.bySlug[slug]
		// A draft that shares no history with its target differs from it in all that it has.
		fork, root := cmp.Or(forks[pairs[slug]], pairs[slug][0]), m.root(t.Draft)
		m.forks[slug] = fork
		t.Draft.Changes, err = m.git.Changes(ctx, fork, t.Draft.Head)
		key := [2]string{fork, root}
		if _, known := moved[key]; !known && err == nil && fork != root && t.State == Ready {
			moved[key], err = m.git.Changes(ctx, fork, root)
		}
		if err != nil {
			return nil, fmt.Errorf("compare the draft of %s with its target: %w", slug, err)
		}
		c := Candidate{Name: slug, Parent: t.Draft.Parent, Changes: t.Draft.Changes, BaseChanges: moved[key]}
		// Once its lower draft is merged, a draft goes onto the base.
		if lower := m.bySlug[c.Parent]; lower != nil && lower.Draft == nil && lower.dealtWith() {
			c.Parent = ""
		}
		if t.State == Ready {
			byRoot[root] = append(byRoot[root], c)
		}
	}
	return byRoot, nil
}

// dealtWith reports whether what stands on a task may go onto the base.
func (t Task) dealtWith() bool {
	return t.State == Merged || t.State == Done || t.Skip.Reason == plan.DraftMerged
}

func (m merges) merge(ctx context.Context) Merge {
	return func(tree, slug string) (string, []string, error) {
		merged, err := m.git.MergeOnto(ctx, m.forks[slug], m.bySlug[slug].Draft.Head, tree)
		if conflict, ok := errors.AsType[*vault.ConflictError](err); ok {
			return "", append([]string{}, conflict.Paths...), nil
		}
		return merged, nil, err
	}
}
