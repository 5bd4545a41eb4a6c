package worktree

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/changes"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/side"
	"salvage/internal/git/worktree/snapshot"
	"salvage/internal/git/worktree/workdir"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// Baseline is a worktree in which all that changes is work. Its methods may be called concurrently.
type Baseline struct {
	dir   *workdir.Dir
	state *workdir.State
	// head is the commit at which Salvage last put HEAD.
	head string
	// foundIgnored holds the outermost ignored paths that the checkout came with.
	foundIgnored map[string]bool
	// watchedSince is when the latest agent began, or zero.
	watchedSince scan.Time
	// cachedScan is that of a Capture, for as long as nothing has written to the disk since.
	cachedScan *scan.Result
	// last is the latest capture, and leftOut what that left out. lastContent identifies it while it can be used again.
	last        *Capture
	lastContent string
	leftOut     []work.LeftOut

	builder *snapshot.Builder
	changes *changes.Finder
	sides   *side.Finder
}

func newBaseline(w *workdir.Dir, state *workdir.State) *Baseline {
	b := &Baseline{dir: w, state: state, head: state.Commit, foundIgnored: state.Disk.Ignored}
	b.builder = &snapshot.Builder{
		Base: &state.Base, Vault: w.Vault, Scanner: w.Scanner, Secrets: w.Secrets, Excluded: w.Excluded,
		Withheld: snapshot.Reasons{}, MaxNewFiles: cmp.Or(w.MaxNewFiles, snapshot.MaxNewFiles),
	}
	b.changes = &changes.Finder{Dir: w, State: state, Repo: w.Repo(".git")}
	b.sides = side.New(b.changes, b.builder)
	b.changes.Linked = b.sides.Inside
	return b
}

// Baseline takes the disk as it is now to stand for the commit. Captures apply what changes to that commit.
func (c *CheckedOut) Baseline(ctx context.Context) (*Baseline, error) {
	w, origin := c.checkout.dir, c.checkout.origin
	root, leave, err := w.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	state, err := w.AfterSetup(ctx, root, c.commit, origin, c.disk)
	if err != nil {
		return nil, err
	}
	b := newBaseline(w, state)
	b.builder.Withheld, c.checkout.baseline = c.checkout.baseline.builder.Withheld, b
	if w.Throwaway {
		b.cachedScan = state.Disk
		return b, nil
	}
	b.sides.NoteOld(ctx)
	b.learnUsersSecrets()
	b.foundIgnored, state.Secrets = origin.Disk.Ignored, b.learnSecrets(state.Disk)
	if len(state.Disk.Ignored) > 0 {
		state.Began = w.Scanner.Now()
	}
	return b, w.SaveBaseline(state)
}

// Dir is the worktree's directory.
func (b *Baseline) Dir() string { return b.dir.Path }

// ReadFile reads up to limit bytes of a regular file in the worktree.
func (b *Baseline) ReadFile(path string, limit int64) ([]byte, error) {
	return confined.ReadIn(b.dir.Path, path, limit)
}

// Withhold leaves paths out of all later captures, also those from a later baseline.
func (b *Baseline) Withhold(paths []work.LeftOut) {
	b.dir.Lock()
	defer b.dir.Unlock()
	for _, left := range paths {
		if !left.Replaced { // its secret is known by now
			b.builder.Withheld[left.Path] = left.Reason
		}
	}
	b.lastContent, b.leftOut = "", slices.Concat(b.leftOut, paths)
}

// Altered lists, in order, the tracked paths at which the gates would see setup's work in place of a commit's: setup
// changed or deleted them, and the commit has them as the baseline's has. What is excluded does not count, nor does
// what is no change to git, such as other line endings or the content of an LFS file.
func (b *Baseline) Altered(ctx context.Context, commit string) ([]string, error) {
	b.dir.Lock()
	defer b.dir.Unlock()
	return b.dir.Altered(ctx, b.state, commit)
}

// Unalter takes setup's changes to some paths out of the baseline, so that the same change by an agent is work.
// Where the agent has left a path as setup made it, the disk gets the commit's version too.
func (b *Baseline) Unalter(ctx context.Context, paths []string) error {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return err
	}
	defer leave()
	b.cachedScan, b.lastContent = nil, ""
	return b.dir.Unalter(ctx, root, b.state, paths)
}

// ResetGitDir puts the worktree's repository on a branch at a commit, whatever state the agent left it in.
// It changes no file outside `.git`.
func (b *Baseline) ResetGitDir(ctx context.Context, commit, branch string) error {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return err
	}
	defer leave()
	to, err := b.dir.Target(ctx, b.state, commit, branch)
	if err != nil {
		return err
	}
	b.head = commit
	return b.dir.ResetGitDir(root, to)
}

// RemoveLocks deletes the lock files that a killed git has left in the worktree's repository, in its submodules' and
// for its other worktrees. No process of the agent may be alive. A lock that stays shows in git's own message.
func (b *Baseline) RemoveLocks() {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return
	}
	defer leave()
	var remove func(dir string)
	remove = func(dir string) {
		for _, name := range confined.Names(root, dir) {
			file := path.Join(dir, name)
			switch info, err := root.Lstat(file); {
			case err != nil, file == ".git/objects":
			case info.Mode().Type() == fs.ModeDir:
				remove(file)
			case path.Ext(name) == ".lock":
				_ = confined.Remove(root, file)
			}
		}
	}
	// Where .git is a link or a file, the repository is not the worktree's own.
	if info, err := root.Lstat(".git"); err == nil && info.IsDir() {
		remove(".git")
	}
}

// SecretsIn returns those that the env files among some paths of a directory hold.
func SecretsIn(dir string, names ...string) (secrets []string) {
	for _, name := range names {
		if redact.IsEnvFile(name) {
			text, _ := confined.ReadIn(dir, name, snapshot.MaxPrivateSize) // a folder such as .env/ holds none
			secrets = append(secrets, redact.FromFile(name, string(text))...)
		}
	}
	return secrets
}

// learnSecrets makes known those of the env files that are no work: ignored ones, whoever wrote them, and untracked
// ones of earlier steps. It returns them.
func (b *Baseline) learnSecrets(disk *scan.Result) []string {
	names := pathset.Of(b.state.Foreign)
	for name := range disk.Ignored {
		names = append(append(names, name), namesIn(b.dir.Path, name)...)
	}
	secrets := SecretsIn(b.dir.Path, names...)
	b.builder.Secrets.Add(secrets...)
	return secrets
}

// learnUsersSecrets is learnSecrets for the user's own checkout, which setup or an agent may read from another.
func (b *Baseline) learnUsersSecrets() {
	own := b.dir.Vault.Source().Root
	if own == b.dir.Path {
		return
	}
	for _, dir := range append(pathset.Of(b.state.TrackedDirs), ".") {
		b.builder.Secrets.Add(SecretsIn(own, slices.DeleteFunc(namesIn(own, dir), b.state.Tracks)...)...)
	}
}

// namesIn returns the paths of what a directory holds.
func namesIn(top, dir string) []string {
	names := confined.NamesIn(top, dir)
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return names
}

// exemptWords keeps the project's own words from being masked. That must precede the gates, whose output is compared.
func (b *Baseline) exemptWords(ctx context.Context) {
	if b.builder.Secrets.TakeUncheckedWords() {
		_ = b.builder.ExemptBase(ctx) // they then stay masked
	}
}
