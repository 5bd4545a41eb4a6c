package worktree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"salvage/internal/git/pathset"
	"salvage/internal/git/worktree/confined"
)

// EarlierFiles lists the outermost paths that the worktree had when Salvage found it, and that a fresh checkout lacks:
// what was ignored or untracked, and the submodules that were checked out.
func (c *Checkout) EarlierFiles() []string {
	c.dir.Lock()
	defer c.dir.Unlock()
	state, untracked, found := c.origin, map[string]bool{}, map[string]bool{}
	for dir := range state.Disk.Dirs {
		if !state.TrackedDirs[dir] {
			untracked[dir] = true
		}
	}
	onDisk := slices.Concat(pathset.Of(state.Disk.Ignored), pathset.Of(state.Disk.Files), pathset.Of(untracked))
	for _, name := range onDisk {
		if outermost, inside := pathset.Outermost(untracked, name); inside {
			found[outermost] = true
		} else if !state.Tracks(name) {
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

var specialInPattern = regexp.MustCompile(`[\\*?\[ ]`)

// linkEarlierFiles gives a directory that holds only a commit a link to each of some earlier files, where the commit
// leaves room. It returns rules that ignore the links, since one such as `build/` matches no link.
func (c *Checkout) linkEarlierFiles(dir string, names []string) (rules []byte, err error) {
	from, leave, err := c.dir.Enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for i := 0; i < len(names); i++ {
		name := names[i]
		source, err := from.Lstat(name)
		if err != nil || underFile(root, name) {
			continue
		}
		// The only empty directories in a checkout are those of submodules.
		if info, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			if err != nil || !info.IsDir() || !source.IsDir() {
				continue
			}
			if root.Remove(name) != nil {
				for _, child := range confined.Names(from, name) {
					names = append(names, name+"/"+child)
				}
				continue
			}
		}
		err = errors.Join(confined.MakeDirs(root, path.Dir(name), confined.KeepOwner),
			root.Symlink(filepath.Join(c.dir.Path, name), name))
		if err != nil {
			return nil, err
		}
		rules = append(rules, "/"+specialInPattern.ReplaceAllString(name, `\$0`)+"\n"...)
	}
	return rules, nil
}

// underFile reports whether a file or a link stands where a path needs a directory.
func underFile(root *os.Root, name string) bool {
	for dir := range pathset.Parents(name) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}
