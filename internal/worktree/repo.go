package worktree

import (
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"salvage/internal/vault"
)

// repo is a repository inside the worktree, read as plain files. Running git there would run whatever the agent
// configured. What cannot be read counts as absent.
type repo struct {
	dir *workdir
	// own holds HEAD and the index, and common the refs and objects. They differ only for a linked worktree.
	own, common string
}

func (w *workdir) repo(gitDir string) repo { return repo{w, gitDir, gitDir} }

// head reads the branch that is checked out and its commit. Each is empty if there is none.
func (w *workdir) head() (branch, commit string) { return w.repo(".git").head() }

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func (w *workdir) gitFile(gitDir, name string) []byte {
	const maxGitFile = 256 << 20
	text, _ := w.readFile(gitDir+"/"+name, maxGitFile)
	return text
}

func (r repo) head() (branch, commit string) {
	commit = strings.TrimSpace(string(r.dir.gitFile(r.own, "HEAD")))
	if ref, attached := strings.CutPrefix(commit, "ref: "); attached {
		return strings.TrimPrefix(ref, "refs/heads/"), r.ref(ref)
	}
	return "", objectID.FindString(commit)
}

// ref gives the commit of a ref, or "".
func (r repo) ref(name string) string {
	if loose := r.dir.gitFile(r.common, name); len(loose) > 0 {
		return objectID.FindString(strings.TrimSpace(string(loose)))
	}
	return r.packedRefs(name)[name]
}

func (r repo) packedRefs(prefix string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(string(r.dir.gitFile(r.common, "packed-refs"))) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, prefix) && objectID.MatchString(commit) {
			refs[name] = commit
		}
	}
	return refs
}

// refs gives the commit of each ref in a directory of refs, such as refs/heads.
func (r repo) refs(dir string) map[string]string {
	refs := r.packedRefs(dir + "/")
	root, err := os.OpenRoot(r.dir.Dir)
	if err != nil {
		return refs
	}
	defer root.Close()
	for names := []string{dir}; len(names) > 0; names = names[1:] {
		name := names[0]
		switch info, err := root.Lstat(r.common + "/" + name); {
		case err != nil || strings.HasSuffix(name, ".lock"):
		case info.IsDir():
			for _, child := range namesIn(root, r.common+"/"+name) {
				names = append(names, name+"/"+child)
			}
		default:
			text, _ := ReadRegular(root, r.common+"/"+name, 128)
			if commit := objectID.FindString(strings.TrimSpace(string(text))); commit != "" {
				refs[name] = commit
			}
		}
	}
	return refs
}

// listed gives the commits that begin the lines of a file, such as MERGE_HEAD.
func (r repo) listed(gitDir, name string) (commits []string) {
	for line := range strings.Lines(string(r.dir.gitFile(gitDir, name))) {
		if first, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); objectID.MatchString(first) {
			commits = append(commits, first)
		}
	}
	return commits
}

// fetched lists commits that came from a remote, and with them their histories.
func (r repo) fetched() []string {
	commits := append(r.listed(r.own, "FETCH_HEAD"), r.listed(r.common, "shallow")...)
	for _, commit := range r.refs("refs/remotes") {
		commits = append(commits, commit)
	}
	return commits
}

type reflogEntry struct{ commit, message string }

// reflog reads a ref's log, oldest first.
func (r repo) reflog(ref string) []reflogEntry {
	var entries []reflogEntry
	for line := range strings.Lines(string(r.dir.gitFile(r.common, "logs/"+ref))) {
		meta, message, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(meta); len(fields) > 1 && objectID.MatchString(fields[1]) {
			entries = append(entries, reflogEntry{fields[1], message})
		}
	}
	return entries
}

// index reads the index, with the shared parts that it has if it is split.
func (r repo) index() map[string][]byte {
	files := map[string][]byte{"index": r.dir.gitFile(r.own, "index")}
	for _, name := range r.dir.namesIn(r.own) {
		shared, isShared := strings.CutPrefix(name, "sharedindex.")
		if id, err := hex.DecodeString(shared); isShared && err == nil && bytes.Contains(files["index"], id) {
			files[name] = r.dir.gitFile(r.own, name)
		}
	}
	return files
}

// stat describes a file of the repository, or is nil.
func (r repo) stat(gitDir, name string) fs.FileInfo {
	root, err := os.OpenRoot(r.dir.Dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	info, _ := root.Lstat(gitDir + "/" + name)
	return info
}

// objects reads the repository's objects beside the vault's. The time limit is for a pipe in the place of one.
func (r repo) objects(ctx context.Context) (vault.Reader, context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	return r.dir.Vault.Read().Also(filepath.Join(r.dir.Dir, r.common, "objects")), ctx, cancel
}

// subjects lists the subjects of the commits that HEAD has on top of some others.
func (r repo) subjects(ctx context.Context, since ...string) []string {
	_, tip := r.head()
	if tip == "" || tip == since[0] {
		return nil
	}
	objects, ctx, cancel := r.objects(ctx)
	defer cancel()
	subjects, _ := objects.Subjects(ctx, tip, since...)
	return subjects
}
