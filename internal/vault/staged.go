package vault

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Staged gives the entries that turn a commit into what the bytes of an index hold. A path in conflict has none.
func (r Reader) Staged(ctx context.Context, commit string, index []byte) (map[string]Entry, error) {
	dir, err := r.vault.Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "index")
	if err := os.WriteFile(file, index, 0o600); err != nil {
		return nil, err
	}
	args := []string{"diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", commit}
	out, err := r.vault.runLazy(ctx, call{args: args, env: append([]string{"GIT_INDEX_FILE=" + file}, r.env...)})
	entries := map[string]Entry{}
	for fields := nulFields(out); len(fields) >= 2; fields = fields[2:] {
		if meta := strings.Fields(fields[0]); meta[4] != "U" {
			entries[fields[1]] = parseEntry(meta[1], meta[3])
		}
	}
	return entries, err
}
