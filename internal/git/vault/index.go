package vault

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Index is a private index with a staging directory, in which git converts between files and blobs. It holds only the
// paths concerned, so its cost does not grow with the repository. Files reach it as copies, so git never walks a
// directory that an agent can write to.
type Index struct {
	vault *Vault
	dir   string
	env   []string
}

// Index starts from some entries. For attributes to apply, their files must be among them. The caller closes it.
func (v *Vault) Index(entries map[string]Entry) (*Index, error) {
	dir, err := v.Scratch()
	if err != nil {
		return nil, err
	}
	x, file := &Index{vault: v, dir: dir}, v.NewIndexFile(len(entries))
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		file.Add(path, entries[path], Stat{}, false)
	}
	if err := errors.Join(os.Mkdir(x.Stage(), 0o700), os.WriteFile(x.file(), file.Bytes(), 0o600)); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// Stage is the staging directory.
func (x *Index) Stage() string { return filepath.Join(x.dir, "stage") }

// Use makes the index find objects wherever a reader does.
func (x *Index) Use(objects Reader) { x.env = objects.env }

// Close removes the index and its staging directory.
func (x *Index) Close() { _ = os.RemoveAll(x.dir) }

func (x *Index) file() string { return filepath.Join(x.dir, "index") }

func (x *Index) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	env := append([]string{"GIT_INDEX_FILE=" + x.file(), "GIT_FLUSH=0"}, x.env...)
	return x.vault.runLazy(ctx, call{args: args, dir: x.Stage(), env: env, stdin: stdin})
}

// Add records staged files, converting line endings as the attributes say. Without store, it writes no blob.
func (x *Index) Add(ctx context.Context, paths []string, store bool) error {
	if len(paths) == 0 {
		return nil
	}
	args := []string{"update-index", "--add", "--replace", "-z"}
	if !store {
		args = append(args, "--info-only")
	}
	_, err := x.run(ctx, nulTerminated(paths), append(args, "--stdin")...)
	return err
}

// Entries lists the index.
func (x *Index) Entries(ctx context.Context) (map[string]Entry, error) {
	out, err := x.run(ctx, nil, "ls-files", "-z", "--stage")
	entries := map[string]Entry{}
	for _, row := range nulFields(out) {
		meta, path, _ := strings.Cut(row, "\t")
		fields := strings.Fields(meta)
		entries[path] = parseEntry(fields[0], fields[1])
	}
	return entries, err
}

// Filters gives the `filter` attribute of each path that has one.
func (x *Index) Filters(ctx context.Context, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := x.run(ctx, nulTerminated(paths), "check-attr", "-z", "--stdin", "filter")
	filters := map[string]string{}
	for fields := nulFields(out); len(fields) >= 3; fields = fields[3:] {
		if fields[2] != "unspecified" && fields[2] != "unset" {
			filters[fields[0]] = fields[2]
		}
	}
	return filters, err
}

// Export writes files of the index into the staging directory, as a checkout would.
func (x *Index) Export(ctx context.Context, paths []string) error {
	_, err := x.run(ctx, nulTerminated(paths), "checkout-index", "-f", "-z", "--stdin")
	return err
}

// Ignored says which paths git would ignore in dir, which holds the `.gitignore` files that apply and a directory for
// each path that is one.
func (v *Vault) Ignored(ctx context.Context, dir string, paths []string) (map[string]bool, error) {
	literal := make([]string, len(paths))
	for i, path := range paths {
		literal[i] = "./" + path // so that a leading colon is no pathspec magic
	}
	args := []string{"check-ignore", "--no-index", "-z", "--stdin"}
	out, err := v.run(ctx, call{args: args, dir: dir, env: []string{"GIT_FLUSH=0"}, stdin: nulTerminated(literal)})
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, path := range nulFields(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, nil
}

// Checkout writes a commit or a tree into an empty directory.
func (v *Vault) Checkout(ctx context.Context, tree, dir string) error {
	scratch, err := v.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	_, err = v.runLazy(ctx, call{args: []string{"read-tree", "--reset", "-u", tree}, dir: dir, env: env})
	return err
}
