package verify

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"maps"

	"salvage/internal/vault"
)

// reachingBack lists the changed files through which a fresh checkout could still use the workspace: links that leave
// the tree, and files that newly name the workspace's path. On another machine there is nothing there.
func (t *trial) reachingBack(ctx context.Context) (names []string, err error) {
	const longest = 1 << 20
	objects, dir := t.Vault.Read(), []byte(t.workspace.Dir())
	changed, err := objects.Diff(ctx, t.Base, t.Commit)
	if err != nil {
		return nil, err
	}
	noContent := func(_ string, e vault.Entry) bool { return e.Mode == vault.Absent || e.Mode == vault.Gitlink }
	maps.DeleteFunc(changed, noContent)
	err = streamBlobs(ctx, objects, changed, func(name string, _ []byte, content *bufio.Reader) {
		text, _ := io.ReadAll(io.LimitReader(content, longest)) // streamBlobs reports a stream that broke
		leaves := changed[name].Mode == vault.Symlink && leavesTree(map[string]string{name: string(text)}, name)
		if leaves || bytes.Contains(text, dir) && !bytes.Contains(objects.File(ctx, t.Base, name), dir) {
			names = append(names, name)
		}
	})
	return names, err
}
