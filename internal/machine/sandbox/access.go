package sandbox

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// access changes what the separate user may do with one path outside the workspace.
//
// It does so by an entry for that user alone in the path's access control list. The Docker socket and the runner's
// folders are the host's own, and a change of their modes that a killed run left behind could lock the runner out.
type access struct {
	Path string `json:"path"`
	// Allow is what the user may do: nothing, or pass through a directory.
	Allow uint16      `json:"allow"`
	Mode  fs.FileMode `json:"mode"`
	List  []byte      `json:"list,omitempty"`
}

// The kernel's form of a list: a version, then entries in the order of their tags.
const (
	listAttribute = "system.posix_acl_access"
	listVersion   = 2
	tagOwner      = 0x01
	tagUser       = 0x02
	tagGroup      = 0x04
	tagMask       = 0x10
	tagOthers     = 0x20
	noID          = 1<<32 - 1
	search        = 1
)

type listEntry struct {
	Tag, Allow uint16
	ID         uint32
}

// plan closes some paths, and opens the way to others. A closed directory on such a way can only be passed through.
func plan(closed, reached []string) []access {
	var changes []access
	add := func(path string, allow uint16, needed func(fs.FileMode) bool) {
		info, err := os.Stat(path)
		if err != nil || !needed(info.Mode()) || slices.ContainsFunc(changes, func(a access) bool { return a.Path == path }) {
			return
		}
		list := make([]byte, 4096)
		size, _ := unix.Getxattr(path, listAttribute, list) // most paths have none
		changes = append(changes, access{Path: path, Allow: allow, Mode: info.Mode(), List: list[:max(size, 0)]})
	}
	for _, path := range closed {
		var allow uint16
		if slices.ContainsFunc(reached, func(inner string) bool { return strings.HasPrefix(inner, path+"/") }) {
			allow = search
		}
		if !slices.Contains(reached, path) {
			add(path, allow, func(mode fs.FileMode) bool { return uint16(mode)&0o007&^allow != 0 && mode&fs.ModeSticky == 0 })
		}
	}
	for _, path := range reached {
		for ; filepath.IsAbs(path) && path != "/"; path = filepath.Dir(path) {
			add(filepath.Dir(path), search, func(mode fs.FileMode) bool { return mode&search == 0 })
		}
	}
	return changes
}

func (a access) apply(uid int) error {
	bits := uint16(a.Mode.Perm())
	entries := []listEntry{{tagOwner, bits >> 6, noID}, {tagGroup, bits >> 3 & 7, noID}, {tagOthers, bits & 7, noID}}
	if len(a.List) > 4 {
		entries = make([]listEntry, (len(a.List)-4)/8)
		if _, err := binary.Decode(a.List[4:], binary.LittleEndian, entries); err != nil {
			return err
		}
	}
	entries = slices.DeleteFunc(entries, func(e listEntry) bool {
		return e.Tag == tagMask || e.Tag == tagUser && e.ID == uint32(uid)
	})
	// The kernel skips a list whose mask is empty.
	entries = append(entries, listEntry{tagUser, a.Allow, uint32(uid)}, listEntry{tagMask, bits>>3&7 | search, noID})
	slices.SortStableFunc(entries, func(x, y listEntry) int { return int(x.Tag) - int(y.Tag) })
	list, err := binary.Append(binary.LittleEndian.AppendUint32(nil, listVersion), binary.LittleEndian, entries)
	if err != nil {
		return err
	}
	if err := unix.Setxattr(a.Path, listAttribute, list, 0); !errors.Is(err, unix.EOPNOTSUPP) {
		return err
	}
	// A file system without such lists leaves only the mode.
	return os.Chmod(a.Path, a.Mode&^0o007|fs.FileMode(a.Allow))
}

func (a access) restore() (err error) {
	if len(a.List) > 0 {
		err = unix.Setxattr(a.Path, listAttribute, a.List, 0)
	} else {
		_ = unix.Removexattr(a.Path, listAttribute) // there may be none: the mode below is then all that changed
		err = os.Chmod(a.Path, a.Mode)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
