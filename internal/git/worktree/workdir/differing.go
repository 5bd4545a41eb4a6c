package workdir

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
)

// differing finds, among some tracked paths, those that really differ from the commit, as against those that a
// checkout leaves out (sparse) or writes in another form (line endings, LFS). It also lists those of which only
// a filter could tell, which is never run.
func (w *Dir) differing(
	ctx context.Context, root *os.Root, state *State, names []string,
) (dirty map[string]bool, filtered []string, err error) {
	dirty = map[string]bool{}
	var odd []string
	for _, name := range names {
		_, skipped := state.skipped[name]
		switch f, present := state.Disk.Files[name]; {
		case state.Submodules[name] || skipped && !present || f.Is(state.Tracked[name]):
		case present:
			odd = append(odd, name)
		default:
			dirty[name] = true
		}
	}
	if len(odd) == 0 {
		return dirty, nil, nil
	}
	s, err := w.Vault.Index(Target{base: state}.entry, odd)
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	filters, err := s.Filters(ctx, odd)
	if err != nil {
		return nil, nil, err
	}
	var inLFS, pointers, staged []string
	for _, name := range odd {
		switch f := state.Disk.Files[name]; {
		case filters[name] == "lfs":
			inLFS, pointers = append(inLFS, name), append(pointers, state.Tracked[name].OID)
		case slices.Contains(state.Filters, filters[name]):
			filtered = append(filtered, name)
		case f.Stamp.Size > scan.MaxFileSize,
			confined.Copy(root, name, s.Root, name, f.Stamp.Mode, confined.KeepOwner) != nil:
			dirty[name] = true
		default:
			staged = append(staged, name)
		}
	}
	err = w.Vault.Read().Blobs(ctx, pointers, func(i int, _ int64, pointer io.Reader) error {
		if !pointsAt(pointer, root, inLFS[i]) {
			dirty[inLFS[i]] = true
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	converted, err := s.Add(ctx, staged, false)
	for _, name := range staged {
		if converted[name] != state.Tracked[name] {
			dirty[name] = true
		}
	}
	return dirty, filtered, err
}

// pointsAt reports whether an LFS pointer names the content of a file.
func pointsAt(pointer io.Reader, root *os.Root, name string) bool {
	text, _ := io.ReadAll(io.LimitReader(pointer, lfs.LongestPointer)) // one that cannot be read names nothing
	content, _, err := confined.Open(root, name, vault.Regular)
	if err != nil {
		return false
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return err == nil && strings.Contains(string(text), fmt.Sprintf("oid sha256:%x", sum.Sum(nil)))
}
