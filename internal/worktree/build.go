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
	edits := b.filterEdits(found, left)
	entries, names := maps.Clone(found.given), []string(nil)
	edits = b.fitRoom(from, edits, found.disk, left, entries)
	for _, e := range edits {
		if e.mode == vault.Absent {
			entries[e.path] = vault.Entry{}
		} else {
			names = append(names, e.path)
		}
	}
	s, err := b.dir.newStaging(target{base: b.state, changed: entries}, names)
	if err != nil {
		return Capture{}, err
	}
	defer s.close()
	var staged []string
	for _, e := range slices.DeleteFunc(edits, func(e edit) bool { return e.mode == vault.Absent }) {
		switch reason, err := b.stage(ctx, from, s, e); {
		case errors.Is(err, fs.ErrNotExist): // a running agent removed it since the scan
			if b.state.tracks(e.path) {
				entries[e.path] = vault.Entry{}
			}
		case err != nil:
			return Capture{}, err
		case reason == "":
			staged = append(staged, e.path)
		default:
			left[e.path] = reason
		}
	}
	filters, err := s.index.Filters(ctx, staged)
	if err != nil {
		return Capture{}, err
	}
	staged = slices.DeleteFunc(staged, func(name string) bool {
		switch filter := filters[name]; { // such a file cannot be committed as it is on disk
		case filter == "lfs":
			left[name] = work.LeftLFS
		case filter != "" && slices.Contains(b.state.Filters, filter):
			left[name] = work.LeftFiltered
		}
		return left[name] != ""
	})
	added, refused, err := s.add(ctx, staged, true)
	if err != nil {
		return Capture{}, err
	}
	for _, name := range refused {
		left[name] = work.LeftUnsupported
	}
	capture := Capture{Tree: b.state.Tree}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		capture.LeftOut = append(capture.LeftOut, work.LeftOut{Path: name, Reason: left[name]})
	}
	maps.Copy(entries, added)
	keepOldHalves(entries, found.edits)
	maps.DeleteFunc(entries, func(name string, entry vault.Entry) bool { return entry == b.state.Tracked[name] })
	capture.entries = entries
	if len(entries) > 0 {
		capture.Tree, err = b.dir.Vault.Patch(ctx, b.state.Commit, entries)
	}
	return capture, err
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
