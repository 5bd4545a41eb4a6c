package vault

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Mode is a file's mode in a tree.
type Mode uint32

// The modes. Absent stands for a path that a tree does not have.
const (
	Absent     Mode = 0
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Gitlink    Mode = 0o160000
)

// Entry is a file in a tree.
type Entry struct {
	Mode Mode
	OID  string
}

func parseEntry(mode, oid string) Entry {
	bits, _ := strconv.ParseUint(mode, 8, 32) // git prints nothing but octal here
	if Mode(bits) == Absent {
		return Entry{}
	}
	return Entry{Mode: Mode(bits), OID: oid}
}

// Reader reads objects.
type Reader struct {
	vault *Vault
	env   []string
	limit time.Duration
}

// Read reads the vault's objects.
func (v *Vault) Read() Reader { return Reader{vault: v} }

// Also reads another object directory too, such as the one that an agent committed to. Nothing is taken from it for
// good, and the configuration beside it is not read.
func (r Reader) Also(objects string) Reader {
	return Reader{vault: r.vault, env: []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(objects)}}
}

// Within returns a reader that gives up on a command after some time.
func (r Reader) Within(limit time.Duration) Reader {
	r.limit = limit
	return r
}

func (r Reader) call(ctx context.Context, c call) (string, error) {
	c.env, c.limit = slices.Concat(r.env, c.env), r.limit
	return r.vault.runLazy(ctx, c)
}

func (r Reader) run(ctx context.Context, args ...string) (string, error) {
	return r.call(ctx, call{args: args})
}

// Resolve names the object that a revision means, or gives "" if there is none here.
func (r Reader) Resolve(ctx context.Context, revision string) string {
	args := []string{"rev-parse", "-q", "--verify", "--end-of-options", revision}
	env := append([]string{"GIT_ALLOW_PROTOCOL="}, r.env...)
	oid, _ := r.vault.line(ctx, call{args: args, env: env, limit: r.limit})
	return oid
}

// Files lists a commit or a tree.
func (r Reader) Files(ctx context.Context, tree string) (map[string]Entry, error) {
	out, err := r.run(ctx, "ls-tree", "-r", "-z", tree)
	rows := nulFields(out)
	files := make(map[string]Entry, len(rows))
	for _, row := range rows {
		meta, path, _ := strings.Cut(row, "\t")
		files[path] = parseEntry(meta[:len("100644")], meta[strings.LastIndexByte(meta, ' ')+1:])
	}
	return files, err
}

// File returns a file's content in a commit, or nil if the commit lacks it.
func (r Reader) File(ctx context.Context, commit, path string) []byte {
	out, err := r.run(ctx, "cat-file", "blob", commit+":"+path)
	if err != nil {
		return nil
	}
	return []byte(out)
}

// Holds reports whether a file in a commit's directory has a line that matches an extended regular expression.
func (r Reader) Holds(ctx context.Context, commit, dir, pattern string) bool {
	_, err := r.run(ctx, "grep", "-q", "-E", "-e", pattern, commit, "--", dir)
	return err == nil
}

// Sizes gives the size of each blob that some names stand for, or -1 for a name that is of none.
func (r Reader) Sizes(ctx context.Context, names []string) ([]int64, error) {
	if len(names) == 0 {
		return nil, nil
	}
	args := []string{"cat-file", "--batch-check=%(objecttype) %(objectsize)"}
	stdin := strings.NewReader(strings.Join(names, "\n") + "\n")
	out, err := r.call(ctx, call{args: args, stdin: stdin})
	var sizes []int64
	for line := range strings.Lines(out) {
		size, unknown := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(line), "blob "), 10, 64)
		if unknown != nil {
			size = -1
		}
		sizes = append(sizes, size)
	}
	return sizes, err
}

// Blobs hands the content of each object to use, in order.
func (r Reader) Blobs(ctx context.Context, oids []string, use func(i int, size int64, content io.Reader) error) error {
	if len(oids) == 0 {
		return nil
	}
	output, input := io.Pipe()
	defer output.Close()
	go func() {
		stdin := strings.NewReader(strings.Join(oids, "\n") + "\n")
		_, err := r.call(ctx, call{args: []string{"cat-file", "--batch"}, stdin: stdin, stdout: input})
		input.CloseWithError(err)
	}()
	stream := bufio.NewReader(output)
	for i, oid := range oids {
		header, err := stream.ReadString('\n')
		if err != nil {
			return err
		}
		var size int64
		if _, err := fmt.Sscanf(header, oid+" blob %d", &size); err != nil {
			return fmt.Errorf("read blob: %s", strings.TrimSpace(header))
		}
		content := io.LimitReader(stream, size)
		if err := use(i, size, content); err != nil {
			return err
		}
		_, unread := io.Copy(io.Discard, content)
		if _, err := stream.Discard(1); errors.Join(unread, err) != nil {
			return errors.Join(unread, err)
		}
	}
	return nil
}

var pathEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// quotePath spells a path in git's C style.
func quotePath(path string) string { return `"` + pathEscaper.Replace(path) + `"` }

// FileStart gives at most limit bytes of a file in a commit, following links that stay inside it. Unlike File, it
// tells a file that is not there, with fs.ErrNotExist, from one that cannot be read.
func (r Reader) FileStart(ctx context.Context, commit, path string, limit int64) (text []byte, err error) {
	args := []string{"cat-file", "--batch-check=%(objecttype) %(objectname)", "--follow-symlinks"}
	out, err := r.call(ctx, call{args: args, stdin: strings.NewReader(commit + ":" + path + "\n")})
	kind, oid, _ := strings.Cut(strings.TrimSpace(out), " ")
	switch {
	case err != nil:
		return nil, err
	case strings.HasSuffix(out, " missing\n") || kind == "notdir":
		return nil, fs.ErrNotExist
	case kind != "blob":
		return nil, fmt.Errorf("%s is a folder, or a link to no file of the repository", path)
	}
	err = r.Blobs(ctx, []string{oid}, func(_ int, _ int64, content io.Reader) error {
		text, err = io.ReadAll(io.LimitReader(content, limit))
		return err
	})
	return text, err
}

// Details is what a commit holds.
type Details struct {
	Tree, Message string
	Parents       []string
	Signed        bool
	// Date is the committer's, as git stores it.
	Date string
}

// SameWork reports whether two commits have the same tree and parents, so that a verdict on one holds for the other.
func (d Details) SameWork(other Details) bool {
	return d.Tree == other.Tree && slices.Equal(d.Parents, other.Parents)
}

// Details reads a commit as it is stored, whatever a shallow history hides of its parents.
func (r Reader) Details(ctx context.Context, commit string) (Details, error) {
	text, err := r.run(ctx, "cat-file", "commit", commit)
	headers, message, _ := strings.Cut(text, "\n\n")
	d := Details{Message: message}
	for line := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "tree":
			d.Tree = value
		case "parent":
			d.Parents = append(d.Parents, value)
		case "committer":
			d.Date = strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:])
		case "gpgsig", "gpgsig-sha256":
			d.Signed = true
		}
	}
	return d, err
}
