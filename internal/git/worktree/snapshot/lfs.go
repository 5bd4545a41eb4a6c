package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/git/worktree/staging"
	"salvage/internal/work"
)

// PointerIn reads a file that is an LFS pointer.
func PointerIn(root *os.Root, name string) (lfs.Pointer, bool) {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() >= lfs.LongestPointer {
		return lfs.Pointer{}, false
	}
	text, _ := confined.ReadRegular(root, name, lfs.LongestPointer) // one that cannot be read is none
	return lfs.Parse(text)
}

// cleaned is the pointer that a file gave when it had a stamp. It spares later checkpoints a copy of a large file.
type cleaned struct {
	stamp   scan.Stamp
	pointer lfs.Pointer
}

// admitLargeLFS gives back the files that were left out for their size and belong in LFS, as far as there is room.
func (b *Builder) admitLargeLFS(large []Edit, filters map[string]string, disk *scan.Result, left Reasons) []Edit {
	var admitted []Edit
	slices.SortFunc(large, func(x, y Edit) int { return cmp.Compare(x.Size, y.Size) })
	limit, room := int64(vault.MaxLFS), b.Vault.Room().Bytes/2
	for _, e := range large {
		// Of a file in a commit, only the size was read.
		f, onDisk := disk.Files[e.Path]
		if filters[e.Path] != "lfs" || !onDisk || e.Size > limit {
			continue
		}
		if b.cleaned[e.Path].stamp != f.Stamp {
			if e.Size > room {
				continue
			}
			room -= e.Size
		}
		limit, admitted = limit-e.Size, append(admitted, e)
		delete(left, e.Path)
	}
	return admitted
}

// stageLFS stores a file's content as an object, and stages its pointer. It gives that, unless the remote has it.
func (b *Builder) stageLFS(
	ctx context.Context, from *os.Root, s staging.Area, e Edit, f scan.File,
) (_ lfs.Pointer, _ work.LeftOutReason, err error) {
	store, known := b.Vault.LFS(), b.cleaned[e.Path]
	if known.stamp != f.Stamp || f.Stamp.Mode == vault.Absent {
		if reason, err := b.stage(ctx, from, s, e); reason != "" || err != nil || e.Size == 0 {
			return lfs.Pointer{}, reason, err
		}
		if p, isPointer := PointerIn(s.Root, e.Path); isPointer {
			return b.adoptPointer(p, e)
		}
		known.pointer, err = store.Move(filepath.Join(s.Root.Name(), e.Path))
		if err != nil {
			return lfs.Pointer{}, "", err
		}
		if !f.Racy && e.Size > scan.MaxFileSize/10 {
			if b.cleaned == nil {
				b.cleaned = map[string]cleaned{}
			}
			b.cleaned[e.Path] = cleaned{f.Stamp, known.pointer}
		}
	}
	text := strings.NewReader(known.pointer.String())
	return known.pointer, "", confined.Create(s.Root, e.Path, e.Mode, text, confined.KeepOwner)
}

// adoptPointer takes the object of a pointer that the agent's own git-lfs has made, after the same checks as a file.
func (b *Builder) adoptPointer(p lfs.Pointer, e Edit) (lfs.Pointer, work.LeftOutReason, error) {
	if e.From != "" && b.pointsAsBefore(p, e.From) {
		return lfs.Pointer{}, "", nil
	}
	root, err := os.OpenRoot(b.Scanner.Dir)
	if err != nil {
		return p, "", err
	}
	defer root.Close()
	object := Edit{Path: ".git/" + p.Path(), Mode: vault.Regular, Size: p.Size}
	content, _, err := confined.Open(root, object.Path, object.Mode)
	if err != nil || p.Size > vault.MaxLFS {
		return p, "", nil // the server says whether it has the object
	}
	defer content.Close()
	if secret, err := b.holdsSecret(root, object); secret || err != nil {
		return p, work.LeftSecret, err
	} else if b.isPrivate(root, object) {
		return p, work.LeftPreExisting, nil
	}
	if store := b.Vault.LFS(); !store.Has(p) {
		if err := store.Put(p, content); confined.OutOfRoom(err) {
			return p, work.LeftTooLarge, nil
		}
	}
	return p, "", nil
}

func (b *Builder) pointsAsBefore(p lfs.Pointer, name string) bool {
	hash := b.Vault.BlobHash(int64(len(p.String())))
	hash.Write([]byte(p.String()))
	return fmt.Sprintf("%x", hash.Sum(nil)) == b.Base.Tracked[name].OID
}
