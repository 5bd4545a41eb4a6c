package worktree

import (
	"context"

	"salvage/internal/git/worktree/aside"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/workdir"
)

// OpenFromBaseline reads the baseline that an earlier process saved, for taking the last snapshot.
func OpenFromBaseline(c Config) (*Baseline, error) {
	w := c.newDir()
	state, err := w.LoadBaseline()
	if err != nil {
		return nil, err
	}
	c.Secrets.Add(state.Secrets...)
	b := newBaseline(c, w, state)
	b.sides.AfterKill()
	return b, nil
}

// Unpin puts back what a process that was killed had moved out of a worktree for the gates, and returns those paths.
// Later steps of the job may have worked there since, so it deletes only what is still as Salvage wrote it. Anything
// else that is in the way goes to the store.
func Unpin(dir, store string) (returned []string, err error) {
	return aside.Recover(Config{Dir: dir, Store: store}.newDir())
}

// PutBackFound is PutBack for a checkout that a killed process had taken over.
func PutBackFound(ctx context.Context, c Config) error { return c.newDir().PutBackFound(ctx) }

// SetAside reports whether a store holds something that was taken out of its worktree and is not back there.
func SetAside(store string) bool {
	return aside.Pending(store) || Displaced(store) != "" || workdir.OwesPutBack(store)
}

// Displaced returns the directory of what could not stay in a worktree or go back there, or "" if there is nothing.
func Displaced(store string) string {
	if dir := workdir.Displaced(store); confined.Exists(dir) {
		return dir
	}
	return ""
}
