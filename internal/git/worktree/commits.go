package worktree

import (
	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
)

// commitWatch notices work that changes no file: a commit, an amendment, a step of a rebase, a stash or a note. Going
// back and forth between commits that it has seen is none.
type commitWatch struct {
	seen map[string]bool
	// newest is when the latest of them appeared, in Unix nanoseconds.
	newest int64
}

func (c *commitWatch) look(repos []gitdir.Repo) {
	for _, repo := range repos {
		dated := map[string]bool{}
		for tip, file := range repo.Tips() {
			if !c.seen[tip] && !dated[file] {
				dated[file], c.newest = true, max(c.newest, repo.Written(file))
			}
			c.seen[tip] = true
		}
	}
}

// repositories lists those in which the agent may commit: its own, its other worktrees', and the nested ones.
func (b *Baseline) repositories(disk *scan.Result) []gitdir.Repo {
	repos := append([]gitdir.Repo{b.changes.Repo}, b.sides.Repos()...)
	for dir := range disk.Nested {
		repos = append(repos, b.dir.NestedRepo(dir))
	}
	return repos
}
