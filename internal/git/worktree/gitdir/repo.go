// Package gitdir reads an agent's repository as plain files.
package gitdir

import (
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
)

// Repo is a repository inside the worktree, read as plain files. Running git there would run whatever the agent
// configured. What cannot be read counts as absent.
type Repo struct {
	Worktree string
	Vault    *vault.Vault
	// Own holds HEAD and the index, and Common the refs and objects. They differ only for a linked worktree.
	Own, Common string
}

// ObjectID matches the id of an object.
var ObjectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// File reads a file in one of its directories.
func (r Repo) File(gitDir, name string) []byte {
	const maxGitFile = 256 << 20
	text, _ := confined.ReadIn(r.Worktree, gitDir+"/"+name, maxGitFile)
	return text
}

// Head reads the branch that is checked out and its commit. Each is empty if there is none.
func (r Repo) Head() (branch, commit string) {
	commit = strings.TrimSpace(string(r.File(r.Own, "HEAD")))
	if ref, attached := strings.CutPrefix(commit, "ref: "); attached {
		return strings.TrimPrefix(ref, "refs/heads/"), r.Ref(ref)
	}
	return "", ObjectID.FindString(commit)
}

// Ref gives the commit of a ref, or "".
func (r Repo) Ref(name string) string {
	if loose := r.File(r.Common, name); len(loose) > 0 {
		return ObjectID.FindString(strings.TrimSpace(string(loose)))
	}
	return r.PackedRefs(name)[name]
}

// PackedRefs gives the commit of each packed ref that begins with a prefix.
func (r Repo) PackedRefs(prefix string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(string(r.File(r.Common, "packed-refs"))) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, prefix) && ObjectID.MatchString(commit) {
			refs[name] = commit
		}
	}
	return refs
}

// Refs gives the commit of each ref in a directory of refs, such as refs/heads.
func (r Repo) Refs(dir string) map[string]string {
	refs := r.PackedRefs(dir + "/")
	root, err := os.OpenRoot(r.Worktree)
	if err != nil {
		return refs
	}
	defer root.Close()
	for names := []string{dir}; len(names) > 0; names = names[1:] {
		name := names[0]
		switch info, err := root.Lstat(r.Common + "/" + name); {
		case err != nil || strings.HasSuffix(name, ".lock"):
		case info.IsDir():
			for _, child := range confined.Names(root, r.Common+"/"+name) {
				names = append(names, name+"/"+child)
			}
		default:
			text, _ := confined.ReadRegular(root, r.Common+"/"+name, 128)
			if commit := ObjectID.FindString(strings.TrimSpace(string(text))); commit != "" {
				refs[name] = commit
			}
		}
	}
	return refs
}

// Listed gives the commits that begin the lines of a file, such as MERGE_HEAD.
func (r Repo) Listed(gitDir, name string) (commits []string) {
	for line := range strings.Lines(string(r.File(gitDir, name))) {
		if first, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); ObjectID.MatchString(first) {
			commits = append(commits, first)
		}
	}
	return commits
}

// Fetched lists commits that came from a remote, and with them their histories.
func (r Repo) Fetched() []string {
	commits := append(r.Listed(r.Own, "FETCH_HEAD"), r.Listed(r.Common, "shallow")...)
	for _, commit := range r.Refs("refs/remotes") {
		commits = append(commits, commit)
	}
	return commits
}

// LogEntry is one move of a ref.
type LogEntry struct{ Commit, Message string }

// Reflog reads a ref's log, oldest first.
func (r Repo) Reflog(ref string) []LogEntry {
	var entries []LogEntry
	for line := range strings.Lines(string(r.File(r.Common, "logs/"+ref))) {
		meta, message, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(meta); len(fields) > 1 && ObjectID.MatchString(fields[1]) {
			entries = append(entries, LogEntry{fields[1], message})
		}
	}
	return entries
}

// Index reads the index, with the shared parts that it has if it is split.
func (r Repo) Index() map[string][]byte {
	files := map[string][]byte{"index": r.File(r.Own, "index")}
	for _, name := range confined.NamesIn(r.Worktree, r.Own) {
		shared, isShared := strings.CutPrefix(name, "sharedindex.")
		if id, err := hex.DecodeString(shared); isShared && err == nil && bytes.Contains(files["index"], id) {
			files[name] = r.File(r.Own, name)
		}
	}
	return files
}

// Stat describes a file of the repository, or is nil.
func (r Repo) Stat(gitDir, name string) fs.FileInfo {
	root, err := os.OpenRoot(r.Worktree)
	if err != nil {
		return nil
	}
	defer root.Close()
	info, _ := root.Lstat(gitDir + "/" + name)
	return info
}

// Objects reads the repository's objects beside the vault's. The time limit is for a pipe in the place of one.
func (r Repo) Objects() vault.Reader {
	return r.Vault.Read().Also(filepath.Join(r.Worktree, r.Common, "objects")).Within(30 * time.Second)
}

// Subjects lists the subjects of the commits that HEAD has on top of some others.
func (r Repo) Subjects(ctx context.Context, since ...string) []string {
	_, tip := r.Head()
	if tip == "" || tip == since[0] {
		return nil
	}
	subjects, _ := r.Objects().Subjects(ctx, tip, since...)
	return subjects
}

// Tips gives what the repository's own refs point to or have lately pointed to, each with the file that says so. A
// fetch moves none of them but tags.
func (r Repo) Tips() map[string]string {
	tips := map[string]string{}
	for _, entry := range r.Reflog("HEAD") {
		tips[entry.Commit] = r.Common + "/logs/HEAD"
	}
	refs := map[string]string{"refs/stash": r.Ref("refs/stash")}
	for _, dir := range []string{"refs/heads", "refs/tags", "refs/notes"} {
		maps.Copy(refs, r.Refs(dir))
	}
	for ref, commit := range refs {
		tips[commit] = r.Common + "/" + ref
	}
	if branch, commit := r.Head(); branch == "" {
		tips[commit] = r.Own + "/HEAD"
	}
	// Refs in the reftable format cannot be read as plain files, but the list of their tables changes with each move.
	const tables = "reftable/tables.list"
	tips[string(r.File(r.Own, tables))] = r.Own + "/" + tables
	delete(tips, "")
	return tips
}

// Written is when a file that Tips named last changed, in Unix nanoseconds. A ref that has no file is a packed one.
func (r Repo) Written(file string) int64 {
	info := r.Stat(".", file)
	if info == nil {
		info = r.Stat(r.Common, "packed-refs")
	}
	if info == nil {
		return 0
	}
	return info.ModTime().UnixNano()
}
