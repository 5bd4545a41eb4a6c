package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// handOver changes the owners in the workspace. Without shared, it passes over git objects that have a second link,
// which is the vault's: the agent must not be able to write to those, and git never needs to.
func handOver(workspace string, to func(name string) owner, shared bool) error {
	h := &handing{to: to, shared: shared, spare: make(chan struct{}, runtime.GOMAXPROCS(0))}
	h.visit(unix.AT_FDCWD, workspace, "")
	return h.err
}

// handing is one walk. A job waits for it at its end, so it goes by open directories, and by several at once.
type handing struct {
	to     func(name string) owner
	shared bool
	// spare has a place for each further goroutine.
	spare chan struct{}

	mu  sync.Mutex
	err error
}

// visit hands over an entry of an open directory, and all below it. It follows no link.
func (h *handing) visit(parent int, entry, name string) {
	var info unix.Stat_t
	if h.failed(name, unix.Fstatat(parent, entry, &info, unix.AT_SYMLINK_NOFOLLOW)) {
		return
	}
	isDir := info.Mode&unix.S_IFMT == unix.S_IFDIR
	isShared := !isDir && info.Nlink > 1 && strings.HasPrefix(name, ".git/objects/")
	if next := h.to(name); next != (owner{int(info.Uid), int(info.Gid)}) && (h.shared || !isShared) {
		h.failed(name, unix.Fchownat(parent, entry, next.UID, next.GID, unix.AT_SYMLINK_NOFOLLOW))
	}
	if !isDir {
		return
	}
	fd, err := unix.Openat(parent, entry, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if h.failed(name, err) {
		return
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	children, err := dir.ReadDir(-1)
	h.failed(name, err)
	var group sync.WaitGroup
	for _, child := range children {
		visit := func() { h.visit(fd, child.Name(), path.Join(name, child.Name())) }
		if child.IsDir() && h.takeSpare() {
			group.Go(func() { visit(); <-h.spare })
		} else {
			visit()
		}
	}
	group.Wait()
}

func (h *handing) takeSpare() bool {
	select {
	case h.spare <- struct{}{}:
		return true
	default:
		return false
	}
}

// failed reports whether there is an error, and keeps the first that is not of a path which is gone or closed.
func (h *handing) failed(name string, err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.EACCES) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.err == nil {
			h.err = &fs.PathError{Op: "change the owner of", Path: path.Join(".", name), Err: err}
		}
	}
	return err != nil
}
