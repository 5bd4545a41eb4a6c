package verify

import (
	"bufio"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"sync"

	"salvage/internal/git/vault"
)

// diff is the files in which a commit differs from its base, for the checks that read them.
type diff struct {
	objects      vault.Reader
	base, commit string
	// entries asks git once, and only if a check needs them.
	entries func() (changedEntries, error)
}

// changedEntries are the changed paths as the base and the commit have them.
type changedEntries struct{ before, after map[string]vault.Entry }

func newDiff(ctx context.Context, objects vault.Reader, base, commit string) *diff {
	entries := sync.OnceValues(func() (changedEntries, error) {
		before, after, err := objects.Sides(ctx, base, commit)
		return changedEntries{before, after}, err
	})
	return &diff{objects: objects, base: base, commit: commit, entries: entries}
}

func isFile(entry vault.Entry) bool {
	return entry.Mode == vault.Regular || entry.Mode == vault.Executable
}

// written returns the files and links that the commit adds or edits. A file that only moved to another folder is not
// among them, since nobody wrote it. A link is, since it may lead elsewhere from there.
func (c changedEntries) written() map[string]vault.Entry {
	type identity struct{ name, oid string }
	deleted := map[identity]bool{}
	for name, entry := range c.before {
		if c.after[name].Mode == vault.Absent {
			deleted[identity{path.Base(name), entry.OID}] = true
		}
	}
	written := map[string]vault.Entry{}
	for name, entry := range c.after {
		moved := deleted[identity{path.Base(name), entry.OID}]
		if entry.Mode == vault.Symlink || isFile(entry) && !moved {
			written[name] = entry
		}
	}
	return written
}

func (c changedEntries) isNew(name string) bool { return c.before[name].Mode == vault.Absent }

// read passes each file through one buffer. Its head is as much as git reads to tell text from binary.
func (d *diff) read(
	ctx context.Context, entries map[string]vault.Entry, use func(name string, head []byte, content *bufio.Reader),
) error {
	const headSize = 8000
	names, buffer := slices.Sorted(maps.Keys(entries)), bufio.NewReaderSize(nil, 32<<10)
	oids := make([]string, len(names))
	for i, name := range names {
		oids[i] = entries[name].OID
	}
	return d.objects.Blobs(ctx, oids, func(i int, _ int64, content io.Reader) error {
		buffer.Reset(content)
		head, _ := buffer.Peek(headSize) // Blobs reports a stream that broke
		use(names[i], head, buffer)
		return nil
	})
}
