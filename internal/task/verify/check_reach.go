package verify

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"maps"

	"salvage/internal/git/vault"
	"salvage/internal/text/spell"
	"salvage/internal/work"
)

// reachesOutside names the changed files through which a fresh checkout could still use the workspace: links that leave
// the tree, and files that newly name the workspace's path. On another machine there is nothing there.
func reachesOutside(ctx context.Context, v *verified) (string, error) {
	if !v.confirmedFresh() || v.Task.Policy.CleanVerify != work.Auto {
		return "", nil
	}
	changed, err := v.diff.entries()
	if err != nil {
		return "", err
	}
	files, workspace := maps.Clone(changed.after), []byte(v.workspace.Dir())
	maps.DeleteFunc(files, func(_ string, e vault.Entry) bool { return !isFile(e) && e.Mode != vault.Symlink })
	var names []string
	err = v.diff.read(ctx, files, func(name string, _ []byte, content *bufio.Reader) {
		const longest = 1 << 20
		text, _ := io.ReadAll(io.LimitReader(content, longest)) // read reports a stream that broke
		leaves := files[name].Mode == vault.Symlink && leavesTree(map[string]string{name: string(text)}, name)
		namesWorkspace := bytes.Contains(text, workspace) &&
			!bytes.Contains(v.diff.objects.File(ctx, v.Base, name), workspace)
		if leaves || namesWorkspace {
			names = append(names, name)
		}
	})
	if len(names) == 0 {
		return "", err
	}
	return "the fresh checkout could reach files outside it through " + spell.Few(names), err
}
