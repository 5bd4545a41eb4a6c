package vault

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/git/pathset"
)

// Index is a private index with a staging directory, in which git converts between files and blobs. It holds only the
// paths concerned, so its cost does not grow with the repository. Files reach it as copies, so git never walks a
// directory that an agent can write to, and an agent cannot swap a secret in after a file was checked.
type Index struct {
	// Root is the staging directory.
	Root  *os.Root
	vault *Vault
	env   []string
}

// Index starts from some paths of a commit, and the `.gitattributes` files that bear on them. The caller closes it.
func (v *Vault) Index(entryAt func(name string) Entry, names []string) (*Index, error) {
	dirs, names := map[string]bool{".": true}, slices.Clone(names)
	for _, name := range names {
		pathset.AddParents(dirs, name)
	}
	for dir := range dirs {
		names = append(names, path.Join(dir, ".gitattributes"))
	}
	slices.Sort(names)
	file := v.NewIndexFile(len(names))
	for _, name := range slices.Compact(names) {
		if entry := entryAt(name); entry.Mode != Absent {
			file.Add(name, entry, Stat{}, false)
		}
	}
	root, err := v.Scratch()
	if err != nil {
		return nil, err
	}
	x := &Index{Root: root.Root, vault: v}
	if err := os.WriteFile(x.file(), file.Bytes(), 0o600); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// Use makes the index find objects wherever a reader does.
func (x *Index) Use(objects Reader) { x.env = objects.env }

// Close removes the index and its staging directory.
func (x *Index) Close() {
	Scratch{x.Root}.Remove()
	_ = os.Remove(x.file())
}

func (x *Index) file() string { return x.Root.Name() + ".index" }

func (x *Index) run(ctx context.Context, paths []string, args ...string) (string, error) {
	env := append([]string{"GIT_INDEX_FILE=" + x.file(), "GIT_FLUSH=0"}, x.env...)
	return x.vault.runLazy(ctx, call{args: args, dir: x.Root.Name(), env: env, stdin: nulTerminated(paths)})
}

// Add returns the entries that git makes of staged files, with line endings as the attributes say. A file that git
// refuses has none. Without store, it writes no blob.
func (x *Index) Add(ctx context.Context, paths []string, store bool) (map[string]Entry, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	refused, err := x.addHalving(ctx, paths, store)
	if err != nil {
		return nil, err
	}
	out, err := x.run(ctx, nil, "ls-files", "-z", "--stage")
	entries := map[string]Entry{}
	for _, row := range nulFields(out) {
		if meta, path, _ := strings.Cut(row, "\t"); !slices.Contains(refused, path) {
			fields := strings.Fields(meta)
			entries[path] = parseEntry(fields[0], fields[1])
		}
	}
	return entries, err
}

// addHalving adds what git accepts, and returns the rest. One bad file fails a whole batch, so such a batch is halved.
func (x *Index) addHalving(ctx context.Context, paths []string, store bool) ([]string, error) {
	args := []string{"update-index", "--add", "--replace", "-z"}
	if !store {
		args = append(args, "--info-only")
	}
	_, err := x.run(ctx, paths, append(args, "--stdin")...)
	// A git that was killed, as when memory runs out, has refused nothing.
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Status < 0 || errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	if len(paths) == 1 {
		return paths[:1:1], nil
	}
	first, err := x.addHalving(ctx, paths[:len(paths)/2], store)
	if err != nil {
		return nil, err
	}
	second, err := x.addHalving(ctx, paths[len(paths)/2:], store)
	return append(first, second...), err
}

// Filters gives the `filter` attribute of each path that has one.
func (x *Index) Filters(ctx context.Context, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := x.run(ctx, paths, "check-attr", "-z", "--stdin", "filter")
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
	_, err := x.run(ctx, paths, "checkout-index", "-f", "-z", "--stdin")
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
	defer scratch.Remove()
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch.Name(), "index")}
	_, err = v.runLazy(ctx, call{args: []string{"read-tree", "--reset", "-u", tree}, dir: dir, env: env})
	return err
}
