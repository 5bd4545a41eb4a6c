package workdir

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/lfs"
	"salvage/internal/git/pathset"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/snapshot"
)

// State is a state of the disk that stands for a commit, though it may differ from it: a checkout converts line
// endings, leaves out what is sparse and has untracked files. Its exported fields are what a snapshot needs, and what
// Save keeps.
type State struct {
	snapshot.Base
	// Heads holds the commit of each submodule that is checked out.
	Heads map[string]string
	// Old holds what is no side work: the commits of the stashes and branches that existed, and the states of other
	// worktrees. Worktrees names those that were there before Salvage, which are not the agent's whatever it does there.
	Old, Worktrees map[string]bool
	// Began is when the agent could first have written, if anything is ignored. In a Rescued state that is not known.
	Began   scan.Time
	Rescued bool
	// Secrets are those of the env files, which an agent may move or delete.
	Secrets []string

	// names are the tracked paths in order.
	names []string
	// dirty lists the tracked paths that an earlier step changed. Salvage works with the commit's versions of them.
	dirty map[string]bool
	// altered lists the tracked files that setup changed or deleted, and modified those for which git would say so.
	altered, modified map[string]bool
	// skipped holds what a sparse checkout leaves out.
	skipped map[string]vault.Entry
	git     gitSettings
	// byproducts holds the ignored paths that gates have made since, each with the times when gates ran.
	byproducts map[string][]window
}

func emptyState() State { return State{Base: snapshot.Base{Disk: &scan.Result{}}} }

const baselineFile = "baseline"

// SaveBaseline lets the post step take the snapshot if this process is killed.
func (w *Dir) SaveBaseline(state *State) error { return w.Save(baselineFile, state) }

// LoadBaseline reads the state that an earlier process saved.
func (w *Dir) LoadBaseline() (*State, error) {
	state := new(emptyState())
	err := w.Load(baselineFile, state)
	w.Scanner.Latest = state.Disk
	return state, err
}

// Save replaces a file of the store at once, so that a kill leaves no half of one.
func (w *Dir) Save(name string, value any) error {
	var text bytes.Buffer
	file := filepath.Join(w.Store, name)
	err := gob.NewEncoder(&text).Encode(value)
	if err := errors.Join(err, os.WriteFile(file+".part", text.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(file+".part", file)
}

// Load reads what Save wrote.
func (w *Dir) Load(name string, value any) error {
	saved, err := os.ReadFile(filepath.Join(w.Store, name))
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(saved)).Decode(value)
}

// maxOriginals bounds the copies kept of files that the vault has no blob for. One without a copy comes back as its
// commit has it, or not at all.
const maxOriginals = 1 << 30

// scanBaseline reads the disk as a state of a commit, and keeps a copy of each file that it could not otherwise
// restore. It starts from an earlier state, and lists and ignores all that the earlier one did.
func (w *Dir) scanBaseline(ctx context.Context, root *os.Root, commit string, state State) (*State, error) {
	err := os.MkdirAll(w.originals(), 0o700)
	if err == nil && state.Commit != commit {
		err = state.ListCommit(ctx, w.Vault.Read(), commit)
	}
	if err != nil {
		return nil, err
	}
	state.Filters, state.dirty, state.byproducts = w.Vault.Source().Filters, nil, nil
	state.Disk = &scan.Result{Dirs: state.TrackedDirs, Ignored: state.Disk.Ignored, Files: state.Disk.Files}
	state.Disk, err = w.Scan(ctx, root, Target{base: &state}, false)
	if err != nil {
		return nil, err
	}
	w.Scanner.HashAll(root, state.Disk)
	state.Heads = w.submoduleHeads(&state)
	return &state, w.keepOriginals(root, &state, pathset.Of(state.Disk.Files))
}

// ListCommit sets the commit that a state stands for, with its files.
func (state *State) ListCommit(ctx context.Context, objects vault.Reader, commit string) (err error) {
	state.Tracked, err = objects.Files(ctx, commit)
	state.Commit, state.Tree = commit, objects.Resolve(ctx, commit+"^{tree}")
	state.names = slices.Sorted(maps.Keys(state.Tracked))
	if err != nil || state.Tree == "" {
		return errors.Join(fmt.Errorf("cannot read the tree of %s", commit), cmp.Or(err, ctx.Err()))
	}
	state.TrackedDirs, state.Submodules = map[string]bool{}, map[string]bool{}
	for name, entry := range state.Tracked {
		pathset.AddParents(state.TrackedDirs, name)
		if entry.Mode == vault.Gitlink {
			state.Submodules[name] = true
		}
	}
	return nil
}

func (w *Dir) keepOriginals(root *os.Root, state *State, names []string) error {
	store, err := os.OpenRoot(w.originals())
	if err != nil {
		return err
	}
	defer store.Close()
	room := int64(maxOriginals)
	for _, name := range names {
		f := state.Disk.Files[name]
		if f.Sum == state.Tracked[name].OID || strings.HasPrefix(f.Sum, scan.Unread) || f.Stamp.Size > room {
			continue
		}
		room -= f.Stamp.Size
		if _, err := store.Lstat(f.Sum); err == nil {
			continue
		}
		// A server that setup started may have removed the file since the scan.
		err := confined.Copy(root, name, store, f.Sum, f.Stamp.Mode, confined.KeepOwner)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// IgnoredAs names a file that was ignored at the baseline, or the ignored directory that holds it.
func (state *State) IgnoredAs(name string) string {
	if dir, inside := pathset.Outermost(state.Disk.Ignored, name); inside {
		return dir + "/"
	}
	return name
}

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
