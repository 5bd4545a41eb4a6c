package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/worktree/confined"
	"salvage/internal/worktree/gitdir"
	"salvage/internal/worktree/pathset"
)

// maxSides bounds the places from which side work is kept. Each takes a push.
const maxSides = 100

// Side is work that the agent left beside the worktree's files: in another worktree, on a branch or in a stash.
type Side struct {
	Capture
	Place work.Place
	// Apart says that it changes a file which the worktree's own capture does not.
	Apart bool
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

// sideFinder finds the side work of one baseline, and remembers what it would otherwise have to read again.
type sideFinder struct {
	main *Baseline
	// captures are by commit. outgrown holds the commits that were once in HEAD's history, which Pin replaces.
	captures map[string]Capture
	outgrown map[string]bool
	linked   map[string]*linkedTree
}

func newSideFinder(b *Baseline) *sideFinder {
	return &sideFinder{b, map[string]Capture{}, map[string]bool{}, map[string]*linkedTree{}}
}

// SideWork captures the agent's work that the latest capture does not hold: the newest first, but what is outgrown
// last. With an error it still gives all that it could read.
func (b *Baseline) SideWork(ctx context.Context) ([]Side, error) {
	if b.dir.ReadOnly { // the branches and stashes of a user's own checkout are theirs
		return nil, nil
	}
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	return b.sides.find(ctx)
}

func (f *sideFinder) find(ctx context.Context) (sides []Side, failure error) {
	b := f.main
	spots := slices.Concat(f.worktrees(), f.commits())
	if len(spots) == 0 {
		return nil, nil
	}
	spots, history := f.withHistory(ctx, spots)
	main := cmp.Or(b.last, &Capture{})
	type found struct {
		Side
		changed time.Time
	}
	var all []found
	for _, s := range spots {
		capture, err := f.capture(ctx, &s, history)
		if err != nil {
			failure = fmt.Errorf("read the %s %s: %w", s.Kind, s.Name, err)
		}
		if side := compareSide(Side{Capture: capture, Place: s.Place}, main); side != nil {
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
		held := func(other Side) bool { return other.Tree == one.Tree && slices.Equal(other.LeftOut, one.LeftOut) }
		if !slices.ContainsFunc(sides, held) {
			sides = append(sides, one.Side)
		}
	}
	if len(sides) > maxSides {
		return sides[:maxSides], fmt.Errorf("%d places hold work, and only the newest %d are kept", len(sides), maxSides)
	}
	return sides, failure
}

// compareSide gives nil for a side that holds nothing beyond the main capture.
func compareSide(side Side, main *Capture) *Side {
	news := false
	for name, entry := range side.entries {
		inMain, changed := main.entries[name]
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
func (f *sideFinder) commits() (spots []spot) {
	b, r := f.main, f.main.repo
	add := func(kind work.PlaceKind, name, commit, ref string, outgrown bool) {
		if b.state.Old[commit] || commit == b.head || commit == b.state.Commit ||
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
	if last != "" && f.main.last != nil && len(f.main.last.entries) == 0 {
		add(work.InCommit, last[:7], last, "", true)
	}
	return spots
}

// withHistory reads the commits that the agent made. It drops the spots whose commit is somebody else's, marks those
// that were built on, and adds what was staged in each stash.
func (f *sideFinder) withHistory(ctx context.Context, spots []spot) ([]spot, vault.History) {
	b := f.main
	_, head := b.repo.Head()
	tips := []string{head}
	for _, s := range spots {
		tips = append(tips, s.commit)
	}
	tips = slices.DeleteFunc(tips, func(commit string) bool { return commit == "" })
	known := slices.Concat([]string{b.state.Commit}, b.repo.Fetched(), pathset.Of(b.state.Old))
	known = slices.DeleteFunc(known, func(name string) bool { return !gitdir.ObjectID.MatchString(name) })
	objects, ctx, cancel := b.repo.Objects(ctx)
	defer cancel()
	history, _ := objects.History(ctx, append(tips, b.state.Commit), known) // a wrecked repository has no commits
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
func (f *sideFinder) capture(ctx context.Context, s *spot, history vault.History) (Capture, error) {
	b, start := f.main, history.Start(s.commit)
	if start == "" || history.Before(s.commit)[b.state.Commit] {
		start = b.state.Commit
	}
	if s.linked != nil {
		return s.linked.capture(ctx, b, start, &s.changed)
	}
	if capture, known := f.captures[s.commit]; known {
		return capture, nil
	}
	untracked := ""
	if parts := history[s.commit].Parents; s.Kind == work.InStash && len(parts) > 2 {
		untracked = parts[2]
	}
	capture, err := b.captureCommit(ctx, start, s.commit, untracked)
	if err == nil {
		f.captures[s.commit] = capture
	} else if !confined.OutOfRoom(err) && ctx.Err() == nil {
		return Capture{}, nil // a commit that cannot be read is part of a wrecked repository
	}
	return capture, err
}

// noteOld gives all that a later search is to pass over: the commits and the other worktrees as they are now.
func (f *sideFinder) noteOld(ctx context.Context) map[string]bool {
	old, r := map[string]bool{}, f.main.repo
	for _, stash := range r.Reflog("refs/stash") {
		old[stash.Commit] = true
	}
	for _, commit := range r.Refs("refs/heads") {
		old[commit] = true
	}
	for _, s := range f.worktrees() {
		if s.commit != "" {
			old[s.commit], old[s.linked.identity(ctx, f.main, s.commit)] = true, true
		}
	}
	return old
}
