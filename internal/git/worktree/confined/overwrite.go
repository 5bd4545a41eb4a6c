package confined

import (
	"errors"
	"os"
	"syscall"
)

// Overwrite writes over the start of a file below a directory, which keeps its owner and its mode. It follows no link
// out of the directory, and never waits for a pipe.
func Overwrite(top, path string, content []byte) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	return errors.Join(err, file.Close())
}
