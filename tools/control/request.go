package control

import (
	"errors"
	"io/fs"
	"os"
)

// leaveRequest creates the empty file by which a script asks the server for something, unless it is there.
func leaveRequest(path string) error {
	// With O_EXCL, a cron job that runs as root follows no link that the server's user has left.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func wasTaken(request string) bool {
	_, err := os.Stat(request)
	return errors.Is(err, fs.ErrNotExist)
}
