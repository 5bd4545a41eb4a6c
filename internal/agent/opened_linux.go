package agent

import (
	"errors"

	"golang.org/x/sys/unix"
)

// watchFile returns a function, to be called once, that reports whether the file is known to have stayed unopened.
func watchFile(path string) (unopened func() bool) {
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return func() bool { return false }
	}
	_, unwatched := unix.InotifyAddWatch(events, path, unix.IN_OPEN|unix.IN_DONT_FOLLOW)
	return func() bool {
		defer unix.Close(events)
		_, err := unix.Read(events, make([]byte, 1024))
		return unwatched == nil && errors.Is(err, unix.EAGAIN)
	}
}
