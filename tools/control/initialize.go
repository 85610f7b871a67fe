package control

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/store"
)

// Initialize prepares the data directories of a new server, and writes myid unless it is "". With force it
// sets existing data aside, unless a server is using it.
func (s Server) Initialize(myid string, force bool) error {
	dataDir, logDir, err := s.directories()
	if err != nil {
		return err
	}
	suffix := ""
	if force {
		suffix = ".before-" + time.Now().UTC().Format("20060102T150405.000Z")
	}
	setAside, err := store.Initialize(disk.OS{}, dataDir, logDir, suffix)
	for _, dir := range setAside {
		fmt.Fprintf(s.Stdout, "The old data is now in %s; delete it when you are sure.\n", dir)
	}
	if errors.Is(err, store.ErrNotEmpty) {
		return fmt.Errorf("%w; --force sets it aside and starts again", err)
	} else if err != nil {
		return err
	}
	path := filepath.Join(dataDir, "myid")
	if myid == "" {
		fmt.Fprintf(s.Stdout, "No myid provided; a member of an ensemble needs one in %s\n", path)
		return nil
	}
	fmt.Fprintln(s.Stdout, "Using myid of", myid)
	return writeReadable(path, myid+"\n")
}

// writeReadable writes a file durably. Anyone may read it, since the server may run as another user.
func writeReadable(path, text string) error {
	if err := disk.MkdirAll(disk.OS{}, filepath.Dir(path)); err != nil {
		return err
	}
	if err := disk.WriteFile(disk.OS{}, path, []byte(text)); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}
