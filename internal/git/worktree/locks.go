package worktree

import (
	"io/fs"
	"path"

	"salvage/internal/git/worktree/confined"
)

// RemoveLocks deletes the lock files that a killed git has left in the worktree's repository, in its submodules' and
// for its other worktrees. No process of the agent may be alive. A lock that stays shows in git's own message.
func (b *Baseline) RemoveLocks() {
	root, leave, err := b.dir.Enter()
	if err != nil {
		return
	}
	defer leave()
	var remove func(dir string)
	remove = func(dir string) {
		for _, name := range confined.Names(root, dir) {
			file := path.Join(dir, name)
			switch info, err := root.Lstat(file); {
			case err != nil, file == ".git/objects":
			case info.Mode().Type() == fs.ModeDir:
				remove(file)
			case path.Ext(name) == ".lock":
				_ = confined.Remove(root, file)
			}
		}
	}
	// Where .git is a link or a file, the repository is not the worktree's own.
	if info, err := root.Lstat(".git"); err == nil && info.IsDir() {
		remove(".git")
	}
}
