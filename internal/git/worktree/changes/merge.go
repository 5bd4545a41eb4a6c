package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/workdir"
)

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
		objects, ctx, cancel := r.Objects(ctx)
		defer cancel()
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
