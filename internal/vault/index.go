package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Index is a private index, from which a tree is built. Files reach it through a staging directory that holds
// copies of them, so git never walks a directory that an agent can write to.
type Index struct {
	vault *Vault
	dir   string
}

// Index starts from a commit. The caller closes it.
func (v *Vault) Index(ctx context.Context, commit string) (*Index, error) {
	seed, err := v.seed(ctx, commit)
	if err != nil {
		return nil, err
	}
	dir, err := v.Scratch()
	if err != nil {
		return nil, err
	}
	x := &Index{vault: v, dir: dir}
	// Git replaces an index rather than writing into it, so a link is as good as a copy.
	if err := errors.Join(os.Mkdir(x.Stage(), 0o700), os.Link(seed, x.file())); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// seed reads a commit into an index once, for all snapshots on top of it.
func (v *Vault) seed(ctx context.Context, commit string) (string, error) {
	v.indexing.Lock()
	defer v.indexing.Unlock()
	file := filepath.Join(v.dir, "tmp", "index-"+commit)
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	_ = os.Remove(file + ".lock") // left by a Salvage that was killed
	_, err := v.runLazy(ctx, call{args: []string{"read-tree", commit}, env: []string{"GIT_INDEX_FILE=" + file}})
	return file, err
}

// Stage is the staging directory.
func (x *Index) Stage() string { return filepath.Join(x.dir, "stage") }

// Close removes the index and its staging directory.
func (x *Index) Close() { _ = os.RemoveAll(x.dir) }

func (x *Index) file() string { return filepath.Join(x.dir, "index") }

func (x *Index) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	return x.vault.runLazy(ctx, call{args: args, dir: x.Stage(), env: []string{"GIT_INDEX_FILE=" + x.file()}, stdin: stdin})
}

// Add records staged files, converting line endings as the attributes say.
func (x *Index) Add(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := x.run(ctx, nulTerminated(paths), "update-index", "--add", "--replace", "-z", "--stdin")
	return err
}

// Set records entries whose objects the vault has, and removes the paths whose entry is Absent.
func (x *Index) Set(ctx context.Context, entries map[string]Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var removed, added []string
	for path, entry := range entries {
		if entry.Mode == Absent {
			removed = append(removed, fmt.Sprintf("0 %s\t%s", strings.Repeat("0", 2*x.vault.BlobHash(0).Size()), path))
		} else {
			added = append(added, fmt.Sprintf("%o %s\t%s", entry.Mode, entry.OID, path))
		}
	}
	_, err := x.run(ctx, nulTerminated(append(removed, added...)), "update-index", "--replace", "-z", "--index-info")
	return err
}

// Tree writes the index as a tree.
func (x *Index) Tree(ctx context.Context) (string, error) {
	out, err := x.run(ctx, nil, "write-tree", "--missing-ok")
	return strings.TrimSpace(out), err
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

// Checkout writes a commit into an empty directory, and its index to a file.
func (v *Vault) Checkout(ctx context.Context, commit, dir, indexFile string) error {
	_, err := v.runLazy(ctx, call{args: []string{"read-tree", "--reset", "-u", commit}, dir: dir, env: []string{"GIT_INDEX_FILE=" + indexFile}})
	return err
}

// MoveIndex makes an index file describe a commit that is checked out in dir. It keeps the file's stat data and
// sparse marks, so that `git status` in dir is quick and clean.
func (v *Vault) MoveIndex(ctx context.Context, commit, dir, indexFile string) error {
	env := []string{"GIT_INDEX_FILE=" + indexFile}
	read := call{args: []string{"read-tree", "--reset", commit}, dir: dir, env: env}
	if _, err := v.runLazy(ctx, read); err != nil {
		// The user's index may be split or corrupt. One without stat data is as true, only slower.
		if err := os.RemoveAll(indexFile); err != nil {
			return err
		}
		if _, err := v.runLazy(ctx, read); err != nil {
			return err
		}
	}
	_, err := v.run(ctx, call{args: []string{"update-index", "-q", "--ignore-submodules", "--ignore-missing", "--refresh"}, dir: dir, env: env})
	return err
}

// Skipped lists the paths that an index file marks as outside a sparse checkout.
func (v *Vault) Skipped(ctx context.Context, indexFile string) (map[string]bool, error) {
	out, err := v.run(ctx, call{args: []string{"ls-files", "-z", "-t"}, dir: filepath.Join(v.dir, "tmp"), env: []string{"GIT_INDEX_FILE=" + indexFile}})
	skipped := map[string]bool{}
	for _, row := range nulFields(out) {
		if path, ok := strings.CutPrefix(row, "S "); ok {
			skipped[path] = true
		}
	}
	return skipped, err
}
