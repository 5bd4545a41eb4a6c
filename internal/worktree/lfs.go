package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/lfs"
	"salvage/internal/vault"
	"salvage/internal/work"
)

// pointerIn reads a file that is an LFS pointer.
func pointerIn(root *os.Root, name string) (lfs.Pointer, bool) {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() >= lfs.LongestPointer {
		return lfs.Pointer{}, false
	}
	text, _ := ReadRegular(root, name, lfs.LongestPointer) // one that cannot be read is none
	return lfs.Parse(text)
}

// cleaned is the pointer that a file gave when it had a stamp. It spares later checkpoints a copy of a large file.
type cleaned struct {
	stamp   stamp
	pointer lfs.Pointer
}

// admitLargeLFS gives back the files that were left out for their size and belong in LFS, as far as there is room.
func (b *Baseline) admitLargeLFS(large []edit, filters map[string]string, disk *scanResult, left reasons) []edit {
	var admitted []edit
	slices.SortFunc(large, func(x, y edit) int { return cmp.Compare(x.size, y.size) })
	limit, room := int64(vault.MaxLFS), b.dir.Vault.Room().Bytes/2
	for _, e := range large {
		// Of a file in a commit, only the size was read.
		f, onDisk := disk.Files[e.path]
		if filters[e.path] != "lfs" || !onDisk || e.size > limit {
			continue
		}
		if b.cleaned[e.path].stamp != f.Stamp {
			if e.size > room {
				continue
			}
			room -= e.size
		}
		limit, admitted = limit-e.size, append(admitted, e)
		delete(left, e.path)
	}
	return admitted
}

// stageLFS stores a file's content as an object, and stages its pointer. It gives that, unless the remote has it.
func (b *Baseline) stageLFS(
	ctx context.Context, from *os.Root, s staging, e edit, f file,
) (_ lfs.Pointer, _ work.LeftOutReason, err error) {
	store, known := b.dir.Vault.LFS(), b.cleaned[e.path]
	if known.stamp != f.Stamp || f.Stamp.Mode == vault.Absent {
		if reason, err := b.stage(ctx, from, s, e); reason != "" || err != nil || e.size == 0 {
			return lfs.Pointer{}, reason, err
		}
		if p, isPointer := pointerIn(s.root, e.path); isPointer {
			return b.adoptPointer(p, e)
		}
		known.pointer, err = store.Move(filepath.Join(s.root.Name(), e.path))
		if err != nil {
			return lfs.Pointer{}, "", err
		}
		if !f.Racy && e.size > maxFileSize/10 {
			b.cleaned[e.path] = cleaned{f.Stamp, known.pointer}
		}
	}
	return known.pointer, "", create(s.root, e.path, e.mode, strings.NewReader(known.pointer.String()), keepOwner)
}

// adoptPointer takes the object of a pointer that the agent's own git-lfs has made, after the same checks as a file.
func (b *Baseline) adoptPointer(p lfs.Pointer, e edit) (lfs.Pointer, work.LeftOutReason, error) {
	if e.from != "" && b.pointsAsBefore(p, e.from) {
		return lfs.Pointer{}, "", nil
	}
	root, err := os.OpenRoot(b.dir.Dir)
	if err != nil {
		return p, "", err
	}
	defer root.Close()
	object := edit{path: ".git/" + p.Path(), mode: vault.Regular, size: p.Size}
	content, _, err := open(root, object.path, object.mode)
	if err != nil || p.Size > vault.MaxLFS {
		return p, "", nil // the server says whether it has the object
	}
	defer content.Close()
	if secret, err := b.dir.holdsSecret(root, object); secret || err != nil {
		return p, work.LeftSecret, err
	} else if b.isPrivate(root, object) {
		return p, work.LeftPreExisting, nil
	}
	if store := b.dir.Vault.LFS(); !store.Has(p) {
		if err := store.Put(p, content); outOfRoom(err) {
			return p, work.LeftTooLarge, nil
		}
	}
	return p, "", nil
}

func (b *Baseline) pointsAsBefore(p lfs.Pointer, name string) bool {
	hash := b.dir.Vault.BlobHash(int64(len(p.String())))
	hash.Write([]byte(p.String()))
	return fmt.Sprintf("%x", hash.Sum(nil)) == b.state.Tracked[name].OID
}

// smudge gives some files that belong in LFS their content in place of their pointers, and gives those that it could.
func (w *workdir) smudge(ctx context.Context, root *os.Root, names []string) (map[string]lfs.Pointer, error) {
	pointers, smudged := map[string]lfs.Pointer{}, map[string]lfs.Pointer{}
	for _, name := range names {
		if p, isPointer := pointerIn(root, name); isPointer {
			pointers[name] = p
		}
	}
	store := w.Vault.LFS()
	failure := store.Fetch(ctx, slices.Collect(maps.Values(pointers)))
	for name, p := range pointers {
		content, absent := store.Open(p)
		if absent != nil {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil {
			err = create(root, name, vault.Mode(info.Mode().Perm()), content, keepOwner)
		}
		if err := errors.Join(err, content.Close(), backdate(root, name)); err != nil {
			return nil, err
		}
		smudged[name] = p
	}
	if missing := len(pointers) - len(smudged); missing > 0 && w.MissesLFS != nil {
		w.MissesLFS(missing, failure)
	}
	return smudged, ctx.Err()
}

// shareLFS gives a new checkout's repository the objects of some files that it has just been given. An agent's own
// git-lfs needs them for a stash or another worktree, and has no credential to download them.
func (w *workdir) shareLFS(root *os.Root, pointers map[string]lfs.Pointer) error {
	for name, p := range pointers {
		if err := copyFile(root, name, root, ".git/"+p.Path(), vault.Regular, w.own); err != nil {
			return err
		}
	}
	return nil
}

// backdate keeps git from reading a file again that is as new as the index. Without git-lfs it would call it changed.
func backdate(root *os.Root, name string) error {
	return root.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Second))
}

// smudgeExported is smudge for the files that a staging directory has just been given.
func (w *workdir) smudgeExported(ctx context.Context, s staging, names []string) (map[string]lfs.Pointer, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, isPointer := pointerIn(s.root, name)
		return !isPointer
	})
	filters, err := s.index.Filters(ctx, names)
	if err != nil {
		return nil, err
	}
	return w.smudge(ctx, s.root, slices.DeleteFunc(names, func(name string) bool { return filters[name] != "lfs" }))
}
