package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"salvage/internal/vault"
	"salvage/internal/work"
)

const modulesFile = ".gitmodules"

// gitlinks finds the submodules that the agent has added, moved or removed, for one capture.
type gitlinks struct {
	*Baseline
	*survey
	root *os.Root
	// declared and committed give each submodule's address, as the disk and as the baseline's commit have it.
	declared, committed func() map[string]string
}

// takeGitlinks gives a survey the submodules' entries, and drops the edits that those account for.
func (b *Baseline) takeGitlinks(ctx context.Context, root *os.Root, s *survey) {
	v, isModules := b.dir.Vault, func(e edit) bool { return e.path == modulesFile }
	g := gitlinks{
		Baseline: b, survey: s, root: root,
		declared: sync.OnceValue(func() map[string]string {
			text, _ := ReadRegular(root, modulesFile, 1<<20) // with no such file there are none
			return v.SubmodulesIn(ctx, text)
		}),
		committed: sync.OnceValue(func() map[string]string {
			return v.SubmodulesIn(ctx, v.Read().File(ctx, b.state.Commit, modulesFile))
		}),
	}
	dirs := slices.Concat(keys(b.state.Submodules), keys(s.links))
	if slices.ContainsFunc(s.edits, isModules) {
		dirs = append(dirs, keys(g.declared())...)
	}
	slices.Sort(dirs)
	s.submodules = maps.Clone(s.submodules)
	dirs = slices.Compact(dirs)
	var addedInVain []string
	for _, dir := range dirs {
		if !g.take(ctx, dir) && !b.state.Submodules[dir] {
			addedInVain = append(addedInVain, g.declared()[dir])
		}
	}
	needsModules := false
	for _, dir := range dirs {
		entry, changed := s.given[dir]
		if changed && entry.Mode == vault.Absent && len(addedInVain) > 0 && slices.Contains(addedInVain, g.committed()[dir]) {
			delete(s.given, dir) // the old half of a move
		} else if changed && b.state.Submodules[dir] != (entry.Mode == vault.Gitlink) {
			needsModules = true
		}
	}
	if len(addedInVain) > 0 && !needsModules && slices.ContainsFunc(s.edits, isModules) {
		s.edits, s.left[modulesFile] = slices.DeleteFunc(s.edits, isModules), work.LeftSubmodule
	}
	s.sort()
}

// take reports false if the agent wants a submodule at a commit that nobody else could fetch.
func (g gitlinks) take(ctx context.Context, dir string) bool {
	recorded, merged := g.given[dir]
	if !merged {
		recorded = g.state.Tracked[dir]
	}
	staged, inIndex := g.links[dir]
	if g.state.Submodules[dir] && inIndex && staged.Mode != vault.Gitlink {
		g.remove(dir)
		return true
	}
	isNew := recorded.Mode != vault.Gitlink
	if isNew && (g.declared()[dir] == "" || g.linked[dir] || !inIndex && g.state.TrackedDirs[dir]) {
		return true
	}
	want, head := recorded.OID, g.movedHead(ctx, dir, recorded.OID)
	switch {
	case head != "":
		want = head
	case inIndex:
		want = staged.OID
	case isNew:
		return true
	}
	within := func(e edit) bool { return strings.HasPrefix(e.path, dir+"/") }
	if want != recorded.OID {
		switch reason := g.whyNot(ctx, dir, want); {
		case reason == "":
			g.given[dir], g.submodules[dir] = vault.Entry{Mode: vault.Gitlink, OID: want}, true
		case !slices.ContainsFunc(g.edits, within):
			g.left[dir+"/"] = reason
			return false
		default:
			return false
		}
	}
	if head != "" {
		files := map[string]vault.Entry{}
		g.listInto(ctx, files, dir, head)
		g.dir.hash(g.root, g.disk, keys(files))
		g.edits = slices.DeleteFunc(g.edits, func(e edit) bool {
			entry, has := files[e.path]
			return within(e) && (e.mode == vault.Absent && !has || has && g.disk.Files[e.path].is(entry))
		})
	}
	return true
}

// movedHead gives the commit that is checked out in a submodule, if it was the agent that chose it.
func (g gitlinks) movedHead(ctx context.Context, dir, recorded string) string {
	if !g.disk.Nested[dir] {
		return ""
	}
	head := g.dir.headOf(dir)
	if g.state.Rescued && head != recorded && head != "" && recorded != "" {
		// One that is only behind was not updated after a pull.
		objects, ctx, cancel := g.dir.repo(g.dir.gitDirOf(dir)).objects(ctx)
		defer cancel()
		if objects.Resolve(ctx, recorded+"^{commit}") != "" && !objects.IsAncestor(ctx, head, recorded) {
			return head
		}
	}
	if head == g.state.Heads[dir] && !g.intent.moved[dir] {
		return ""
	}
	g.intent.moved[dir] = true
	return head
}

// remove takes a submodule out. Whatever files stand in its place are the repository's own now.
func (g gitlinks) remove(dir string) {
	g.given[dir] = vault.Entry{}
	if g.disk.Nested[dir] {
		return
	}
	delete(g.submodules, dir)
	g.edits = slices.DeleteFunc(g.edits, func(e edit) bool { return strings.HasPrefix(e.path, dir+"/") })
	for name, f := range g.disk.Files {
		if strings.HasPrefix(name, dir+"/") {
			g.edits = append(g.edits, edit{path: name, mode: f.Stamp.Mode, size: f.Stamp.Size})
		}
	}
}

// listInto adds the files of a submodule's commit, and those of its own submodules that are checked out.
func (g gitlinks) listInto(ctx context.Context, files map[string]vault.Entry, dir, commit string) {
	for name, entry := range g.dir.readSubmodule(ctx, dir, commit).files {
		name = dir + "/" + name
		if entry.Mode != vault.Gitlink {
			files[name] = entry
		} else if g.disk.Nested[name] {
			g.listInto(ctx, files, name, entry.OID)
		}
	}
}

// whyNot says why a submodule cannot be published at a commit, or gives "".
func (g gitlinks) whyNot(ctx context.Context, dir, commit string) work.LeftOutReason {
	switch {
	case g.withheld[dir] != "":
		return g.withheld[dir]
	case g.dir.Excluded(dir) || g.dir.Excluded(dir+"/"):
		return work.LeftExcluded
	case g.dir.Secrets.Contains(dir) || g.dir.Secrets.Contains(g.declared()[dir]):
		return work.LeftSecret
	}
	address, known := g.declared()[dir], false
	for old, committed := range g.committed() {
		if committed == address && g.state.Tracked[old].OID == commit { // it has only another path
			return ""
		}
		known = known || committed == address
	}
	key := address + " " + commit
	answer, asked := g.intent.answers[key]
	if !asked && known {
		answer, asked = g.dir.Vault.FindInSubmodule(ctx, address, commit), true
		g.intent.answers[key] = answer
	}
	// A remote that the agent named is not asked, and a private one does not answer. Then what it fetched must do.
	if asked && answer == nil || !errors.Is(answer, vault.ErrNoSuchCommit) && g.wasFetched(ctx, dir, commit) {
		return ""
	}
	return work.LeftSubmodule
}

// wasFetched reports whether a submodule's own repository has a commit from a remote.
func (g gitlinks) wasFetched(ctx context.Context, dir, commit string) bool {
	r := g.dir.repo(g.dir.gitDirOf(dir))
	known := slices.AppendSeq(r.fetched(), maps.Values(r.packedRefs("refs/tags/")))
	objects, ctx, cancel := r.objects(ctx)
	defer cancel()
	if r.own == "" || len(known) == 0 || objects.Resolve(ctx, commit+"^{commit}") == "" {
		return false
	}
	own, err := objects.History(ctx, []string{commit}, known)
	return err == nil && len(own) == 0
}
