package store

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/paddock-zk/paddock/disk"
)

// condemn durably marks a generation to be deleted by the next tidy at which it is not current.
func (s *Store) condemn(number uint64) error {
	path := s.opts.discardPath(number)
	if err := disk.Touch(s.fs, path); err != nil {
		return err
	}
	return s.fs.SyncDir(filepath.Dir(path))
}

// tidy deals with every generation but the current one, which must be durably so. It deletes those
// that were condemned and sets the others aside, so nothing is deleted for merely being unknown.
func (s *Store) tidy(current uint64) error {
	var condemned []uint64
	for i, h := range s.opts.halves() {
		names, err := s.fs.List(h.home())
		if err != nil {
			return err
		}
		if i == 0 {
			condemned = numbered(names, discardPrefix)
		}
		for _, number := range h.generations(names) {
			if number == current {
				continue
			}
			if err := s.retire(h.generationDir(number), slices.Contains(condemned, number)); err != nil {
				return err
			}
		}
	}
	// The next condemn syncs these removals, before any other generation can become current.
	for _, number := range condemned {
		if err := s.fs.Remove(s.opts.discardPath(number)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) retire(dir string, condemned bool) error {
	names, err := s.fs.List(dir)
	if err != nil {
		return err
	}
	if !condemned {
		if len(names) == 0 {
			return nil
		}
		return s.setFolderAside(dir)
	}
	for _, name := range names {
		if err := s.fs.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := s.fs.SyncDir(dir); err != nil {
		return err
	}
	if s.fs.Remove(dir) != nil {
		return nil // An empty folder does no harm, and disk.FS promises only to remove files.
	}
	return s.fs.SyncDir(filepath.Dir(dir))
}

// setFolderAside marks a generation's folder, which is then never used or deleted.
func (s *Store) setFolderAside(dir string) error {
	s.opts.Logger.Warn("setting old data aside; delete it once it has been examined",
		"folder", dir, "marker", dir+setAsideSuffix)
	if err := disk.Touch(s.fs, dir+setAsideSuffix); err != nil {
		return err
	}
	return s.fs.SyncDir(filepath.Dir(dir))
}
