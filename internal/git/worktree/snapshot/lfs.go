package snapshot

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"salvage/internal/git/lfs"
	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/work"
)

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

// stageLFS stores a file's content as an object, and stages its pointer. It returns that, unless the remote has it.
func (b *Builder) stageLFS(
	ctx context.Context, from *os.Root, s *vault.Index, e Edit, f scan.File,
) (_ lfs.Pointer, reason work.LeftOutReason, err error) {
	known := b.cleaned[e.Path]
	if known.stamp != f.Stamp || f.Stamp.Mode == vault.Absent {
		reason, err = b.stage(ctx, from, s, e)
		p, isPointer := lfs.PointerIn(s.Root.FS(), e.Path)
		if isPointer && e.From != "" && b.Scanner.Sum(s.Root, e.Path, f.Stamp) == b.Base.Tracked[e.From].OID {
			return lfs.Pointer{}, reason, err
		}
		if isPointer && err == nil {
			reason, err = b.stageObject(ctx, s, e, p)
		}
		if errors.Is(err, errNoObject) {
			return p, "", nil // the server says whether it has the object
		}
		if err != nil || e.Size == 0 || reason != "" && reason != valueReplaced {
			return lfs.Pointer{}, reason, err
		}
		known.pointer, err = b.Vault.LFS().Move(filepath.Join(s.Root.Name(), e.Path))
		if err != nil {
			return lfs.Pointer{}, "", err
		}
		if !f.Racy && e.Size > scan.MaxFileSize/10 && reason == "" {
			if b.cleaned == nil {
				b.cleaned = map[string]cleaned{}
			}
			b.cleaned[e.Path] = cleaned{f.Stamp, known.pointer}
		}
	}
	text := strings.NewReader(known.pointer.String())
	return known.pointer, reason, confined.Create(s.Root, e.Path, e.Mode, text, confined.KeepOwner)
}

var errNoObject = errors.New("the worktree's repository lacks the object")

// stageObject stages the content of a pointer that the agent's own git-lfs has made, so that it is checked as a file
// is.
func (b *Builder) stageObject(ctx context.Context, s *vault.Index, e Edit, p lfs.Pointer) (work.LeftOutReason, error) {
	root, err := os.OpenRoot(b.Scanner.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	e.onDisk, e.Size = ".git/"+p.Path(), p.Size
	if info, err := root.Lstat(e.onDisk); err != nil || info.Size() != p.Size || p.Size > vault.MaxLFS {
		return "", errNoObject
	}
	reason, err := b.stage(ctx, root, s, e)
	if confined.OutOfRoom(err) {
		return work.LeftTooLarge, nil
	}
	return reason, err
}
