package worktree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// staging is a private index with its directory of copies. Each file is checked and hashed from one copy, so an
// agent cannot swap a secret in between.
type staging struct {
	index *vault.Index
	root  *os.Root
}

func (t *Tree) newStaging(ctx context.Context, commit string) (staging, error) {
	index, err := t.Vault.Index(ctx, commit)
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

// assemble applies the edits that may be published to the baseline's commit.
func (t *Tree) assemble(ctx context.Context, from *os.Root, edits []edit, disk *listing) (Capture, error) {
	edits, left := t.sift(edits, disk)
	if len(edits) == 0 {
		return Capture{Tree: t.Vault.Read().Resolve(ctx, t.baseline.Commit+"^{tree}"), LeftOut: left}, nil
	}
	s, err := t.newStaging(ctx, t.baseline.Commit)
	if err != nil {
		return Capture{}, err
	}
	defer s.close()
	var staged []string
	removed := map[string]vault.Entry{}
	for _, e := range edits {
		if e.mode == vault.Absent {
			removed[e.path] = vault.Entry{}
			continue
		}
		reason, err := t.stage(ctx, from, s, e)
		if errors.Is(err, fs.ErrNotExist) { // a running agent removed it since the scan
			removed[e.path] = vault.Entry{}
			continue
		}
		if err != nil {
			return Capture{}, err
		}
		if reason == "" {
			staged = append(staged, e.path)
		} else {
			left = append(left, work.LeftOut{Path: e.path, Reason: reason})
		}
	}
	if err := s.index.Set(ctx, removed); err != nil {
		return Capture{}, err
	}
	filters, err := s.index.Filters(ctx, staged)
	if err != nil {
		return Capture{}, err
	}
	staged = slices.DeleteFunc(staged, func(name string) bool {
		reason := t.filterReason(filters[name])
		if reason != "" {
			left = append(left, work.LeftOut{Path: name, Reason: reason})
		}
		return reason != ""
	})
	refused, err := addAll(ctx, s.index, staged)
	if err != nil {
		return Capture{}, err
	}
	tree, err := s.index.Tree(ctx)
	return Capture{Tree: tree, LeftOut: append(left, refused...)}, err
}

// stage copies a file for git, and says why it must be left out, if it must.
func (t *Tree) stage(ctx context.Context, from *os.Root, s staging, e edit) (work.LeftOutReason, error) {
	if err := copyFile(from, e.path, s.root, e.path, e.mode, keepOwner); errors.Is(err, syscall.ENOSPC) || errors.Is(err, fs.ErrNotExist) {
		return "", err
	} else if err != nil {
		return work.LeftUnsupported, nil
	}
	if secret, err := t.holdsSecret(s.root, e.path, e.mode); err != nil || !secret {
		return "", err
	}
	// A value that the repository has anyway, such as a test database's password, is no reason to lose an edit.
	if before := t.Vault.Read().File(ctx, t.baseline.Commit, e.path); t.Secrets.Contains(string(before)) {
		after, err := readRegular(s.root, e.path, maxFileSize)
		if err == nil && !t.Secrets.Contains(addedLines(before, after)) {
			return "", nil
		}
	}
	return work.LeftSecret, nil
}

func (t *Tree) holdsSecret(root *os.Root, name string, mode vault.Mode) (bool, error) {
	content, _, err := open(root, name, mode)
	if err != nil {
		return false, err
	}
	defer content.Close()
	return t.Secrets.In(content)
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

// filterReason says why a file with a `filter` attribute cannot be committed as it is on disk.
func (t *Tree) filterReason(filter string) work.LeftOutReason {
	switch {
	case filter == "lfs":
		return work.LeftLFS
	case filter != "" && slices.Contains(t.Vault.Source().Filters, filter):
		return work.LeftFiltered
	}
	return ""
}

// addAll adds what git accepts. One bad file fails a whole batch, so a batch that fails is halved.
func addAll(ctx context.Context, index *vault.Index, paths []string) ([]work.LeftOut, error) {
	err := index.Add(ctx, paths)
	if _, refused := errors.AsType[*vault.Error](err); !refused || errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	if len(paths) == 1 {
		return []work.LeftOut{{Path: paths[0], Reason: work.LeftUnsupported}}, nil
	}
	first, err := addAll(ctx, index, paths[:len(paths)/2])
	if err != nil {
		return nil, err
	}
	second, err := addAll(ctx, index, paths[len(paths)/2:])
	return append(first, second...), err
}
