package backlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"salvage/internal/backlog/overview"
	"salvage/internal/backlog/stack"
	"salvage/internal/git/vault"
	"salvage/internal/work"
)

// inMergeOrder adds each draft's changes to an overview, and finds the order in which the ready ones merge. If git
// fails, the overview says so and is otherwise as it was.
func (b Backlog) inMergeOrder(ctx context.Context, o overview.Overview) (overview.Overview, error) {
	m := mergeTrial{vault: b.Vault, tasks: map[string]*overview.Task{}, roots: map[string]string{}}
	for i, t := range o.Tasks {
		slug := work.Slug(t.Name)
		m.tasks[slug] = &o.Tasks[i]
		if t.Draft == nil {
			continue
		}
		m.roots[slug] = b.History.Branches[t.Draft.Root]
		if m.roots[slug] == "" {
			base, err := b.Tracker.Base(ctx, "")
			if err != nil {
				return o, err
			}
			m.roots[slug] = base.Commit
		}
	}

	readyByRoot, err := m.measure(ctx)
	for _, root := range slices.Sorted(maps.Keys(readyByRoot)) {
		ordering, failure := overview.MergeOrder(root, readyByRoot[root], m.try(ctx))
		err = cmp.Or(err, failure)
		o.Adopt(ordering)
	}
	if err != nil {
		o.Untried = err.Error()
	}
	o.Sort()
	return o, nil
}

// mergeTrial merges drafts in Salvage's own repository, to see which fit together.
type mergeTrial struct {
	vault *vault.Vault
	// tasks and roots are by slug. A draft's root is the commit that its work would in the end be merged onto.
	tasks map[string]*overview.Task
	roots map[string]string
}

// measure gives each draft its own changes, and lists the ready ones by their roots, oldest first.
func (m mergeTrial) measure(ctx context.Context) (map[string][]overview.Candidate, error) {
	slugs := slices.SortedFunc(maps.Keys(m.roots), func(a, b string) int {
		return cmp.Or(cmp.Compare(m.tasks[a].Draft.Number, m.tasks[b].Draft.Number), cmp.Compare(a, b))
	})
	var pairs [][2]string
	for _, slug := range slugs {
		pairs = append(pairs, [2]string{m.roots[slug], m.tasks[slug].Draft.Head})
	}
	mergeBases, err := m.vault.ForkPoints(ctx, pairs)
	if err != nil {
		return nil, fmt.Errorf("fetch the drafts: %w", err)
	}

	readyByRoot := map[string][]overview.Candidate{}
	rootChanges := map[[2]string][]work.Change{}
	for i, slug := range slugs {
		t, root := m.tasks[slug], m.roots[slug]
		err := m.findChanges(ctx, t.Draft, root, mergeBases[pairs[i]])
		span := [2]string{t.Draft.From, root}
		if _, known := rootChanges[span]; !known && err == nil && t.State == overview.Ready && t.Draft.From != root {
			rootChanges[span], err = m.vault.Changes(ctx, t.Draft.From, root)
		}
		if err != nil {
			return nil, fmt.Errorf("compare the draft of %s with its target: %w", slug, err)
		}
		if t.State != overview.Ready {
			continue
		}
		c := overview.Candidate{Name: slug, Parent: t.Draft.Parent, Changes: t.Draft.Changes, BaseChanges: rootChanges[span]}
		if parent := m.tasks[c.Parent]; parent != nil && parent.IsInBase() {
			c.Parent = ""
		}
		readyByRoot[root] = append(readyByRoot[root], c)
	}
	return readyByRoot, nil
}

func (m mergeTrial) findChanges(ctx context.Context, d *overview.Draft, root, mergeBase string) (err error) {
	// Most drafts begin at their merge base, and asking git again would double the time for hundreds of them.
	if d.From == "" || d.From != mergeBase {
		start, err := stack.FindStart(ctx, m.vault, stack.Work{Head: d.Head, Upstream: d.From}, root)
		if err != nil && !errors.Is(err, stack.ErrUnrelated) {
			return err
		}
		// A draft that shares no history with its target differs from it in all that it has.
		d.From = cmp.Or(start.Commit, root)
	}
	d.Changes, err = m.vault.Changes(ctx, d.From, d.Head)
	return err
}

func (m mergeTrial) try(ctx context.Context) overview.TryMerge {
	return func(tree, slug string) (string, []string, error) {
		draft := m.tasks[slug].Draft
		merged, err := m.vault.Merge(ctx, draft.From, draft.Head, tree)
		return merged.Tree, merged.Conflicting, err
	}
}
