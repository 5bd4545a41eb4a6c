package handoff

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Folder is the one that the option `handoff` names: Path, which no link may lead out of, below Root.
type Folder struct {
	Root, Path string
	// InWorktree says that the agent works in Root. The folder would be taken for work, so it is filled only at the end.
	InWorktree bool
}

// take copies a parcel from a directory. At each moment the folder has a whole version of it, or none.
func (f Folder) take(from string, m Manifest) error {
	to, err := openDir(f.Root, filepath.Join(f.Path, m.name()))
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range m.files() {
		if _, lacks := to.Lstat(name); lacks == nil && name != manifestName { // a bundle is named by its content
			continue
		}
		if err := f.takeFile(filepath.Join(from, name), filepath.Join(m.name(), name)); err != nil {
			return err
		}
	}
	removeOthers(to, m)
	return nil
}

// takeFile copies a file to a name in the folder.
func (f Folder) takeFile(from, name string) error {
	to, err := openDir(f.Root, filepath.Join(f.Path, filepath.Dir(name)))
	if err != nil {
		return err
	}
	defer to.Close()
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	return errors.Join(replace(to, filepath.Base(name), content), content.Close())
}

// filesName is the directory for a step's bundles of the files that were left out of its work.
func filesName(writer string) string { return "left-out-" + writer }

// openDir makes a directory below another, if need be.
func openDir(root, path string) (*os.Root, error) {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, err
	}
	outer, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	if err := outer.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	return outer.OpenRoot(path)
}

func replace(dir *os.Root, name string, content io.Reader) error {
	part, err := dir.Create(name + ".part")
	if err != nil {
		return err
	}
	_, err = io.Copy(part, content)
	if err := errors.Join(err, part.Close()); err != nil {
		return err
	}
	return dir.Rename(name+".part", name)
}

// removeOthers removes what is left of a parcel's earlier versions. Readers pass over whatever stays.
func removeOthers(dir *os.Root, m Manifest) {
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if !slices.Contains(m.files(), entry.Name()) {
			_ = dir.Remove(entry.Name())
		}
	}
}
