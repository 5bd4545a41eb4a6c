package worktree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"salvage/internal/vault"
	"salvage/internal/work"
)

// assemble applies the edits that may be published to the baseline's commit.
func (t *Tree) assemble(ctx context.Context, from *os.Root, edits []edit, disk *listing) (Capture, error) {
	edits, left := t.sift(edits, disk)
	entries, names := map[string]vault.Entry{}, []string(nil)
	for _, e := range edits {
		if e.mode == vault.Absent {
			entries[e.path] = vault.Entry{}
		} else {
			names = append(names, e.path)
		}
	}
	s, err := t.newStaging(func(name string) vault.Entry {
		if _, removed := entries[name]; removed {
			return vault.Entry{}
		}
		return t.baseline.Tracked[name]
	}, names)
	if err != nil {
		return Capture{}, err
	}
	defer s.close()
	var staged []string
	for _, e := range slices.DeleteFunc(edits, func(e edit) bool { return e.mode == vault.Absent }) {
		switch reason, err := t.stage(ctx, from, s, e); {
		case errors.Is(err, fs.ErrNotExist): // a running agent removed it since the scan
			if _, tracked := t.baseline.Tracked[e.path]; tracked {
				entries[e.path] = vault.Entry{}
			}
		case err != nil:
			return Capture{}, err
		case reason == "":
			staged = append(staged, e.path)
		default:
			left = append(left, work.LeftOut{Path: e.path, Reason: reason})
		}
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
	added, refused, err := s.add(ctx, staged, true)
	if err != nil {
		return Capture{}, err
	}
	for _, name := range refused {
		left = append(left, work.LeftOut{Path: name, Reason: work.LeftUnsupported})
	}
	capture := Capture{Tree: t.baseline.Tree, LeftOut: left}
	if maps.Copy(entries, added); len(entries) > 0 {
		capture.Tree, err = t.Vault.Patch(ctx, t.baseline.Commit, entries)
	}
	return capture, err
}

// stage copies a file for git, and says why it must be left out, if it must.
func (t *Tree) stage(ctx context.Context, from *os.Root, s staging, e edit) (work.LeftOutReason, error) {
	if err := copyFile(from, e.path, s.root, e.path, e.mode, keepOwner); outOfRoom(err) || errors.Is(err, fs.ErrNotExist) {
		return "", err
	} else if err != nil {
		return work.LeftUnsupported, nil
	}
	if t.isPrivate(s.root, e) {
		return work.LeftPreExisting, nil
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

// outOfRoom tells a failure of the machine from one that lies in a file.
func outOfRoom(err error) bool {
	return slices.ContainsFunc([]error{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE}, func(cause error) bool { return errors.Is(err, cause) })
}

// isPrivate reports whether a file is a copy of one that an earlier step left.
func (t *Tree) isPrivate(root *os.Root, e edit) bool {
	return len(t.baseline.Private) > 0 && e.size <= maxPrivateSize && t.baseline.Private[t.sum(root, e.path, stamp{Mode: e.mode})]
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
	case filter != "" && slices.Contains(t.baseline.Filters, filter):
		return work.LeftFiltered
	}
	return ""
}
