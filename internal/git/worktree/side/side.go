// Package side finds the work that an agent left beside its worktree's files: in other worktrees, on branches, in
// stashes, in submodules and under ignored names. Each place becomes a tree, through the same checks as the main
// worktree's edits.
package side

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/changes"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/work"
)

// maxSides bounds the places from which side work is kept. Each takes a push.
const maxSides = 100

// Work is what one place holds, laid over the main worktree's base.
type Work struct {
	snapshot.Tree
	Place work.Place
	// Apart says that it changes a file which the main worktree's capture does not.
	Apart bool
}

// Finder finds the side work of one baseline, and remembers what it would otherwise have to read again.
type Finder struct {
	main    *changes.Finder
	builder *snapshot.Builder
	// captures are by commit. outgrown holds the commits that were once in HEAD's history, which pinning replaces.
	captures map[string]snapshot.Tree
	outgrown map[string]bool
	linked   map[string]*linkedTree

	// Written holds the outermost ignored paths that the agent has added, as FindWritten last saw them.
	Written map[string]bool
	notAgents
	// inside holds the linked worktrees that lay in the main one then.
	inside         map[string]bool
	ignoredLeftOut []work.LeftOut
}

// New returns a Finder for what lies beside a main worktree.
func New(main *changes.Finder, builder *snapshot.Builder) *Finder {
	return &Finder{
		main: main, builder: builder,
		captures: map[string]snapshot.Tree{}, outgrown: map[string]bool{}, linked: map[string]*linkedTree{},
	}
}

// spot is a place that may hold side work.
type spot struct {
	work.Place
	// commit is what the place holds or, in a worktree, what is checked out there.
	commit string
	// changed is when the place last changed, if its commit's time is too coarse or too early to tell.
	changed time.Time
	linked  *linkedTree
	// dir is the repository's directory, if it is a nested one.
	dir     string
	isStash bool
}

// Find captures the work that the main worktree's latest capture, which was built from a survey, does not hold: the
// newest first, then what is outgrown, then what is only kept. Head is the commit at which Salvage last put HEAD. With
// an error it still returns all that it could read.
func (f *Finder) Find(
	ctx context.Context, root *os.Root, head string, main *snapshot.Tree, survey *snapshot.Survey,
) (sides []Work, _ error) {
	all, failure := f.candidates(ctx, head, main)
	kept, err := f.submoduleEdits(ctx, root, survey)
	for _, dir := range slices.Sorted(maps.Keys(survey.Disk.Nested)) {
		if !survey.Linked[dir] {
			more, nestedErr := f.nestedWork(ctx, dir, main)
			kept, err = append(kept, more...), errors.Join(err, nestedErr)
		}
	}
	ignored, ignoredErr := f.ignoredWork(ctx, root)
	for _, side := range slices.Concat(all, kept, []Work{ignored}) {
		held := func(other Work) bool { return other.OID == side.OID && slices.Equal(other.LeftOut, side.LeftOut) }
		if compareSide(&side, main) && !slices.ContainsFunc(sides, held) {
			sides = append(sides, side)
		}
	}
	if len(sides) > maxSides {
		return sides[:maxSides], fmt.Errorf("%d places hold work, and only the newest %d are kept", len(sides), maxSides)
	}
	return sides, errors.Join(failure, err, ignoredErr)
}

// candidates captures the places whose work could be a draft, in the order of Find.
func (f *Finder) candidates(ctx context.Context, head string, main *snapshot.Tree) (all []Work, failure error) {
	spots := slices.Concat(f.worktrees(), f.commits(head, main))
	if len(spots) == 0 {
		return nil, nil
	}
	spots, history := f.withHistory(ctx, spots)
	changed := map[work.Place]time.Time{}
	for _, s := range spots {
		tree, err := f.capture(ctx, &s, history, main)
		if err != nil {
			failure = fmt.Errorf("read the %s %s: %w", s.Kind, s.Name, err)
		}
		all = append(all, Work{Tree: tree, Place: s.Place})
		changed[s.Place] = s.changed
		if s.Outgrown {
			changed[s.Place] = s.changed.AddDate(-1000, 0, 0) // so that it comes after all that are not
		}
	}
	slices.SortStableFunc(all, func(x, y Work) int { return changed[y.Place].Compare(changed[x.Place]) })
	return all, failure
}

// compareSide sets Apart, and reports whether a side holds anything beyond the main capture.
func compareSide(side *Work, main *snapshot.Tree) bool {
	news := false
	for name, entry := range side.Entries {
		inMain, changed := main.Entries[name]
		news, side.Apart = news || !changed || inMain != entry, side.Apart || !changed
	}
	if side.Place.Outgrown {
		side.LeftOut = slices.DeleteFunc(slices.Clone(side.LeftOut), func(l work.LeftOut) bool {
			return slices.Contains(main.LeftOut, l)
		})
	}
	left := work.Snapshot{LeftOut: side.LeftOut}
	side.Apart = (side.Apart || left.Lacks(work.LeftPreExisting)) && !side.Place.Outgrown && !side.Place.KeepOnly()
	return news || left.LeavesOutWork()
}

// stashesAndBranches lists those of a repository that the baseline did not have.
func (f *Finder) stashesAndBranches(r gitdir.Repo) (spots []spot) {
	add := func(kind work.PlaceKind, name, commit, ref string) {
		s := spot{Place: work.Place{Kind: kind, Name: name}, commit: commit, isStash: kind == work.InStash}
		if info := r.Stat(r.Common, ref); ref != "" && info != nil {
			s.changed = info.ModTime()
		}
		if !f.main.State.Old[commit] {
			spots = append(spots, s)
		}
	}
	ref := "refs/stash"
	for _, stash := range slices.Backward(r.Reflog("refs/stash")) {
		add(work.InStash, stash.Commit[:7], stash.Commit, ref)
		ref = ""
	}
	branches := r.Refs("refs/heads")
	for _, ref := range slices.Sorted(maps.Keys(branches)) {
		add(work.OnBranch, strings.TrimPrefix(ref, "refs/heads/"), branches[ref], ref)
	}
	return spots
}

// commits lists the main repository's new stashes and branches, and the commits that HEAD has left behind.
func (f *Finder) commits(head string, main *snapshot.Tree) []spot {
	r := f.main.Repo
	spots := f.stashesAndBranches(r)
	add := func(commit string, outgrown bool) {
		place := work.Place{Kind: work.InCommit, Name: commit[:7], Outgrown: outgrown}
		spots = append(spots, spot{Place: place, commit: commit})
	}
	log, last := r.Reflog("HEAD"), ""
	for i, entry := range log {
		if strings.HasPrefix(entry.Message, "commit") {
			last = entry.Commit
		} else if from, left := strings.CutPrefix(entry.Message, "checkout: moving from "); left && i > 0 {
			// What was on a branch, and is on none now, the agent has thrown away.
			commit := log[i-1].Commit
			add(commit, !strings.HasPrefix(from, commit))
		}
	}
	if last != "" && len(main.Entries) == 0 {
		add(last, true)
	}
	seen := map[string]bool{head: true, f.main.State.Commit: true}
	return slices.DeleteFunc(spots, func(s spot) bool {
		defer func() { seen[s.commit] = true }()
		return seen[s.commit] || f.main.State.Old[s.commit]
	})
}

// ownHistory returns the commits that lead to some spots, and that were neither fetched nor are among some known ones.
func ownHistory(ctx context.Context, r gitdir.Repo, spots []spot, known ...string) vault.History {
	var tips []string
	for _, s := range spots {
		tips = append(tips, s.commit)
	}
	isNoID := func(name string) bool { return !gitdir.ObjectID.MatchString(name) }
	tips, known = slices.DeleteFunc(tips, isNoID), slices.DeleteFunc(slices.Concat(known, r.Fetched()), isNoID)
	history, _ := r.Objects().History(ctx, tips, known) // a wrecked repository has no commits
	return history
}

// withHistory reads the commits that the agent made. It drops the spots whose commit is somebody else's, marks those
// that were built on, and adds what was staged in each stash.
func (f *Finder) withHistory(ctx context.Context, spots []spot) ([]spot, vault.History) {
	_, head := f.main.Repo.Head()
	known := append(pathset.Of(f.main.State.Old), f.main.State.Commit)
	history := ownHistory(ctx, f.main.Repo, append([]spot{{commit: head}}, spots...), known...)

	living, checkedOut := []string{head}, map[string]bool{head: true}
	for _, s := range spots {
		if s.linked != nil {
			checkedOut[s.commit] = true
		}
		if s.Kind != work.InStash && !s.Outgrown {
			living = append(living, s.commit)
		}
	}
	builtOn := history.Before(living...)
	var kept []spot
	for _, s := range spots {
		commit, own := history[s.commit]
		if s.linked == nil {
			if !own || s.Kind == work.InCommit && builtOn[s.commit] {
				continue
			}
			f.outgrown[s.commit] = f.outgrown[s.commit] || builtOn[s.commit] || checkedOut[s.commit]
			s.Outgrown = s.Outgrown || f.outgrown[s.commit]
		}
		if s.changed.IsZero() {
			s.changed = commit.Time
		}
		kept = append(kept, s)
		if s.Kind == work.InStash && len(commit.Parents) > 1 {
			staged := work.Place{Kind: work.InStash, Name: s.Name + "^2", Outgrown: true}
			kept = append(kept, spot{Place: staged, commit: commit.Parents[1], changed: s.changed})
		}
	}
	return kept, history
}

// capture takes the changes that a spot has made since it left the history that the agent was given.
func (f *Finder) capture(
	ctx context.Context, s *spot, history vault.History, main *snapshot.Tree,
) (snapshot.Tree, error) {
	start := history.Start(s.commit)
	if start == "" || history.Before(s.commit)[f.main.State.Commit] {
		start = f.main.State.Commit
	}
	if s.linked != nil {
		return s.linked.capture(ctx, f.builder, start, &s.changed)
	}
	if capture, known := f.captures[s.commit]; known {
		return capture, nil
	}
	capture, err := f.captureCommit(ctx, *s, start, history, main)
	if err == nil {
		f.captures[s.commit] = capture
	}
	return capture, unlessWrecked(ctx, err)
}

// NoteOld sets all that a later search is to pass over: the commits and the other worktrees as they are now.
func (f *Finder) NoteOld(ctx context.Context) {
	old := map[string]bool{}
	f.main.State.Old = nil
	for _, dir := range append(pathset.Of(f.main.State.Disk.Nested), ".") {
		for _, s := range f.stashesAndBranches(f.main.Dir.NestedRepo(dir)) {
			old[s.commit] = true
		}
	}
	for _, s := range f.worktrees() {
		if s.commit != "" {
			old[s.commit], old[s.linked.identity(ctx, s.commit)] = true, true
		}
	}
	f.main.State.Old = old
}
