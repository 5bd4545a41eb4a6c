// Package side finds the work that an agent left beside its worktree's files: in other worktrees, on branches and in
// stashes. Each place becomes a tree, through the same checks as the main worktree's edits.
package side

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/changes"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/pathset"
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
}

// Find captures the work that the main worktree's latest capture, which may be nil, does not hold. Head is the commit
// at which Salvage last put HEAD. With an error it still returns all that it could read.
func (f *Finder) Find(ctx context.Context, head string, latest *snapshot.Tree) (sides []Work, failure error) {
	spots := slices.Concat(f.worktrees(), f.commits(head, latest))
	if len(spots) == 0 {
		return nil, nil
	}
	spots, history := f.withHistory(ctx, spots)
	main := cmp.Or(latest, &snapshot.Tree{})
	type found struct {
		Work
		changed time.Time
	}
	var all []found
	for _, s := range spots {
		capture, err := f.capture(ctx, &s, history, main)
		if err != nil {
			failure = fmt.Errorf("read the %s %s: %w", s.Kind, s.Name, err)
		}
		if side := compareSide(Work{Tree: capture, Place: s.Place}, main); side != nil {
			all = append(all, found{*side, s.changed})
		}
	}
	slices.SortStableFunc(all, func(x, y found) int {
		if x.Place.Outgrown != y.Place.Outgrown {
			if x.Place.Outgrown {
				return 1
			}
			return -1
		}
		return y.changed.Compare(x.changed)
	})
	for _, one := range all {
		held := func(other Work) bool { return other.OID == one.OID && slices.Equal(other.LeftOut, one.LeftOut) }
		if !slices.ContainsFunc(sides, held) {
			sides = append(sides, one.Work)
		}
	}
	if len(sides) > maxSides {
		return sides[:maxSides], fmt.Errorf("%d places hold work, and only the newest %d are kept", len(sides), maxSides)
	}
	return sides, failure
}

// compareSide returns nil for a side that holds nothing beyond the main capture.
func compareSide(side Work, main *snapshot.Tree) *Work {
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
	if !news && !left.LeavesOutWork() {
		return nil
	}
	side.Apart = (side.Apart || left.Lacks(work.LeftPreExisting)) && !side.Place.Outgrown
	return &side
}

// commits lists the stashes and branches that the baseline did not have, and the commits that HEAD has left behind.
func (f *Finder) commits(head string, latest *snapshot.Tree) (spots []spot) {
	r := f.main.Repo
	add := func(kind work.PlaceKind, name, commit, ref string, outgrown bool) {
		if f.main.State.Old[commit] || commit == head || commit == f.main.State.Commit ||
			slices.ContainsFunc(spots, func(s spot) bool { return s.commit == commit }) {
			return
		}
		s := spot{Place: work.Place{Kind: kind, Name: name, Outgrown: outgrown}, commit: commit}
		if info := r.Stat(r.Common, ref); ref != "" && info != nil {
			s.changed = info.ModTime()
		}
		spots = append(spots, s)
	}
	ref := "refs/stash"
	for _, stash := range slices.Backward(r.Reflog("refs/stash")) {
		add(work.InStash, stash.Commit[:7], stash.Commit, ref, false)
		ref = ""
	}
	branches := r.Refs("refs/heads")
	for _, ref := range slices.Sorted(maps.Keys(branches)) {
		add(work.OnBranch, strings.TrimPrefix(ref, "refs/heads/"), branches[ref], ref, false)
	}
	log, last := r.Reflog("HEAD"), ""
	for i, entry := range log {
		if strings.HasPrefix(entry.Message, "commit") {
			last = entry.Commit
		} else if from, left := strings.CutPrefix(entry.Message, "checkout: moving from "); left && i > 0 {
			// What was on a branch, and is on none now, the agent has thrown away.
			commit := log[i-1].Commit
			add(work.InCommit, commit[:7], commit, "", !strings.HasPrefix(from, commit))
		}
	}
	if last != "" && latest != nil && len(latest.Entries) == 0 {
		add(work.InCommit, last[:7], last, "", true)
	}
	return spots
}

// withHistory reads the commits that the agent made. It drops the spots whose commit is somebody else's, marks those
// that were built on, and adds what was staged in each stash.
func (f *Finder) withHistory(ctx context.Context, spots []spot) ([]spot, vault.History) {
	_, head := f.main.Repo.Head()
	tips := []string{head}
	for _, s := range spots {
		tips = append(tips, s.commit)
	}
	tips = slices.DeleteFunc(tips, func(commit string) bool { return commit == "" })
	known := slices.Concat([]string{f.main.State.Commit}, f.main.Repo.Fetched(), pathset.Of(f.main.State.Old))
	known = slices.DeleteFunc(known, func(name string) bool { return !gitdir.ObjectID.MatchString(name) })
	objects, ctx, cancel := f.main.Repo.Objects(ctx)
	defer cancel()
	history, _ := objects.History(ctx, append(tips, f.main.State.Commit), known) // a wrecked repository has no commits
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
	untracked := ""
	if parts := history[s.commit].Parents; s.Kind == work.InStash && len(parts) > 2 {
		untracked = parts[2]
	}
	capture, err := f.captureCommit(ctx, start, s.commit, untracked, main)
	if err == nil {
		f.captures[s.commit] = capture
	} else if !confined.OutOfRoom(err) && ctx.Err() == nil {
		return snapshot.Tree{}, nil // a commit that cannot be read is part of a wrecked repository
	}
	return capture, err
}

// Old returns all that a later search is to pass over: the commits and the other worktrees as they are now.
func (f *Finder) Old(ctx context.Context) map[string]bool {
	old, r := map[string]bool{}, f.main.Repo
	for _, stash := range r.Reflog("refs/stash") {
		old[stash.Commit] = true
	}
	for _, commit := range r.Refs("refs/heads") {
		old[commit] = true
	}
	for _, s := range f.worktrees() {
		if s.commit != "" {
			old[s.commit], old[s.linked.identity(ctx, s.commit)] = true, true
		}
	}
	return old
}
