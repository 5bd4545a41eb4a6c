package vault

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"salvage/internal/git/pathset"
)

// Index is a private index with a staging directory, in which git converts between files and blobs. It holds only the
// paths concerned, so its cost does not grow with the repository. Files reach it as copies, so git never walks a
// directory that an agent can write to, and an agent cannot swap a secret in after a file was checked.
type Index struct {
	// Root is the staging directory.
	Root *os.Root
	// Objects is where it finds blobs, at first the vault.
	Objects Reader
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
	x := &Index{Root: root.Root, Objects: v.Read()}
	if err := os.WriteFile(x.file(), file.Bytes(), 0o600); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// Close removes the index and its staging directory.
func (x *Index) Close() {
	Scratch{x.Root}.Remove()
	_ = os.Remove(x.file())
}

func (x *Index) file() string { return x.Root.Name() + ".index" }

func (x *Index) run(ctx context.Context, paths []string, args ...string) (string, error) {
	env := []string{"GIT_INDEX_FILE=" + x.file(), "GIT_FLUSH=0"}
	return x.Objects.call(ctx, call{args: args, dir: x.Root.Name(), env: env, stdin: nulTerminated(paths)})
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

// Stat is what an index remembers of a file, so that git need not read it while that stays true. With the zero Stat,
// git reads it.
type Stat struct {
	Size              int64
	Modified, Changed int64
	Inode             uint64
	UID, GID          uint32
}

// IndexFile spells an index, as gitformat-index(5) describes it. Git could write one only by opening files in the
// worktree, which is the agent's, and by looking once more at every file that Salvage has just looked at.
type IndexFile struct {
	text     []byte
	sum      hash.Hash
	count    uint32
	extended bool
}

const (
	indexHeader  = "DIRC\x00\x00\x00\x02\x00\x00\x00\x00"
	longestName  = 0xfff
	flagExtended = 0x4000
	flagSkipped  = 0x4000
)

// NewIndexFile starts an index with room for a number of entries.
func (v *Vault) NewIndexFile(entries int) *IndexFile {
	return &IndexFile{text: append(make([]byte, 0, 128*(entries+1)), indexHeader...), sum: v.newHash()}
}

// Add appends an entry. Paths must come in the order of their bytes. A skipped one lies outside a sparse checkout.
func (f *IndexFile) Add(path string, entry Entry, stat Stat, skipped bool) {
	const second = int64(time.Second)
	start, order := len(f.text), binary.BigEndian
	// Git compares only the low 32 bits of each, and ignores the device.
	for _, field := range [...]int64{
		stat.Changed / second, stat.Changed % second, stat.Modified / second, stat.Modified % second,
		0, int64(stat.Inode), int64(entry.Mode), int64(stat.UID), int64(stat.GID), stat.Size,
	} {
		f.text = order.AppendUint32(f.text, uint32(field))
	}
	f.text, _ = hex.AppendDecode(f.text, []byte(entry.OID)) // object ids come from git
	if flags := uint16(min(len(path), longestName)); skipped {
		f.text, f.extended = order.AppendUint16(order.AppendUint16(f.text, flags|flagExtended), flagSkipped), true
	} else {
		f.text = order.AppendUint16(f.text, flags)
	}
	f.text = append(f.text, path...)
	f.text = append(f.text, make([]byte, 8-(len(f.text)-start)%8)...)
	f.count++
}

// Bytes ends the index.
func (f *IndexFile) Bytes() []byte {
	if f.extended {
		binary.BigEndian.PutUint32(f.text[4:], 3)
	}
	binary.BigEndian.PutUint32(f.text[8:], f.count)
	f.sum.Write(f.text)
	return f.sum.Sum(f.text)
}

// Attributes says what a checkout does to a commit's files.
type Attributes struct {
	// Verbatim tests whether Checkout writes a file with exactly the bytes of its blob. It errs towards no.
	Verbatim func(path string) bool
	// InLFS lists the files that belong in Git LFS. Checkout writes their pointers.
	InLFS []string
}

// Attributes reads those of a commit's files. Names lists them all, and git is quickest if they are in order.
func (v *Vault) Attributes(ctx context.Context, files map[string]Entry, names []string) (Attributes, error) {
	rules, converted := []string(nil), map[string]bool{}
	for _, name := range names {
		if path.Base(name) == ".gitattributes" {
			rules = append(rules, name)
		}
	}
	all := slices.ContainsFunc(v.source.Conversion, mayWriteCRLF)
	a := Attributes{Verbatim: func(path string) bool { return !all && !converted[path] }}
	if _, err := os.Stat(filepath.Join(v.dir, "info", "attributes")); err != nil && len(rules) == 0 {
		return a, nil
	}
	index, err := v.Index(func(name string) Entry { return files[name] }, rules)
	if err != nil {
		return a, err
	}
	defer index.Close()
	out, err := index.run(ctx, names, "check-attr", "--cached", "-z", "--stdin", "--all")
	for fields := nulFields(out); len(fields) >= 3; fields = fields[3:] {
		// The vault has no filter to run.
		switch name, value := fields[1], fields[2]; {
		case name == "eol" && value != "lf" || name == "ident" || name == "working-tree-encoding":
			converted[fields[0]] = true
		case name == "filter" && value == "lfs":
			a.InLFS, converted[fields[0]] = append(a.InLFS, fields[0]), true
		}
	}
	return a, err
}

func mayWriteCRLF(setting [2]string) bool {
	key, value := strings.ToLower(setting[0]), strings.ToLower(setting[1])
	return key == "core.eol" && value == "crlf" || key == "core.autocrlf" && value != "false" && value != "input"
}
