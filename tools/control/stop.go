package control

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/server/config"
)

const (
	// patience bounds a wait for a server to stop or to purge.
	patience     = time.Minute
	pollInterval = 10 * time.Millisecond
)

// Stop ends the server that the pid file names, and returns when it has gone.
func (s Server) Stop() error {
	fmt.Fprint(s.Stdout, "Stopping zookeeper ... ")
	outcome, err := s.stop()
	if err != nil {
		outcome = "FAILED TO STOP"
	}
	fmt.Fprintln(s.Stdout, outcome)
	return err
}

func (s Server) stop() (outcome string, err error) {
	path, err := s.pidPath()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf("no zookeeper to stop (could not find file %s)", path), nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	pid, locked, err := inspect(file)
	if err != nil {
		return "", err
	}
	// On Linux this pins the process, so the one that is checked is the one that is signalled.
	process, err := os.FindProcess(pid)
	switch {
	case err == nil && s.isServer(pid, locked):
		if err := terminate(process, syscall.SIGTERM); err != nil {
			return "", err
		}
		outcome = "STOPPED"
	case locked:
		return "", fmt.Errorf("a server holds %s, but is not process %d here; it may be starting, "+
			"or run in another container or on another host", path, pid)
	default:
		outcome = fmt.Sprintf("no zookeeper to stop (%s names process %d, which is not this server)", path, pid)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) { // systemd removes a unit's PIDFile too
		return outcome, err
	}
	return outcome, nil
}

// terminate signals a process and waits until it has gone.
func terminate(process *os.Process, signal syscall.Signal) error {
	if err := process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("cannot signal process %d: %w", process.Pid, err)
	}
	if !await(func() bool { return hasEnded(process.Pid) }) {
		return fmt.Errorf("process %d still runs after %v; look at its log. kill -9 loses no acknowledged write",
			process.Pid, patience)
	}
	return nil
}

// await reports whether a condition came to hold within patience.
func await(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Restart stops the server and starts it again. It leaves it running if the configuration could not start another.
func (s Server) Restart() error {
	if _, err := config.Load([]string{s.ConfigPath}, os.Getenv); err != nil {
		return fmt.Errorf("nothing was stopped, because the server could not start again: %w", err)
	}
	if err := s.Stop(); err != nil {
		return err
	}
	return s.Start()
}
