package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync uses fdatasync, which spares a journal commit when only the file's times have changed.
// Other systems keep os.File.Sync, which on macOS also flushes the drive's cache.
func (f osFile) Sync() error {
	for {
		err := unix.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}
