package vault

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// ShareObjects gives another git directory every object of the vault that it lacks or has damaged, and the vault's
// shallow boundary. It returns the directories that it made there.
//
// A link is the same file under two names, so whoever may change the one changes the other. Unless mayLink, the
// directory gets copies, also in the place of links that it has.
func (v *Vault) ShareObjects(gitDir *os.Root, mayLink bool) ([]string, error) {
	made, err := fillObjects(filepath.Join(v.dir, "objects"), gitDir, mayLink)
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

// PackLoose moves the vault's loose objects into one pack. Each checkout gets a copy of every file of the vault, so
// without this the tasks of a long sweep would grow ever slower.
func (v *Vault) PackLoose(ctx context.Context) error {
	root := filepath.Join(v.dir, "objects")
	loose, _ := fs.Glob(os.DirFS(root), "[0-9a-f][0-9a-f]/[0-9a-f]*") // the pattern is sound
	oids := strings.NewReader(strings.ReplaceAll(strings.Join(append(loose, ""), "\n"), "/", ""))
	_, err := v.run(ctx, call{args: []string{"pack-objects", "-q", "--non-empty", root + "/pack/pack"}, stdin: oids})
	if err == nil {
		_, err = v.run(ctx, call{args: []string{"prune-packed", "-q"}})
	}
	return err
}

// errRepacked says that a file or directory went away between the listing and the copy. Git packs in the background
// after a commit or a fetch, and what it removes is by then in a new pack.
var errRepacked = errors.New("git keeps repacking them; wait for `git gc` to end, and run again")

// mostListings bounds how often a store is listed again while git repacks it.
const mostListings = 20

// fillObjects fills `objects` under a git directory from a store, and returns the directories that it made.
func fillObjects(store string, gitDir *os.Root, mayLink bool) (made []string, err error) {
	for range mostListings {
		var more []string
		more, err = fillAsListed(store, gitDir, mayLink)
		made = append(made, more...)
		if !errors.Is(err, errRepacked) {
			break
		}
	}
	return made, err
}

// fillAsListed goes through the store once. The packs come last, so they hold whatever loose object was gone before.
func fillAsListed(store string, gitDir *os.Root, mayLink bool) (made []string, err error) {
	groups, err := os.ReadDir(store)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if !group.IsDir() || group.Name() != "pack" && len(group.Name()) != 2 {
			continue
		}
		name := path.Join("objects", group.Name())
		if info, err := gitDir.Lstat(name); err != nil || !info.IsDir() {
			if err := errors.Join(gitDir.RemoveAll(name), gitDir.Mkdir(name, 0o755)); err != nil {
				return nil, err
			}
			made = append(made, name)
		} else if info.Mode()&0o700 != 0o700 {
			_ = gitDir.Chmod(name, 0o755) // if it stays closed, filling it fails
		}
		err := fillGroup(filepath.Join(store, group.Name()), gitDir, name, mayLink)
		if err != nil && (group.Name() == "pack" || !errors.Is(err, errRepacked)) {
			return made, err
		}
	}
	return made, nil
}

func fillGroup(from string, gitDir *os.Root, to string, mayLink bool) error {
	files, err := os.ReadDir(from)
	if err != nil {
		return repacked(err)
	}
	var gone error
	dir, err := gitDir.OpenFile(to, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, file := range files {
		name := file.Name()
		source, target := filepath.Join(from, name), path.Join(to, name)
		var ours, theirs unix.Stat_t
		if !file.Type().IsRegular() || unwantedObject.MatchString(name) {
			continue
		}
		if err := repacked(unix.Lstat(source, &ours)); errors.Is(err, errRepacked) {
			gone = err
			continue
		}
		if unix.Fstatat(int(dir.Fd()), name, &theirs, unix.AT_SYMLINK_NOFOLLOW) == nil {
			whole := theirs.Mode&(unix.S_IFMT|0o400) == unix.S_IFREG|0o400 && theirs.Size == ours.Size
			if linked := theirs.Dev == ours.Dev && theirs.Ino == ours.Ino; whole && (mayLink || !linked) {
				continue
			}
		} else if mayLink && unix.Linkat(unix.AT_FDCWD, source, int(dir.Fd()), name, 0) == nil {
			continue
		}
		// A link also fails across mounts, as between a container's workspace and its temp folder.
		if err := copyObject(source, gitDir, target); errors.Is(err, errRepacked) {
			gone = err
		} else if err != nil {
			return err
		}
	}
	return gone
}

// unwantedObject matches what git is still writing, and the index of packs that may be gone.
var unwantedObject = regexp.MustCompile(`^(tmp_|\.tmp-|multi-pack-index)`)

func repacked(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errRepacked
	}
	return err
}

// copyObject replaces what is there only once the copy is whole.
func copyObject(from string, gitDir *os.Root, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return repacked(err)
	}
	defer source.Close()
	part := path.Join(path.Dir(to), "tmp_salvage")
	defer func() { _ = gitDir.RemoveAll(part) }()
	_ = gitDir.RemoveAll(part) // left by a Salvage that was killed
	target, err := gitDir.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Close()); err != nil {
		return err
	}
	if gitDir.Rename(part, to) == nil {
		return nil
	}
	return errors.Join(gitDir.RemoveAll(to), gitDir.Rename(part, to))
}
