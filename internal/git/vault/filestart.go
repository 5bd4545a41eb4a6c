package vault

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// FileStart gives at most limit bytes of a file in a commit, following links that stay inside it. Unlike File, it
// tells a file that is not there, with fs.ErrNotExist, from one that cannot be read.
func (r Reader) FileStart(ctx context.Context, commit, path string, limit int64) (text []byte, err error) {
	args := []string{"cat-file", "--batch-check=%(objecttype) %(objectname)", "--follow-symlinks"}
	out, err := r.vault.runLazy(ctx, call{args: args, env: r.env, stdin: strings.NewReader(commit + ":" + path + "\n")})
	kind, oid, _ := strings.Cut(strings.TrimSpace(out), " ")
	switch {
	case err != nil:
		return nil, err
	case strings.HasSuffix(out, " missing\n") || kind == "notdir":
		return nil, fs.ErrNotExist
	case kind != "blob":
		return nil, fmt.Errorf("%s is a folder, or a link to no file of the repository", path)
	}
	err = r.Blobs(ctx, []string{oid}, func(_ int, _ int64, content io.Reader) error {
		text, err = io.ReadAll(io.LimitReader(content, limit))
		return err
	})
	return text, err
}
