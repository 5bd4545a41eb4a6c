package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"salvage/internal/vault"
	"salvage/internal/work"
	"salvage/internal/worktree/snapshot"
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

	content string
	// entries are those in which the tree differs from the baseline's.
	entries map[string]vault.Entry
}

// Extra is what a bundle can keep of the files that were left out.
type Extra = snapshot.Extra

func (b *Baseline) buildTree(ctx context.Context, root *os.Root, s *snapshot.Survey) (Capture, error) {
	tree, err := b.builder.Build(ctx, root, s)
	return Capture{Tree: tree.OID, LeftOut: tree.LeftOut, entries: tree.Entries}, err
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
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	b.cachedScan, b.watchedSince = nil, b.dir.scanner.Now()
	if !b.dir.ReadOnly {
		b.dir.scanner.Notice()
	}
	return watcher{b, &commitWatch{seen: map[string]bool{}}}
}

func (w watcher) Poll(ctx context.Context) (Activity, error) {
	root, leave, err := w.dir.enter()
	if err != nil {
		return Activity{}, err
	}
	defer leave()
	s, err := w.survey(ctx, root, false)
	if err != nil {
		return Activity{}, err
	}
	content := w.dir.fingerprint(root, s)
	w.commits.look(w.repositories(s.Disk))
	elsewhere := w.sides.newest(ctx)
	return Activity{
		Changed: time.Unix(0, max(s.Disk.Newest, elsewhere, w.commits.newest)),
		Content: fmt.Sprintln(content, elsewhere, len(w.commits.seen)), Captured: w.captured(content),
	}, nil
}

func (w watcher) Checkpoint(ctx context.Context) (Capture, error) { return w.capture(ctx, false) }

// Capture captures the work once the agent is gone. It makes readable what the agent made unreadable.
func (b *Baseline) Capture(ctx context.Context) (Capture, error) {
	capture, err := b.capture(ctx, !b.dir.ReadOnly)
	if err != nil {
		return Capture{}, err
	}
	b.dir.mu.Lock()
	defer b.dir.mu.Unlock()
	capture.Subjects = b.repo.Subjects(ctx, b.head, cmp.Or(capture.Merged, b.head))
	if b.watchedSince != 0 {
		capture.Ignored = b.dir.scanner.IgnoredSince(b.watchedSince)
	}
	return capture, nil
}

func (b *Baseline) captured(content string) bool { return b.last != nil && b.last.content == content }

func (b *Baseline) capture(ctx context.Context, final bool) (Capture, error) {
	root, leave, err := b.dir.enter()
	if err != nil {
		return Capture{}, err
	}
	defer leave()
	b.cachedScan = nil
	s, err := b.survey(ctx, root, final)
	if err != nil {
		return Capture{}, err
	}
	content := b.dir.fingerprint(root, s)
	// The last snapshot is never taken from memory: a checkpoint may have caught a file in the middle of a write.
	if !final && b.captured(content) {
		return *b.last, nil
	}
	merged := b.merges.find(ctx, b.repo, b.state)
	if merged != "" {
		if err := b.takeIncoming(ctx, root, s, merged); err != nil {
			return Capture{}, err
		}
	}
	b.takeGitlinks(ctx, root, s)
	capture, err := b.buildTree(ctx, root, s)
	if err != nil {
		return Capture{}, err
	}
	capture.Merged = merged
	capture.content, b.last, b.leftOut = content, &capture, capture.LeftOut
	if final {
		b.cachedScan = s.Disk
	}
	return capture, nil
}

// LeftOutCommit makes a commit on top of a snapshot's that adds the files it left out, as they are on disk, for the
// bundle. Nothing that may be secret is added.
func (b *Baseline) LeftOutCommit(ctx context.Context, commit string, left []work.LeftOut) (snapshot.Extra, error) {
	if len(left) == 0 {
		return snapshot.Extra{Whole: true}, nil
	}
	root, leave, err := b.dir.enter()
	if err != nil {
		return snapshot.Extra{}, err
	}
	defer leave()
	disk := b.cachedScan
	if disk == nil {
		s, err := b.survey(ctx, root, false)
		if err != nil {
			return snapshot.Extra{}, err
		}
		disk = s.Disk
	}
	return b.builder.Extra(ctx, root, commit, b.state.NewSurvey(disk, b.differences(root, disk)), left)
}
