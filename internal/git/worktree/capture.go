package worktree

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"salvage/internal/git/worktree/gitdir"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/work"
)

// Capture is the work on disk as a tree in the vault.
type Capture struct {
	Tree    string
	LeftOut []work.LeftOut
	// Merged is the newest commit of the target branch that the work holds, if that may be news to its base.
	Merged string
	// Subjects are those of the agent's own commits. Ignored lists the ignored paths that were written since the latest
	// Watch. Checkpoints and side work have neither.
	Subjects, Ignored []string

	built  *snapshot.Tree
	survey *snapshot.Survey
}

// Extra is what a bundle can keep of the files that were left out.
type Extra = snapshot.Extra

func captureOf(tree snapshot.Tree) Capture {
	return Capture{Tree: tree.OID, LeftOut: tree.LeftOut, built: &tree}
}

// Activity is what a poll of the worktree tells the guard.
type Activity struct {
	// Changed is when a file or directory that is not ignored last changed, here or in another of the agent's worktrees,
	// or when the agent last made a commit.
	Changed time.Time
	// Content is equal for two polls if the same files differ from the baseline in the same way, with no commit between.
	Content string
	// Captured is set if the latest capture has this content.
	Captured bool
}

// Watcher reads the worktree while an agent runs.
type Watcher interface {
	// Poll scans the worktree without storing anything.
	Poll(ctx context.Context) (Activity, error)
	// Checkpoint captures the work so far.
	Checkpoint(ctx context.Context) (Capture, error)
}

type watcher struct {
	*Baseline
	commits *commitWatch
}

// Watch is called just before an agent starts.
func (b *Baseline) Watch() Watcher {
	b.dir.Lock()
	defer b.dir.Unlock()
	b.cachedScan, b.watchedSince = nil, b.dir.Scanner.Now()
	_ = b.sides.BeforeAgent(b.foundIgnored) // only the post step would miss it
	if !b.dir.ReadOnly {
		b.dir.Scanner.Notice()
	}
	return watcher{b, &commitWatch{seen: map[string]bool{}}}
}

func (w watcher) Poll(ctx context.Context) (Activity, error) {
	root, leave, err := w.dir.Enter()
	if err != nil {
		return Activity{}, err
	}
	defer leave()
	s, err := w.changes.Survey(ctx, root, w.leftOut, false)
	if err != nil {
		return Activity{}, err
	}
	content := w.changes.Fingerprint(root, s)
	w.commits.look(w.repositories(s.Disk))
	elsewhere := w.sides.Newest(ctx)
	return Activity{
		Changed: time.Unix(0, max(s.Disk.Newest, elsewhere, w.commits.newest)),
		Content: fmt.Sprintln(content, elsewhere, len(w.commits.seen)), Captured: w.lastContent == content,
	}, nil
}

func (w watcher) Checkpoint(ctx context.Context) (Capture, error) { return w.capture(ctx, false) }

// Capture captures the work once the agent is gone. It makes readable what the agent made unreadable.
func (b *Baseline) Capture(ctx context.Context) (Capture, error) {
	capture, err := b.capture(ctx, !b.dir.ReadOnly)
	if err != nil {
		return Capture{}, err
	}
	b.dir.Lock()
	defer b.dir.Unlock()
	capture.Subjects = b.changes.Repo.Subjects(ctx, b.head, cmp.Or(capture.Merged, b.head))
	if b.watchedSince != 0 {
		capture.Ignored = b.sides.IgnoredSince(b.watchedSince)
	}
	return capture, nil
}

func (b *Baseline) capture(ctx context.Context, final bool) (Capture, error) {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return Capture{}, err
	}
	defer leave()
	b.cachedScan = nil
	s, err := b.changes.Survey(ctx, root, b.leftOut, final)
	if err != nil {
		return Capture{}, err
	}
	b.learnSecrets(s.Disk)
	content := b.changes.Fingerprint(root, s)
	// The last snapshot is never taken from memory: a checkpoint may have caught a file in the middle of a write.
	if !final && b.lastContent == content {
		return *b.last, nil
	}
	merged, err := b.changes.AddMerged(ctx, root, s)
	if err != nil {
		return Capture{}, err
	}
	b.changes.AddSubmodules(ctx, root, s, b.builder)
	tree, err := b.builder.Build(ctx, root, s)
	if err != nil {
		return Capture{}, err
	}
	capture := captureOf(tree)
	capture.Merged, capture.survey = merged, s
	b.lastContent, b.last, b.leftOut = content, &capture, capture.LeftOut
	if final {
		b.cachedScan = s.Disk
	}
	return capture, nil
}

// Side is work that the agent left beside the worktree's files: in another worktree, on a branch, in a stash,
// in a submodule or under an ignored name.
type Side struct {
	Capture
	Place work.Place
	// Apart says that it changes a file which the worktree's own capture does not.
	Apart bool
}

// SideWork captures the agent's work that the latest capture does not hold: the newest first, but what is outgrown
// last. With an error it still returns all that it could read.
func (b *Baseline) SideWork(ctx context.Context) (sides []Side, _ error) {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	if b.dir.ReadOnly || b.last == nil { // the branches, stashes and ignored files of a user's own checkout are theirs
		return nil, nil
	}
	b.sides.FindWritten(ctx, b.last.built)
	found, err := b.sides.Find(ctx, root, b.head, b.last.built, b.last.survey)
	for _, one := range found {
		sides = append(sides, Side{Capture: captureOf(one.Tree), Place: one.Place, Apart: one.Apart})
	}
	return sides, err
}

// LeftOutCommit makes a commit on top of a snapshot's that adds the files it left out, as they are on disk, for the
// bundle. Nothing that may be secret is added.
func (b *Baseline) LeftOutCommit(ctx context.Context, commit string, left []work.LeftOut) (snapshot.Extra, error) {
	if len(left) == 0 {
		return snapshot.Extra{Whole: true}, nil
	}
	root, leave, err := b.dir.Enter()
	if err != nil {
		return snapshot.Extra{}, err
	}
	defer leave()
	disk := b.cachedScan
	if disk == nil {
		s, err := b.changes.Survey(ctx, root, b.leftOut, false)
		if err != nil {
			return snapshot.Extra{}, err
		}
		disk = s.Disk
	}
	return b.builder.Extra(ctx, root, commit, b.state.NewSurvey(disk, b.changes.Differences(root, disk)), left)
}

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
