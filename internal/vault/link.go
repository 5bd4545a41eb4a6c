package vault

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// ShareObjects gives another git directory every object of the vault that it lacks, and the vault's shallow boundary.
// It returns the directories that it made there.
func (v *Vault) ShareObjects(gitDir *os.Root) ([]string, error) {
	made, err := linkObjects(filepath.Join(v.dir, "objects"), gitDir)
	if err != nil {
		return nil, err
	}
	if err := gitDir.RemoveAll("shallow"); err != nil || !v.shallow() {
		return made, err
	}
	boundary, err := os.ReadFile(filepath.Join(v.dir, "shallow"))
	if err != nil {
		return nil, err
	}
	return made, gitDir.WriteFile("shallow", boundary, 0o644)
}

// linkObjects fills `objects` under a git directory from a store, and returns the directories that it made.
func linkObjects(store string, gitDir *os.Root) (made []string, err error) {
	groups, err := os.ReadDir(store)
	if err != nil {
		return nil, err
	}
	if gitDir.Mkdir("objects", 0o755) == nil {
		made = append(made, "objects")
	}
	for _, group := range groups {
		if !group.IsDir() || group.Name() != "pack" && len(group.Name()) != 2 {
			continue
		}
		name := path.Join("objects", group.Name())
		if gitDir.Mkdir(name, 0o755) == nil {
			made = append(made, name)
		}
		if err := linkGroup(filepath.Join(store, group.Name()), gitDir, name); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func linkGroup(from string, gitDir *os.Root, to string) error {
	files, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	dir, err := gitDir.OpenFile(to, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, file := range files {
		name := file.Name()
		if !file.Type().IsRegular() || strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, "multi-pack-index") {
			continue
		}
		err := unix.Linkat(unix.AT_FDCWD, filepath.Join(from, name), int(dir.Fd()), name, 0)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			err = copyObject(filepath.Join(from, name), gitDir, path.Join(to, name))
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// copyObject serves where a link cannot: in a container the workspace and the temp folder are separate mounts.
func copyObject(from string, gitDir *os.Root, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := gitDir.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Close()); err != nil {
		return errors.Join(err, gitDir.Remove(to))
	}
	return nil
}
