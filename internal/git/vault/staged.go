package vault

import (
	"context"
	"errors"
	"strings"
)

// Staged gives the entries that turn a commit into what an index holds. A path in conflict has none. The files are
// `index` and, if that is split, its shared parts.
func (r Reader) Staged(ctx context.Context, commit string, files map[string][]byte) (map[string]Entry, error) {
	dir, err := r.vault.Scratch()
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	err = dir.WriteFile("HEAD", []byte(commit+"\n"), 0o600)
	for name, content := range files {
		err = errors.Join(err, dir.WriteFile(name, content, 0o600))
	}
	if err != nil {
		return nil, err
	}
	env := append([]string{"GIT_DIR=" + dir.Name(), "GIT_COMMON_DIR=" + r.vault.dir}, r.env...)
	args := []string{"diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", commit}
	out, err := r.vault.runLazy(ctx, call{args: args, env: env})
	entries := map[string]Entry{}
	for fields := nulFields(out); len(fields) >= 2; fields = fields[2:] {
		if meta := strings.Fields(fields[0]); meta[4] != "U" {
			entries[fields[1]] = parseEntry(meta[1], meta[3])
		}
	}
	return entries, err
}
