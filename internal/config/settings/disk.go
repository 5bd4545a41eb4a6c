package settings

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"salvage/internal/config"
	"salvage/internal/work/fault"
)

// otherSpelling is what the file may be called by mistake.
var otherSpelling = strings.TrimSuffix(config.DefaultFile, ".yml") + ".yaml"

// Root is the top of the worktree that a real directory lies in, or "".
func Root(dir string) string {
	for ; !exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

// FromDisk reads the file as it is now, for a user in a real directory.
func (r Run) FromDisk(dir string) (Text, error) {
	root, named := Root(dir), r.Options.Config
	if r.off() || named == "" && root == "" {
		return Text{}, nil
	}
	t, file := Text{Path: config.DefaultFile}, filepath.Join(root, config.DefaultFile)
	if named != "" {
		t.Path, file = named, absolute(dir, named)
	}
	f, err := os.Open(file)
	if err == nil {
		defer f.Close()
		t.Content, err = io.ReadAll(io.LimitReader(f, config.MaxFileSize+1))
	}
	switch {
	case err == nil:
		return t, nil
	case named != "" && errors.Is(err, fs.ErrNotExist):
		return Text{}, refuse("%s: there is no file %q in %s; check the spelling", r.Options.Spell("config"), named, dir)
	case named == "" && !exists(file):
		r.warnOfSpelling(root)
		return Text{}, nil
	}
	return Text{}, refuse("the configuration cannot be read: %w; mend that, or set %s to %s",
		err, r.Options.Spell("config"), config.NoFile)
}

func (r Run) off() bool { return strings.EqualFold(r.Options.Config, config.NoFile) }

func (r Run) warnOfSpelling(root string) {
	if exists(filepath.Join(root, otherSpelling)) {
		r.Console.Warn("%s is not read; rename it to %s, or name it with %s.",
			otherSpelling, config.DefaultFile, r.Options.Spell("config"))
	}
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// exists is also true of a link that leads nowhere, and of a file that may be there but cannot be seen.
func exists(file string) bool {
	_, err := os.Lstat(file)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func refuse(format string, args ...any) error { return Error{fault.Refuse(format, args...)} }
