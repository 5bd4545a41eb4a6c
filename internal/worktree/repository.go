package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"salvage/internal/vault"
)

// repository is what Salvage knows of the worktree's `.git`, which it reads and writes as plain files. Running git
// there would run whatever the agent configured.
type repository struct {
	config []byte
	// commit and branch are where Place last put HEAD.
	commit, branch string
}

const maxGitFile = 64 << 20

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// adoptRepository keeps the checkout's configuration and index for Place. Either may be gone.
func (t *Tree) adoptRepository() {
	if t.repo.config = t.gitFile("config"); t.repo.config == nil || t.Vault.Source().GitDir == "" {
		t.repo.config = t.Vault.CheckoutConfig()
	}
	if index := t.gitFile("index"); index != nil {
		_ = os.WriteFile(t.indexFile(), index, 0o600) // without it, Place starts from an empty one
	}
}

func (t *Tree) gitFile(name string) []byte {
	text, _ := t.ReadFile(".git/"+name, maxGitFile) // a file that cannot be read counts as absent
	return text
}

// Place puts the worktree's repository on a branch at a commit, whatever state the agent left it in.
// It changes no file outside `.git`.
func (t *Tree) Place(ctx context.Context, commit, branch string) error {
	// Git reads the tracked files here, and would wait for ever on a pipe named `.gitattributes`.
	indexing, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	if err := t.Vault.MoveIndex(indexing, commit, t.Dir, t.indexFile()); err != nil {
		return err
	}
	index, err := os.ReadFile(t.indexFile())
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(makeDirs(root, ".git/refs/heads", t.own), makeDirs(root, ".git/objects/pack", t.own)); err != nil {
		return err
	}
	gitDir, err := root.OpenRoot(".git")
	if err != nil {
		return err
	}
	defer gitDir.Close()
	made, err := t.Vault.ShareObjects(gitDir)
	for _, dir := range made {
		err = errors.Join(err, t.own(gitDir, dir))
	}
	ref := "refs/heads/" + branch
	for _, name := range []string{
		"index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", ref + ".lock", "commondir", "logs/HEAD", "refs/replace", "info/grafts",
		"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply", "sequencer",
	} {
		_ = gitDir.RemoveAll(name) // fails only under a parent that is no directory, where there is nothing to remove
	}
	// An agent that commits needs a name, and a runner has none. The repository's own, if it has one, comes later and wins.
	config := append(vault.ConfigFile([][2]string{{"user.name", "Agent"}, {"user.email", "agent@localhost"}}), t.repo.config...)
	files := map[string][]byte{"config": config, "index": index, ref: []byte(commit + "\n"), "HEAD": []byte("ref: " + ref + "\n")}
	for name, content := range files {
		err = errors.Join(err, create(gitDir, name, vault.Regular, bytes.NewReader(content), t.own))
	}
	t.repo.commit, t.repo.branch = commit, branch
	return err
}

// head reads the branch that is checked out and its commit. Each is empty if there is none.
func (t *Tree) head() (branch, commit string) {
	commit = strings.TrimSpace(string(t.gitFile("HEAD")))
	if ref, attached := strings.CutPrefix(commit, "ref: "); attached {
		branch, commit = strings.TrimPrefix(ref, "refs/heads/"), strings.TrimSpace(string(t.gitFile(ref)))
		for line := range strings.Lines(string(t.gitFile("packed-refs"))) {
			if packed, found := strings.CutSuffix(line, " "+ref+"\n"); found && commit == "" {
				commit = packed
			}
		}
	}
	if !objectID.MatchString(commit) {
		commit = ""
	}
	return branch, commit
}

type reflogEntry struct{ commit, message string }

// reflog reads a ref's log, oldest first.
func (t *Tree) reflog(ref string) []reflogEntry {
	var entries []reflogEntry
	for line := range strings.Lines(string(t.gitFile("logs/" + ref))) {
		meta, message, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(meta); len(fields) > 1 && objectID.MatchString(fields[1]) {
			entries = append(entries, reflogEntry{fields[1], message})
		}
	}
	return entries
}

// agentObjects reads what the agent committed. The time limit is for a pipe in the place of an object.
func (t *Tree) agentObjects(ctx context.Context) (vault.Reader, context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	return t.Vault.Read().Also(filepath.Join(t.Dir, ".git", "objects")), ctx, cancel
}

// Subjects lists the subjects of the commits that the agent made itself. A wrecked repository has none.
func (t *Tree) Subjects(ctx context.Context) []string {
	since := cmp.Or(t.repo.commit, t.baseline.Commit)
	_, tip := t.head()
	if tip == "" {
		return nil
	}
	objects, ctx, cancel := t.agentObjects(ctx)
	defer cancel()
	subjects, _ := objects.Subjects(ctx, since, tip)
	return subjects
}
