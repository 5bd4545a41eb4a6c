package vault

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"salvage/internal/work"
)

// Commit makes a commit of a tree, or of another commit's tree.
func (v *Vault) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree + "^{tree}"}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return v.line(ctx, call{args: args, stdin: strings.NewReader(message)})
}

// Snapshot makes a tree into one commit on the base. A tree that equals the base's needs no commit.
func (v *Vault) Snapshot(ctx context.Context, base, tree, message string) (work.Snapshot, error) {
	changes, err := v.Read().Changes(ctx, base, tree)
	snapshot := work.Snapshot{Commit: base, Tree: tree, Changes: changes}
	if err == nil && !snapshot.Empty() {
		snapshot.Commit, err = v.Commit(ctx, tree, message, base)
	}
	return snapshot, err
}

// Patch gives the tree of a commit with some entries replaced.
func (v *Vault) Patch(ctx context.Context, commit string, entries map[string]Entry) (string, error) {
	index, err := v.Index(ctx, commit)
	if err != nil {
		return "", err
	}
	defer index.Close()
	if err := index.Set(ctx, entries); err != nil {
		return "", err
	}
	return index.Tree(ctx)
}

// Store writes a blob.
func (v *Vault) Store(ctx context.Context, content []byte) (string, error) {
	return v.line(ctx, call{args: []string{"hash-object", "-w", "--stdin"}, stdin: bytes.NewReader(content)})
}

// Note makes a commit with no parent and no file, whose message is the text.
func (v *Vault) Note(ctx context.Context, text string) (string, error) {
	empty, err := v.line(ctx, call{args: []string{"mktree"}})
	if err != nil {
		return "", err
	}
	return v.Commit(ctx, empty, text)
}

// ConflictError lists the files that a merge could not join.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string { return "conflicts in " + strings.Join(e.Paths, ", ") }

// Carry applies the change from one commit to another onto a third, by a three-way merge, and gives the tree.
// It needs no history between them, which a shallow checkout lacks.
func (v *Vault) Carry(ctx context.Context, from, to, onto string) (string, error) {
	ancestor, err := v.Commit(ctx, from, "ancestor")
	if err != nil {
		return "", err
	}
	ours, oursErr := v.Commit(ctx, onto, "ours", ancestor)
	theirs, theirsErr := v.Commit(ctx, to, "theirs", ancestor)
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return "", err
	}
	out, err := v.runLazy(ctx, call{args: []string{"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs}})
	fields := nulFields(out)
	if exitedWith(err, 1) && len(fields) > 0 {
		return "", &ConflictError{Paths: fields[1:]}
	}
	if err != nil {
		return "", err
	}
	return fields[0], nil
}

// AddFile adds one file to a commit that Import is making.
type AddFile func(path string, mode Mode, size int64, content io.Reader) error

// Import makes a commit on a parent from files exactly as they are, in one pack however many they are.
func (v *Vault) Import(ctx context.Context, parent, message string, files func(AddFile) error) (string, error) {
	output, input := io.Pipe()
	defer output.Close()
	go func() {
		stream := bufio.NewWriter(input)
		fmt.Fprintf(stream, "commit refs/import\nmark :1\ncommitter Salvage <salvage@localhost> %d +0000\ndata %d\n%s\nfrom %s\n",
			time.Now().Unix(), len(message), message, parent)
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
	return v.line(ctx, call{args: args, config: [][2]string{{"pack.compression", "1"}}, stdin: output})
}

// Bundle writes refs to a file that any clone with the base can fetch from.
func (v *Vault) Bundle(ctx context.Context, file, base string, refs map[string]string) error {
	args := []string{"bundle", "create", "-q", file + ".part", "^" + base}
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
