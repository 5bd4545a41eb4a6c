package vault

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
)

// Quarantine holds the objects of a bundle that nobody vouches for. Only trees and blobs ever leave it, so each commit
// of the vault is still the remote's or Salvage's own.
type Quarantine struct {
	vault *Vault
	dir   Scratch
}

// These bound what a bundle can make git, or Salvage, hold in memory.
const (
	allocationLimit = "GIT_ALLOC_LIMIT=768m"
	mostNewNames    = 32 << 20
	longestHeader   = 10_000
	mostBases       = 32
)

var prerequisite = regexp.MustCompile(`^-([0-9a-f]{40}(?:[0-9a-f]{24})?)[ \n]`)

// Unbundle fetches the commits that a bundle builds on, and has git check each of its objects. It reads no ref from it.
func (v *Vault) Unbundle(ctx context.Context, bundle io.Reader) (*Quarantine, error) {
	stream := bufio.NewReaderSize(bundle, 1<<16)
	bases, err := readHeader(stream)
	for i := 0; i < len(bases) && err == nil; i++ {
		err = v.EnsureCommit(ctx, bases[i], bases[i], 1)
	}
	if err != nil {
		return nil, err
	}
	q := &Quarantine{vault: v}
	q.dir, err = v.Scratch()
	if err != nil {
		return nil, err
	}
	env := []string{
		"GIT_OBJECT_DIRECTORY=" + q.dir.Name(),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(filepath.Join(v.dir, "objects")),
		allocationLimit,
	}
	if err := q.dir.Mkdir("pack", 0o700); err != nil {
		return nil, err
	}
	args := []string{"index-pack", "--stdin", "--fix-thin", "--strict"}
	if _, err := v.runLazy(ctx, call{args: args, env: env, stdin: stream}); err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func readHeader(stream *bufio.Reader) (bases []string, _ error) {
	for n := 0; n < longestHeader && len(bases) <= mostBases; n++ {
		line, err := stream.ReadSlice('\n')
		switch base := prerequisite.FindSubmatch(line); {
		case err != nil || n == 0 && !bytes.HasSuffix(line, []byte(" git bundle\n")):
			return nil, errors.New("it is no git bundle")
		case base != nil:
			bases = append(bases, string(base[1]))
		case len(line) == 1:
			return bases, nil
		}
	}
	return nil, fmt.Errorf("it has over %d refs, or builds on over %d commits", longestHeader, mostBases)
}

// Close removes the objects.
func (q *Quarantine) Close() { q.dir.Remove() }

// Read reads them together with the vault's.
func (q *Quarantine) Read() Reader {
	r := q.vault.Read().Also(q.dir.Name())
	r.env = append(r.env, allocationLimit)
	return r
}

// Admit copies into the vault what a tree has beyond a commit of the vault.
func (q *Quarantine) Admit(ctx context.Context, tree, beyond string) error {
	// A few trees that name each other can stand for a billion files. Listing them takes no memory, and a diff would.
	old, err := q.listedSize(ctx, beyond, math.MaxInt)
	if err == nil {
		_, err = q.listedSize(ctx, tree, old+mostNewNames)
	}
	if err != nil {
		return err
	}
	out, err := q.Read().run(ctx, "diff-tree", "-r", "-t", "-z", "--raw", "--no-renames", beyond, tree)
	if err != nil {
		return err
	}
	added := bytes.NewBufferString(tree + "\n")
	_, entries := parseRaw(out)
	for _, entry := range entries {
		if entry.Mode != Absent && entry.Mode != Gitlink {
			added.WriteString(entry.OID + "\n")
		}
	}
	args := []string{"pack-objects", "-q", "--window=0", filepath.Join(q.vault.dir, "objects", "pack", "pack")}
	_, err = q.vault.runLazy(ctx, call{args: args, env: q.Read().env, stdin: added})
	return err
}

// listedSize gives the bytes that the listing of a tree takes, and gives up at a limit.
func (q *Quarantine) listedSize(ctx context.Context, tree string, limit int) (int, error) {
	listing := &counter{limit: limit}
	args := []string{"ls-tree", "-r", "-t", "-z", tree}
	_, err := q.vault.runLazy(ctx, call{args: args, env: q.Read().env, stdout: listing})
	if listing.size > limit {
		err = errors.New("it adds more files than can be listed")
	}
	return listing.size, err
}

type counter struct{ size, limit int }

func (c *counter) Write(p []byte) (int, error) {
	c.size += len(p)
	if c.size > c.limit {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}
