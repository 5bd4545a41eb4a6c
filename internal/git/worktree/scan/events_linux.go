package scan

import (
	"errors"

	"golang.org/x/sys/unix"
)

// events is an inotify instance. If none could be made, nothing can be watched.
type events int

func newEvents() events {
	fd, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	return events(fd)
}

func (e events) watch(dir string) bool {
	const changes = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	_, err := unix.InotifyAddWatch(int(e), dir, changes|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	return err == nil
}

// none reports whether nothing has happened since it was last asked.
func (e events) none() bool {
	buffer := make([]byte, 64<<10)
	for reads := range 64 { // an agent that never stops writing must not hold this up
		if _, err := unix.Read(int(e), buffer); err != nil {
			return reads == 0 && errors.Is(err, unix.EAGAIN)
		}
	}
	return false
}

func (e events) close() { _ = unix.Close(int(e)) }
