package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

type owner struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// ownership is who owned the workspace: one owner for most of it, and for all that is new.
type ownership struct {
	Usual  owner            `json:"usual"`
	Others map[string]owner `json:"others,omitempty"`
}

func (o *ownership) of(name string) owner {
	if other, ok := o.Others[name]; ok {
		return other
	}
	return o.Usual
}

func ownerOf(info fs.FileInfo) owner {
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}
}

// walk visits everything in a directory, by its name there. It follows no link.
func walk(dir string, visit func(name string, info fs.FileInfo) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		} else if err != nil {
			return err
		}
		return visit(strings.TrimPrefix(path[len(dir):], "/"), info)
	})
}

// survey notes who owns the workspace, and finds its git directories: the checkout's, its submodules' and those of
// other checkouts inside it.
func survey(workspace string) (*ownership, []string, error) {
	owners := &ownership{Others: map[string]owner{}}
	var gitDirs []string
	err := walk(workspace, func(name string, info fs.FileInfo) error {
		if name == "" {
			owners.Usual = ownerOf(info)
		} else if other := ownerOf(info); other != owners.Usual {
			owners.Others[name] = other
		}
		dir := filepath.Dir(name)
		if info.Name() == "config" && info.Mode().IsRegular() &&
			(filepath.Base(dir) == ".git" || strings.Contains("/"+dir, "/.git/modules/")) {
			if _, err := os.Lstat(filepath.Join(workspace, dir, "objects")); err == nil {
				gitDirs = append(gitDirs, dir)
			}
		}
		return nil
	})
	return owners, gitDirs, err
}
