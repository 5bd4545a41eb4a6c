// Package changes lists what an agent has changed in a worktree: files, index, submodules and merges.
package changes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/work"
)

// Finder compares a worktree with one state of it.
type Finder struct {
	Dir   *workdir.Dir
	State *workdir.State
	Repo  gitdir.Repo
	// Linked, unless nil, returns the agent's other worktrees that lie inside this one.
	Linked func() map[string]bool

	intent intent
	merges mergeFinder
	submodules
}

// AddedByForce reports whether the latest survey took a new file for work because the agent's index has it.
func (c *Finder) AddedByForce(name string) bool { return c.intent.added[name] }

// AddMerged adds to a survey what a merge of the target branch has brought. It returns the newest commit of that branch
// which the work holds, if that may be news to its base.
func (c *Finder) AddMerged(ctx context.Context, root *os.Root, s *snapshot.Survey) (merged string, _ error) {
	merged = c.merges.find(ctx, c.Repo, c.State)
	if merged == "" {
		return "", nil
	}
	return merged, c.takeIncoming(ctx, root, s, merged)
}

// Survey compares the disk and the index with the state, and stores nothing. LeftOut is what the last capture left out.
// With force, it makes readable what the agent made unreadable.
func (c *Finder) Survey(
	ctx context.Context, root *os.Root, leftOut []work.LeftOut, force bool,
) (_ *snapshot.Survey, err error) {
	s := c.State.NewSurvey(nil, nil)
	if !c.Dir.Throwaway {
		c.intent.read(ctx, c.Dir, c.Repo, c.State)
	}
	added := c.intent.additions(root, c.State, leftOut, s.Left)
	s.Disk, err = c.Dir.Scan(ctx, root, c.State.Target(added), force)
	if err != nil {
		return nil, err
	}
	removed, err := c.intent.removals(ctx, c.Dir, root, c.State, s.Disk)
	s.Edits = slices.DeleteFunc(c.Differences(root, s.Disk), func(e snapshot.Edit) bool { return removed[e.Path] })
	for name := range removed {
		s.Edits = append(s.Edits, snapshot.Edit{Path: name})
	}
	// Another worktree is side work, even where it lies inside this one and is not ignored.
	if len(s.Disk.Nested) > 0 && c.Linked != nil {
		s.Linked = c.Linked()
		s.Edits = slices.DeleteFunc(s.Edits, func(e snapshot.Edit) bool { return pathset.Holds(s.Linked, e.Path) })
	}
	for dir := range s.Disk.Nested {
		if gitDir := c.Dir.GitDirOf(dir); gitDir != dir+"/.git" || len(c.Dir.Repo(gitDir).Fetched()) > 0 {
			s.Clones[dir] = true
		}
	}
	s.Sort()
	s.Links = c.intent.gitlinks(c.State)
	return s, err
}

// Differences compares a scan with the baseline. A file that was only touched is no edit.
func (c *Finder) Differences(root *os.Root, disk *scan.Result) []snapshot.Edit {
	var edits []snapshot.Edit
	var touched []string
	matched := 0
	for name, f := range disk.Files {
		before, was := c.State.Disk.Files[name]
		if was {
			matched++
		}
		switch {
		case !was:
			edits = append(edits, snapshot.Edit{Path: name, Mode: f.Stamp.Mode, Size: f.Stamp.Size})
		case !f.Same(before):
			touched = append(touched, name)
		}
	}
	c.Dir.Scanner.Hash(root, disk, touched)
	for _, name := range touched {
		if f := disk.Files[name]; !f.Same(c.State.Disk.Files[name]) {
			edits = append(edits, snapshot.Edit{Path: name, Mode: f.Stamp.Mode, Size: f.Stamp.Size})
		}
	}
	if matched < len(c.State.Disk.Files) {
		for name := range c.State.Disk.Files {
			if _, present := disk.Files[name]; !present && !pathset.Holds(disk.Unreadable, name) {
				edits = append(edits, snapshot.Edit{Path: name})
			}
		}
	}
	return edits
}

// Fingerprint identifies the edits by content or, when they are too many to read on every poll, by their stamps.
func (c *Finder) Fingerprint(root *os.Root, s *snapshot.Survey) string {
	var present []string
	for _, e := range s.Edits {
		if e.Mode != vault.Absent {
			present = append(present, e.Path)
		}
	}
	if len(present) <= snapshot.MaxNewFiles {
		c.Dir.Scanner.Hash(root, s.Disk, present)
	}
	sum := sha256.New()
	for _, e := range s.Edits {
		if f := s.Disk.Files[e.Path]; f.Sum != "" {
			fmt.Fprintln(sum, e.Path, e.Mode, f.Sum)
		} else {
			fmt.Fprintln(sum, e.Path, f.Stamp)
		}
	}
	fmt.Fprintln(sum, s.Disk.Nested, s.Disk.Unreadable, s.Links, s.Left)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// mergeFinder finds the newest commit of the target branch that the agent's history holds, after a merge, in the middle
// of one or after a rebase. Only the vault says where that branch is, since changes are measured from there.
type mergeFinder struct {
	// found is the answer for the heads and the tip in key. It stands if the repository is wrecked.
	key, found string
	// looked holds the fetched commits for which the remote has been asked.
	looked map[string]bool
}

func (m *mergeFinder) find(ctx context.Context, r gitdir.Repo, state *workdir.State) string {
	v := r.Vault
	_, head := r.Head()
	if v.Target().Tip == "" || head == "" {
		return m.found
	}
	heads := slices.Compact(slices.Concat([]string{state.Commit, head}, r.Listed(r.Own, "MERGE_HEAD")))
	if len(heads) > 1 {
		m.catchUp(ctx, r)
	}
	tip := v.Target().Tip
	if key := fmt.Sprint(tip, heads); tip == state.Commit {
		m.key, m.found = key, ""
	} else if key != m.key {
		objects := r.Objects()
		m.key, m.found = key, objects.ForkPoint(ctx, tip, heads...)
		// A rescue's first commit is only somebody's word, and all that was committed on top of it is work.
		if state.Rescued && m.found != "" {
			if line, _ := objects.History(ctx, []string{head}, []string{m.found}); line.Start(head) == m.found {
				m.found = ""
			}
		}
	}
	return m.found
}

// catchUp has the vault fetch the target again if the agent has fetched a commit that it lacks.
func (m *mergeFinder) catchUp(ctx context.Context, r gitdir.Repo) {
	v := r.Vault
	fetched := append(r.Listed(r.Own, "FETCH_HEAD"), r.Ref("refs/remotes/origin/"+v.Target().Name))
	for _, commit := range fetched[max(0, len(fetched)-20):] {
		if commit == "" || commit == v.Target().Tip || m.looked[commit] {
			continue
		}
		if m.looked == nil {
			m.looked = map[string]bool{}
		}
		m.looked[commit] = true
		if v.Read().Resolve(ctx, commit+"^{commit}") == "" || v.Read().IsAncestor(ctx, v.Target().Tip, commit) {
			// If that fails, the merge is taken for the agent's own changes, and the next capture tries again.
			m.looked[commit] = v.MoveTarget(ctx, "") == nil
			return
		}
	}
}

// takeIncoming gives a survey the merged commit's version of each file that only the target branch changed. Those are
// not the agent's: no limit applies to them, and leaving one out would undo it on that branch.
func (c *Finder) takeIncoming(ctx context.Context, root *os.Root, s *snapshot.Survey, merged string) error {
	objects := c.Dir.Vault.Read()
	fork := objects.ForkPoint(ctx, c.State.Commit, merged)
	if fork == "" || fork == merged {
		return nil
	}
	incoming, err := objects.Diff(ctx, fork, merged)
	ours, oursErr := objects.Diff(ctx, fork, c.State.Commit)
	if err := errors.Join(err, oursErr); err != nil {
		return err
	}
	for name := range ours {
		delete(incoming, name)
	}
	c.Dir.Scanner.Hash(root, s.Disk, pathset.Of(incoming))
	s.Edits = slices.DeleteFunc(s.Edits, func(e snapshot.Edit) bool {
		entry, isIncoming := incoming[e.Path]
		if isIncoming {
			s.Given[e.Path] = entry
		}
		return isIncoming && (e.Mode == vault.Absent && entry.Mode == vault.Absent || s.Disk.Files[e.Path].Is(entry))
	})
	// Only the index can speak for a submodule, or for a file outside a sparse checkout.
	for name, entry := range incoming {
		_, was := c.State.Disk.Files[name]
		_, is := s.Disk.Files[name]
		_, isLink := s.Links[name]
		if staged, inIndex := c.intent.staged[name]; inIndex && staged == entry {
			if isLink || c.Dir.Vault.Source().Sparse && !was && !is {
				s.Given[name] = entry
			}
		}
	}
	return nil
}
