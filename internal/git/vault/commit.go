package vault

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/work"
)

// Commit makes a commit of a tree, or of another commit's tree.
func (v *Vault) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	return v.CommitAt(ctx, "", tree, message, parents...)
}

// CommitAt is Commit with a date as Details has it, so that the same commit can be made again. "" stands for now.
func (v *Vault) CommitAt(ctx context.Context, date, tree, message string, parents ...string) (string, error) {
	args, author := []string{"commit-tree", tree + "^{tree}"}, v.Author()
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	config := [][2]string{{"user.name", author.Name}, {"user.email", author.Email}}
	env := []string{"GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date}
	commit, err := v.line(ctx, call{args: args, env: env, config: config, stdin: strings.NewReader(message)})
	v.parents.Store(commit, cmp.Or(parents...))
	return commit, err
}

// SnapshotOfMerge makes a tree into one commit on the base, or none if it equals the base's. Merged, unless it is "" or
// the base has it already, is the second parent, and the changes are measured from it.
func (v *Vault) SnapshotOfMerge(ctx context.Context, base, merged, tree, message string) (work.Snapshot, error) {
	return v.snapshotAt(ctx, "", base, merged, tree, message)
}

// Recommit is SnapshotOfMerge with the message and the date of the commit that the new one replaces. So a job that is
// run again comes to the same commit.
func (v *Vault) Recommit(ctx context.Context, old, base, merged, tree string) (work.Snapshot, error) {
	was, err := v.Read().Details(ctx, old)
	if err != nil {
		return work.Snapshot{}, err
	}
	return v.snapshotAt(ctx, was.Date, base, merged, tree, was.Message)
}

func (v *Vault) snapshotAt(ctx context.Context, date, base, merged, tree, message string) (work.Snapshot, error) {
	parents := []string{base, merged}
	if merged == "" || merged == base || v.Read().IsAncestor(ctx, merged, base) {
		parents, merged = parents[:1], ""
	}
	from := cmp.Or(merged, base)
	changes, err := v.Read().Changes(ctx, from, tree)
	snapshot := work.Snapshot{Commit: base, Tree: tree, Changes: changes}
	for _, c := range changes {
		snapshot.Lines += max(1, c.Added+c.Deleted)
	}
	if err == nil && !snapshot.Empty() {
		snapshot.Merged = merged
		snapshot.Commit, err = v.CommitAt(ctx, date, tree, message, parents...)
	}
	if err == nil {
		v.newest.Store(&snapshotOn{cmp.Or(snapshot.Merged, base), snapshot.Commit, slices.Clone(changes)})
	}
	return snapshot, err
}

// Patch gives the tree of a commit with some entries replaced, and those removed that are Absent. It reads and writes
// only the directories above them.
func (v *Vault) Patch(ctx context.Context, commit string, entries map[string]Entry) (string, error) {
	var removed, added strings.Builder
	for path, entry := range entries {
		if entry.Mode == Absent {
			fmt.Fprintf(&removed, "D %s\n", quotePath(path))
		} else {
			fmt.Fprintf(&added, "M %o %s %s\n", entry.Mode, entry.OID, quotePath(path))
		}
	}
	// The reset keeps git from writing a ref, for which two patches at once would compete.
	const ending = "ls \"\"\n\nreset refs/patch\n\ndone\n"
	stream := commitHeader("refs/patch", commit, "") + removed.String() + added.String() + ending
	out, err := v.runLazy(ctx, call{args: []string{"fast-import", "--quiet", "--done"}, stdin: strings.NewReader(stream)})
	if err != nil {
		return "", err
	}
	var tree string
	if _, err := fmt.Sscanf(out, "040000 tree %s", &tree); err != nil {
		return "", fmt.Errorf("git fast-import named no tree: %q", out)
	}
	return tree, nil
}

// commitHeader begins a commit in the input of fast-import.
func commitHeader(ref, parent, message string) string {
	return fmt.Sprintf("commit %s\nmark :1\ncommitter Salvage <salvage@localhost> %d +0000\ndata %d\n%s\nfrom %s\n",
		ref, time.Now().Unix(), len(message), message, parent)
}

// Store writes a blob.
func (v *Vault) Store(ctx context.Context, content []byte) (string, error) {
	return v.line(ctx, call{args: []string{"hash-object", "-w", "--stdin"}, stdin: bytes.NewReader(content)})
}

// EmptyCommit makes a commit with no parent and no file, whose message is the text.
func (v *Vault) EmptyCommit(ctx context.Context, text string) (string, error) {
	empty := v.newHash() // git knows the empty tree without storing it
	empty.Write([]byte("tree 0\x00"))
	return v.Commit(ctx, hex.EncodeToString(empty.Sum(nil)), text)
}

// AddFile adds one file to a commit that Import is making.
type AddFile func(path string, mode Mode, size int64, content io.Reader) error

// Import makes a commit on a parent from files exactly as they are, in one pack however many they are.
// Its objects are for bundles alone, and lie where ShareObjects does not look.
func (v *Vault) Import(ctx context.Context, parent, message string, files func(AddFile) error) (string, error) {
	output, input := io.Pipe()
	defer output.Close()
	go func() {
		stream := bufio.NewWriter(input)
		fmt.Fprint(stream, commitHeader("refs/import", parent, message))
		err := files(func(path string, mode Mode, size int64, content io.Reader) error {
			fmt.Fprintf(stream, "M %o inline %s\ndata %d\n", mode, quotePath(path), size)
			_, err := io.CopyN(stream, content, size)
			return err
		})
		fmt.Fprint(stream, "\nget-mark :1\ndone\n")
		if err == nil {
			err = stream.Flush()
		}
		input.CloseWithError(err)
	}()
	args := []string{"fast-import", "--quiet", "--force", "--done", "--big-file-threshold=8m", "--depth=0"}
	env := []string{
		"GIT_OBJECT_DIRECTORY=" + filepath.Join(v.dir, "imports"),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(filepath.Join(v.dir, "objects")),
	}
	return v.line(ctx, call{args: args, env: env, config: [][2]string{{"pack.compression", "1"}}, stdin: output})
}

// Bundle writes refs to a file that any clone with the base, and with the other bases, can fetch from.
func (v *Vault) Bundle(ctx context.Context, file, base string, refs map[string]string, others ...string) error {
	args := []string{"bundle", "create", "-q", file + ".part", "^" + base}
	for _, other := range others {
		args = append(args, "^"+other)
	}
	for ref, commit := range refs {
		if err := v.SetRef(ctx, ref, commit); err != nil {
			return err
		}
		args = append(args, ref)
	}
	if _, err := v.runLazy(ctx, call{args: args}); err != nil {
		return err
	}
	return os.Rename(file+".part", file)
}

// SetAuthor names the author of the commits that are made from now on, by the post step too.
func (v *Vault) SetAuthor(a work.Author) error {
	text, _ := json.Marshal(a) // it holds nothing that JSON cannot spell
	return os.WriteFile(filepath.Join(v.dir, "author"), text, 0o644)
}

// Author is what SetAuthor was given, or Salvage itself.
func (v *Vault) Author() work.Author {
	var a work.Author
	text, _ := os.ReadFile(filepath.Join(v.dir, "author"))
	_ = json.Unmarshal(text, &a) // with no such file, none was given
	return cmp.Or(a, work.Author{Name: "Salvage", Email: "salvage@localhost"})
}

// Revert returns the tree of a commit or a tree, with some paths as a base commit has them, or with the given contents.
func (v *Vault) Revert(
	ctx context.Context, base, tree string, paths []string, contents map[string][]byte,
) (string, error) {
	entries, err := v.Read().Diff(ctx, base, tree)
	for _, path := range paths {
		if content, given := contents[path]; given && err == nil {
			entry := Entry{Mode: max(entries[path].Mode, Regular)}
			entry.OID, err = v.Store(ctx, content)
			entries[path] = entry
		} else {
			delete(entries, path)
		}
	}
	if err != nil {
		return "", err
	}
	return v.Patch(ctx, base, entries)
}

// Changes lists the files that differ between two commits of the vault.
func (v *Vault) Changes(ctx context.Context, from, to string) ([]work.Change, error) {
	return v.Read().Changes(ctx, from, to)
}
