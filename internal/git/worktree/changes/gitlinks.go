package changes

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/work"
)

const modulesFile = ".gitmodules"

// submodules is what a Finder remembers of them between surveys.
type submodules struct {
	// moved holds those in which the agent has checked out another commit, which pinning undoes.
	moved map[string]bool
	// answers holds what their remotes have said of commits.
	answers map[string]error
}

// gitlinks decides which of one survey's changes to submodules can be published.
type gitlinks struct {
	*Finder
	*snapshot.Survey
	root    *os.Root
	builder *snapshot.Builder
	// declared and committed give each submodule's address, as the disk and as the baseline's commit have it.
	declared, committed func() map[string]string
}

// AddSubmodules adds to a survey those that the agent has added, moved or removed, and drops the edits that they
// account for. The builder says what may not be published.
func (c *Finder) AddSubmodules(ctx context.Context, root *os.Root, s *snapshot.Survey, builder *snapshot.Builder) {
	if c.moved == nil {
		c.submodules = submodules{map[string]bool{}, map[string]error{}}
	}
	v, isModules := c.Dir.Vault, func(e snapshot.Edit) bool { return e.Path == modulesFile }
	g := gitlinks{
		Finder: c, Survey: s, root: root, builder: builder,
		declared: sync.OnceValue(func() map[string]string {
			text, _ := confined.ReadRegular(root, modulesFile, 1<<20) // with no such file there are none
			return v.SubmodulesIn(ctx, text)
		}),
		committed: sync.OnceValue(func() map[string]string {
			return v.SubmodulesIn(ctx, v.Read().File(ctx, c.State.Commit, modulesFile))
		}),
	}
	dirs := slices.Concat(pathset.Of(c.State.Submodules), pathset.Of(s.Links))
	if slices.ContainsFunc(s.Edits, isModules) {
		dirs = append(dirs, pathset.Of(g.declared())...)
	}
	slices.Sort(dirs)
	s.Submodules = maps.Clone(s.Submodules)
	dirs = slices.Compact(dirs)
	var addedInVain []string
	for _, dir := range dirs {
		if !g.take(ctx, dir) && !c.State.Submodules[dir] {
			addedInVain = append(addedInVain, g.declared()[dir])
		}
	}
	needsModules := false
	for _, dir := range dirs {
		entry, changed := s.Given[dir]
		if changed && entry.Mode == vault.Absent && len(addedInVain) > 0 && slices.Contains(addedInVain, g.committed()[dir]) {
			delete(s.Given, dir) // the old half of a move
		} else if changed && c.State.Submodules[dir] != (entry.Mode == vault.Gitlink) {
			needsModules = true
		}
	}
	if len(addedInVain) > 0 && !needsModules && slices.ContainsFunc(s.Edits, isModules) {
		s.Edits, s.Left[modulesFile] = slices.DeleteFunc(s.Edits, isModules), work.LeftSubmodule
	}
	s.Sort()
}

// take reports false if the agent wants a submodule at a commit that nobody else could fetch.
func (g gitlinks) take(ctx context.Context, dir string) bool {
	recorded, merged := g.Given[dir]
	if !merged {
		recorded = g.State.Tracked[dir]
	}
	staged, inIndex := g.Links[dir]
	if g.State.Submodules[dir] && inIndex && staged.Mode != vault.Gitlink {
		g.remove(dir)
		return true
	}
	isNew := recorded.Mode != vault.Gitlink
	if isNew && (g.declared()[dir] == "" || g.Survey.Linked[dir] || !inIndex && g.State.TrackedDirs[dir]) {
		return true
	}
	want, head := recorded.OID, g.movedHead(ctx, dir, recorded.OID)
	switch {
	case head != "":
		want = head
	case inIndex && staged.OID != g.State.Heads[dir]: // `git add -A` stages one that was off its commit before the run
		want = staged.OID
	case isNew:
		return true
	}
	inside := func(e snapshot.Edit) bool { return strings.HasPrefix(e.Path, dir+"/") }
	if want != recorded.OID {
		switch reason := g.whyNot(ctx, dir, want); {
		case reason == "":
			g.Given[dir], g.Submodules[dir] = vault.Entry{Mode: vault.Gitlink, OID: want}, true
		case !slices.ContainsFunc(g.Edits, inside):
			g.Left[dir+"/"] = reason
			return false
		default:
			return false
		}
	}
	if head != "" {
		files := map[string]vault.Entry{}
		g.listInto(ctx, files, dir, head)
		g.Dir.Scanner.Hash(g.root, g.Disk, pathset.Of(files))
		g.Edits = slices.DeleteFunc(g.Edits, func(e snapshot.Edit) bool {
			entry, has := files[e.Path]
			return inside(e) && (e.Mode == vault.Absent && !has || has && g.Disk.Files[e.Path].Is(entry))
		})
	}
	return true
}

// movedHead returns the commit that is checked out in a submodule, if it was the agent that chose it.
func (g gitlinks) movedHead(ctx context.Context, dir, recorded string) string {
	if !g.Disk.Nested[dir] {
		return ""
	}
	head := g.Dir.HeadOf(dir)
	if g.State.Rescued && head != recorded && head != "" && recorded != "" {
		// One that is only behind was not updated after a pull.
		objects := g.Dir.NestedRepo(dir).Objects()
		if objects.Resolve(ctx, recorded+"^{commit}") != "" && !objects.IsAncestor(ctx, head, recorded) {
			return head
		}
	}
	if head == g.State.Heads[dir] && !g.moved[dir] {
		return ""
	}
	g.moved[dir] = true
	return head
}

// remove takes a submodule out. Whatever files stand in its place are the repository's own now.
func (g gitlinks) remove(dir string) {
	g.Given[dir] = vault.Entry{}
	if g.Disk.Nested[dir] {
		return
	}
	delete(g.Submodules, dir)
	g.Edits = slices.DeleteFunc(g.Edits, func(e snapshot.Edit) bool { return strings.HasPrefix(e.Path, dir+"/") })
	for name, f := range g.Disk.Files {
		if strings.HasPrefix(name, dir+"/") {
			g.Edits = append(g.Edits, snapshot.Edit{Path: name, Mode: f.Stamp.Mode, Size: f.Stamp.Size})
		}
	}
}

// listInto adds the files of a submodule's commit, and those of its own submodules that are checked out.
func (g gitlinks) listInto(ctx context.Context, files map[string]vault.Entry, dir, commit string) {
	for name, entry := range g.Dir.SubmoduleFiles(ctx, dir, commit) {
		name = dir + "/" + name
		if entry.Mode != vault.Gitlink {
			files[name] = entry
		} else if g.Disk.Nested[name] {
			g.listInto(ctx, files, name, entry.OID)
		}
	}
}

// whyNot says why a submodule cannot be published at a commit, or returns "".
func (g gitlinks) whyNot(ctx context.Context, dir, commit string) work.LeftOutReason {
	switch {
	case g.builder.Withheld[dir] != "":
		return g.builder.Withheld[dir]
	case g.Dir.Excluded(dir) || g.Dir.Excluded(dir+"/"):
		return work.LeftExcluded
	case g.builder.IsSecret(ctx, dir+" "+g.declared()[dir]):
		return work.LeftSecret
	}
	address, known := g.declared()[dir], false
	for old, committed := range g.committed() {
		if committed == address && g.State.Tracked[old].OID == commit { // it has only another path
			return ""
		}
		known = known || committed == address
	}
	key := address + " " + commit
	answer, asked := g.answers[key]
	if !asked && known {
		answer, asked = g.Dir.Vault.FindInSubmodule(ctx, address, commit), true
		g.answers[key] = answer
	}
	// A remote that the agent named is not asked, and a private one does not answer. Then what it fetched must do.
	if asked && answer == nil || !errors.Is(answer, vault.ErrNoSuchCommit) && g.wasFetched(ctx, dir, commit) {
		return ""
	}
	return work.LeftSubmodule
}

// wasFetched reports whether a submodule's own repository has a commit from a remote.
func (g gitlinks) wasFetched(ctx context.Context, dir, commit string) bool {
	r := g.Dir.NestedRepo(dir)
	known := slices.AppendSeq(r.Fetched(), maps.Values(r.PackedRefs("refs/tags/")))
	objects := r.Objects()
	if r.Own == "" || len(known) == 0 || objects.Resolve(ctx, commit+"^{commit}") == "" {
		return false
	}
	own, err := objects.History(ctx, []string{commit}, known)
	return err == nil && len(own) == 0
}
