package control

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/disk"
)

// A pid file outlives a crash or a reboot, after which its number may be any process's, even another server's.
// So Start locks the file and the server inherits the lock, which the kernel drops when the server ends.

func (s Server) pidPath() (string, error) {
	if path := os.Getenv("ZOOPIDFILE"); path != "" {
		return path, nil
	}
	dataDir, _, err := s.directories()
	return filepath.Join(dataDir, "zookeeper_server.pid"), err
}

type alreadyRunning struct {
	pid  int
	path string
}

func (e alreadyRunning) Error() string {
	return fmt.Sprintf("%s is in use; stop that server first, or give this one its own dataDir or ZOOPIDFILE", e.path)
}

// claimPIDFile returns the pid file, empty and locked.
func (s Server) claimPIDFile(path string) (*os.File, error) {
	mode := os.FileMode(disk.DirMode) // it is dataDir, unless the operator chose another place
	if os.Getenv("ZOOPIDFILE") != "" {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), mode); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	pid, locked, err := inspect(file)
	if err == nil && (locked || s.isServer(pid, locked)) {
		err = alreadyRunning{pid, path}
	}
	if err == nil {
		err = file.Truncate(0)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// inspect returns a pid file's number, or 0 without one. Unless another process holds its lock, it takes it.
func inspect(file *os.File) (pid int, locked bool, err error) {
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if locked = errors.Is(err, unix.EWOULDBLOCK); err != nil && !locked {
		return 0, false, &os.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	const maxBytes = 64
	text, err := io.ReadAll(io.NewSectionReader(file, 0, maxBytes))
	if number, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31); err == nil {
		pid = int(number)
	}
	return pid, locked, err
}

// isServer reports whether the process that a pid file names is this server. A file with no lock was written by
// ZooKeeper's script or the operator's, or is stale; then the process must run this very configuration.
func (s Server) isServer(pid int, locked bool) bool {
	_, configPath, found := strings.Cut(commandLineOf(pid), " "+MainClass+" ")
	if !found || locked {
		return found
	}
	// A relative path is relative to that process's directory, not to ours.
	return filepath.IsAbs(configPath) && sameFile(configPath, s.ConfigPath)
}
