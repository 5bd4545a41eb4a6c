package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/lfs"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// buildTree applies the edits that may be published to the baseline's commit.
func (b *Baseline) buildTree(ctx context.Context, from *os.Root, found *survey) (Capture, error) {
	left, err := b.uncovered(ctx, from, found.edits, found.disk)
	if err != nil {
		return Capture{}, err
	}
	maps.Copy(left, found.left)
	b.markRenames(from, found.edits, found.disk)
	entries := maps.Clone(found.given)
	var files []edit
	for _, e := range b.fitRoom(from, b.filterEdits(found, left), found.disk, left, entries) {
		if e.mode == vault.Absent {
			entries[e.path] = vault.Entry{}
		} else {
			files = append(files, e)
		}
	}
	if err := b.store(ctx, from, found, files, entries, left); err != nil {
		return Capture{}, err
	}
	keepOldHalves(entries, found.edits)
	maps.DeleteFunc(entries, func(name string, entry vault.Entry) bool { return entry == b.state.Tracked[name] })
	capture := Capture{Tree: b.state.Tree, entries: entries}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		capture.LeftOut = append(capture.LeftOut, work.LeftOut{Path: name, Reason: left[name]})
	}
	if len(entries) > 0 {
		capture.Tree, err = b.dir.Vault.Patch(ctx, b.state.Commit, entries)
	}
	return capture, err
}

// store makes blobs of files and adds them to entries, or adds to left why it cannot.
func (b *Baseline) store(
	ctx context.Context, from *os.Root, found *survey, files []edit, entries map[string]vault.Entry, left reasons,
) error {
	large := slices.DeleteFunc(slices.Clone(found.edits), func(e edit) bool { return left[e.path] != work.LeftTooLarge })
	var names, staged []string
	for _, e := range slices.Concat(files, large) {
		names = append(names, e.path)
	}
	if len(names) == 0 {
		return nil
	}
	s, err := b.dir.newStaging(target{base: b.state, changed: entries}, names)
	if err != nil {
		return err
	}
	defer s.close()
	// The attributes decide how each file is staged, so their own files go first.
	for _, e := range files {
		if path.Base(e.path) == ".gitattributes" {
			if err := copyFile(from, e.path, s.root, e.path, e.mode, keepOwner); outOfRoom(err) {
				return err
			}
		}
	}
	filters, err := s.index.Filters(ctx, names)
	if err != nil {
		return err
	}
	pointers := map[string]lfs.Pointer{}
	for _, e := range slices.Concat(files, b.admitLargeLFS(large, filters, found.disk, left)) {
		var reason work.LeftOutReason
		switch filter := filters[e.path]; {
		case filter == "lfs" && e.mode != vault.Symlink:
			pointers[e.path], reason, err = b.stageLFS(ctx, from, s, e, found.disk.Files[e.path])
		case filter != "" && filter != "lfs" && slices.Contains(b.state.Filters, filter):
			reason, err = work.LeftFiltered, nil
		default:
			reason, err = b.stage(ctx, from, s, e)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // a running agent removed it since the scan
			entries[e.path] = vault.Entry{}
		case err != nil:
			return err
		case reason == "":
			staged = append(staged, e.path)
		default:
			left[e.path] = reason
		}
	}
	added, refused, err := s.add(ctx, staged, true)
	for _, name := range refused {
		left[name] = work.LeftUnsupported
	}
	for name, entry := range added {
		entries[name] = entry
		if pointers[name].OID != "" && entry != b.state.Tracked[name] {
			err = errors.Join(err, b.dir.Vault.LFS().Note(entry.OID, pointers[name]))
		}
	}
	return err
}

// stage copies a file for git, and says why it must be left out, if it must.
func (b *Baseline) stage(ctx context.Context, from *os.Root, s staging, e edit) (work.LeftOutReason, error) {
	switch err := copyFile(from, e.path, s.root, e.path, e.mode, keepOwner); {
	case outOfRoom(err) || errors.Is(err, fs.ErrNotExist):
		return "", err
	case err != nil:
		return work.LeftUnsupported, nil
	case b.isPrivate(s.root, e):
		return work.LeftPreExisting, nil
	}
	if secret, err := b.dir.holdsSecret(s.root, e); err != nil || !secret {
		return "", err
	}
	// A value that the repository has anyway, such as a test database's password, is no reason to lose an edit.
	before := b.dir.Vault.Read().File(ctx, b.state.Commit, cmp.Or(e.from, e.path))
	if b.dir.Secrets.Contains(string(before)) {
		after, err := ReadRegular(s.root, e.path, maxFileSize)
		if err == nil && !b.dir.Secrets.Contains(addedLines(before, after)) {
			return "", nil
		}
	}
	return work.LeftSecret, nil
}

// outOfRoom tells a failure of the machine from one that lies in a file.
func outOfRoom(err error) bool {
	causes := []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// isPrivate reports whether a file is a copy of one that an earlier step left.
func (b *Baseline) isPrivate(root *os.Root, e edit) bool {
	private := b.state.Private
	return len(private) > 0 && e.size <= maxPrivateSize && private[b.dir.sum(root, e.path, stamp{Mode: e.mode})]
}

func (w *workdir) holdsSecret(root *os.Root, e edit) (bool, error) {
	content, _, err := open(root, e.path, e.mode)
	if err != nil {
		return false, err
	}
	defer content.Close()
	return w.Secrets.In(content)
}

func addedLines(before, after []byte) string {
	old := map[string]bool{}
	for line := range bytes.Lines(before) {
		old[string(bytes.TrimSpace(line))] = true
	}
	var added strings.Builder
	for line := range bytes.Lines(after) {
		if !old[string(bytes.TrimSpace(line))] {
			added.Write(line)
		}
	}
	return added.String()
}

// staging is a private index with its directory of copies. Each file is checked and hashed from one copy, so an
// agent cannot swap a secret in between.
type staging struct {
	index *vault.Index
	root  *os.Root
}

// newStaging starts from some paths of a commit, and the `.gitattributes` files that bear on them.
func (w *workdir) newStaging(to target, names []string) (staging, error) {
	dirs, entries := map[string]bool{".": true}, map[string]vault.Entry{}
	take := func(name string) {
		if entry := to.entry(name); entry.Mode != vault.Absent {
			entries[name] = entry
		}
	}
	for _, name := range names {
		take(name)
		addParents(dirs, name)
	}
	for dir := range dirs {
		take(path.Join(dir, ".gitattributes"))
	}
	index, err := w.Vault.Index(entries)
	if err != nil {
		return staging{}, err
	}
	root, err := os.OpenRoot(index.Stage())
	if err != nil {
		index.Close()
		return staging{}, err
	}
	return staging{index, root}, nil
}

func (s staging) close() {
	s.root.Close()
	s.index.Close()
}

// add gives the entries that git makes of staged files, and lists the files that it refuses.
func (s staging) add(ctx context.Context, names []string, store bool) (map[string]vault.Entry, []string, error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	refused, err := s.addHalving(ctx, names, store)
	if err != nil {
		return nil, nil, err
	}
	all, err := s.index.Entries(ctx)
	added := make(map[string]vault.Entry, len(names))
	for _, name := range names {
		switch entry, listed := all[name]; {
		case slices.Contains(refused, name):
		case listed:
			added[name] = entry
		default: // git passes over some names in silence
			refused = append(refused, name)
		}
	}
	return added, refused, err
}

// addHalving adds what git accepts. One bad file fails a whole batch, so a batch that fails is halved.
func (s staging) addHalving(ctx context.Context, names []string, store bool) ([]string, error) {
	err := s.index.Add(ctx, names, store)
	// A git that was killed, as when memory runs out, has refused nothing.
	if failure, ok := errors.AsType[*vault.Error](err); !ok || failure.Status < 0 || errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	if len(names) == 1 {
		return []string{names[0]}, nil
	}
	first, err := s.addHalving(ctx, names[:len(names)/2], store)
	if err != nil {
		return nil, err
	}
	second, err := s.addHalving(ctx, names[len(names)/2:], store)
	return append(first, second...), err
}
