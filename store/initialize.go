package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// ErrNotEmpty means that Initialize found data and was not told to set it aside.
var ErrNotEmpty = errors.New("data directory already exists")

// dataFolders are those in which Paddock or ZooKeeper keeps this half.
func (h half) dataFolders() []string {
	return []string{h.home(), filepath.Join(h.dir, zookeeper.Folder)}
}

// existingFolders returns those of dataFolders that exist.
func (h half) existingFolders(fsys disk.FS) (found []string, err error) {
	for _, dir := range h.dataFolders() {
		if _, err := fsys.List(dir); err == nil {
			found = append(found, dir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

// CheckInitialized fails unless a server or Initialize has used both directories. That a directory exists says
// less: so does the mount point of a missing disk.
func CheckInitialized(fsys disk.FS, dataDir, logDir string) error {
	opts := Options{DataDir: dataDir, LogDir: logDir}
	for _, h := range opts.halves() {
		if found, err := h.existingFolders(fsys); err != nil {
			return err
		} else if len(found) == 0 {
			return fmt.Errorf("%w: %s %s is not initialized; fix the path, mount the disk or run zkServer-initialize.sh",
				ErrMissing, h.key, h.dir)
		}
	}
	return nil
}

// Initialize prepares the directories for an empty server that may vote (Q5). Data that is there, Paddock's or
// ZooKeeper's, is an error unless suffix is set. Then its folders get that suffix, and their new names are returned.
func Initialize(fsys disk.FS, dataDir, logDir, suffix string) (setAside []string, err error) {
	s := &Store{fs: fsys, opts: Options{DataDir: dataDir, LogDir: logDir}}
	defer func() { err = errors.Join(err, s.Close()) }()
	var old []string
	for _, h := range s.opts.halves() {
		found, err := h.existingFolders(fsys)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && suffix == "" {
			return nil, fmt.Errorf("%w at %s", ErrNotEmpty, h.dir)
		}
		if len(found) > 0 && found[0] == h.home() {
			if err := s.lock(h); err != nil {
				return nil, err
			}
		}
		old = append(old, found...)
	}
	for _, dir := range old {
		if err := fsys.Rename(dir, dir+suffix); err == nil {
			setAside = append(setAside, dir+suffix)
		} else if !errors.Is(err, fs.ErrNotExist) { // The halves may be one directory.
			return setAside, err
		}
	}
	for _, h := range s.opts.halves() {
		if err := disk.MkdirAll(fsys, h.home()); err != nil {
			return setAside, err
		}
	}
	return setAside, disk.WriteFile(fsys, filepath.Join(dataDir, initializeName), nil)
}
