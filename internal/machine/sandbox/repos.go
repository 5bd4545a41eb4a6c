package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// repo holds the files of a git directory that carry credentials or make git run programs. Later steps get them back
// as they were, so their token works and nothing that the agent planted runs with it.
type repo struct {
	Dir   string            `json:"dir"`
	Files map[string]stored `json:"files"`
}

type stored struct {
	Mode    fs.FileMode `json:"mode"`
	Content []byte      `json:"content"`
}

var sensitive = []string{"config", "config.worktree", "commondir", "hooks"}

func readRepos(workspace string, gitDirs []string) ([]repo, error) {
	var repos []repo
	for _, dir := range gitDirs {
		r := repo{Dir: dir, Files: map[string]stored{}}
		for _, top := range sensitive {
			if err := r.keep(workspace, top); err != nil {
				return nil, err
			}
		}
		repos = append(repos, r)
	}
	return repos, nil
}

// keep reads a file of the git directory, or all that is below a folder there.
func (r repo) keep(workspace, top string) error {
	return walk(filepath.Join(workspace, r.Dir, top), func(name string, info fs.FileInfo) (err error) {
		file, path := stored{Mode: info.Mode()}, filepath.Join(workspace, r.Dir, top, name)
		if info.Mode()&fs.ModeSymlink != 0 {
			var target string
			target, err = os.Readlink(path)
			file.Content = []byte(target)
		} else if info.Mode().IsRegular() {
			file.Content, err = os.ReadFile(path)
		}
		r.Files[filepath.Join(top, name)] = file
		return err
	})
}

func (r repo) restore(workspace string) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(r.Dir); err != nil {
		return nil // the agent removed the repository
	} else if !info.IsDir() {
		return root.Remove(r.Dir) // a link or a gitdir file would lead git to settings that the agent wrote
	}
	// In this order, a folder comes before its files.
	names := slices.Sorted(maps.Keys(r.Files))
	for _, name := range slices.Concat(sensitive, names) {
		err = errors.Join(err, root.RemoveAll(filepath.Join(r.Dir, name)))
	}
	for _, name := range names {
		err = errors.Join(err, r.Files[name].write(root, filepath.Join(r.Dir, name)))
	}
	return err
}

func (s stored) write(root *os.Root, name string) error {
	err := root.MkdirAll(filepath.Dir(name), 0o755)
	switch {
	case err != nil:
		return err
	case s.Mode&fs.ModeSymlink != 0:
		return root.Symlink(string(s.Content), name)
	case s.Mode.IsDir():
		err = root.Mkdir(name, 0o700)
	default:
		err = root.WriteFile(name, s.Content, 0o600)
	}
	return errors.Join(err, root.Chmod(name, s.Mode))
}
