package snapshot

import (
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"salvage/internal/git/vault"
	"salvage/internal/git/worktree/confined"
	"salvage/internal/git/worktree/scan"
	"salvage/internal/text/redact"
	"salvage/internal/work"
)

// ExemptBase tells the secrets which of them the base's tree has anyway, such as the password of a test's database.
func (b *Builder) ExemptBase(ctx context.Context) error {
	var oids []string
	for name, entry := range b.Base.Tracked {
		b.Secrets.Exempt([]byte(name))
		// A partial clone would have to download what its sparse checkout lacks.
		if _, onDisk := b.Base.Disk.Files[name]; entry.Mode != vault.Gitlink && (onDisk || !b.Vault.Source().Partial) {
			oids = append(oids, entry.OID)
		}
	}
	return b.Vault.Read().Blobs(ctx, oids, func(_ int, _ int64, content io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(content, scan.MaxFileSize))
		b.Secrets.Exempt(text)
		return err
	})
}

// finds reports whether a search finds a secret. It reads the base only then, since most work holds none.
func (b *Builder) finds(ctx context.Context, search func(*redact.Secrets) bool) bool {
	found := search(b.Secrets.InFiles())
	if !found || b.Secrets.InFiles() == b.notInBase || b.ExemptBase(ctx) != nil {
		return found
	}
	b.notInBase = b.Secrets.InFiles()
	return search(b.notInBase)
}

// IsSecret reports whether a text may not be published.
func (b *Builder) IsSecret(ctx context.Context, text string) bool {
	return b.finds(ctx, func(s *redact.Secrets) bool { return s.Contains(text) })
}

// replaceInNames gives each new file whose name holds a secret a name with a placeholder.
func (b *Builder) replaceInNames(ctx context.Context, edits []Edit) {
	taken := map[string]bool{}
	for i, e := range edits {
		if e.Mode == vault.Absent || !b.IsSecret(ctx, e.Path) {
			continue
		}
		name := b.Secrets.InFiles().Replaced(e.Path)
		for taken[name] {
			name += "_"
		}
		edits[i].Path, edits[i].onDisk, taken[name] = name, e.Path, true
	}
}

// screen says why a file cannot be published as it is, or returns "".
func (b *Builder) screen(ctx context.Context, root *os.Root, name string, e Edit) work.LeftOutReason {
	private := b.Base.Private
	if len(private) > 0 && e.Size <= MaxPrivateSize && private[b.Scanner.Sum(root, name, scan.Stamp{Mode: e.Mode})] {
		return work.LeftPreExisting
	}
	var reason work.LeftOutReason
	b.finds(ctx, func(s *redact.Secrets) bool {
		reason = searchFile(s, root, name, e.Mode)
		return reason == valueReplaced || reason == work.LeftSecret
	})
	return reason
}

func searchFile(s *redact.Secrets, root *os.Root, name string, mode vault.Mode) work.LeftOutReason {
	content, size, err := confined.Open(root, name, mode)
	if err != nil {
		return work.LeftUnsupported
	}
	defer content.Close()
	if file, isFile := content.(*os.File); isFile && s != nil && packs(s, file, size) {
		return work.LeftSecret
	}
	switch found, err := s.In(content); {
	case err != nil:
		return work.LeftUnsupported
	case found:
		return valueReplaced
	}
	return ""
}

// packs reports whether a gzip or zip file holds a secret, which no placeholder could replace without breaking it.
func packs(s *redact.Secrets, file io.ReaderAt, size int64) bool {
	unpacked := &io.LimitedReader{N: MaxTotalSize}
	holds := func(content io.Reader, err error) bool {
		if err != nil {
			return false
		}
		unpacked.R = content
		found, _ := s.In(unpacked) // the part before any damage has been searched
		return found
	}
	magic := make([]byte, 2)
	_, _ = file.ReadAt(magic, 0) // a shorter file is neither
	switch string(magic) {
	case "\x1f\x8b":
		return holds(gzip.NewReader(io.NewSectionReader(file, 0, size)))
	case "PK":
		archive, _ := zip.NewReader(file, size) // it comes with an error for a name that leads outside, too
		return archive != nil && slices.ContainsFunc(archive.File, func(f *zip.File) bool { return holds(f.Open()) })
	}
	return false
}

// stage copies a file for git, with a placeholder for each secret. It says what must be left out of it, if anything.
func (b *Builder) stage(ctx context.Context, from *os.Root, s *vault.Index, e Edit) (work.LeftOutReason, error) {
	switch err := confined.Copy(from, e.source(), s.Root, e.Path, e.Mode, confined.KeepOwner); {
	case confined.OutOfRoom(err) || errors.Is(err, fs.ErrNotExist):
		return "", err
	case err != nil:
		return work.LeftUnsupported, nil
	}
	reason := b.screen(ctx, s.Root, e.Path, e)
	if reason != valueReplaced {
		return reason, nil
	}
	content, _, err := confined.Open(s.Root, e.Path, e.Mode)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return reason, confined.Create(s.Root, e.Path, e.Mode, b.Secrets.InFiles().Replacing(content), confined.KeepOwner)
}
