package worktree

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"salvage/internal/vault"
)

// Salvage reads and writes the worktree's `.git` as plain files. Running git there would run whatever the agent
// configured.

const maxGitFile = 64 << 20

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func (t *Tree) gitFile(name string) []byte {
	text, _ := t.ReadFile(".git/"+name, maxGitFile) // a file that cannot be read counts as absent
	return text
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
	since := cmp.Or(t.placed.commit, t.baseline.Commit)
	_, tip := t.head()
	if tip == "" {
		return nil
	}
	objects, ctx, cancel := t.agentObjects(ctx)
	defer cancel()
	subjects, _ := objects.Subjects(ctx, since, tip)
	return subjects
}
