package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/disk"
)

// claim creates and locks Paddock's folder in both directories, once it is sure that it may.
func (s *Store) claim() (err error) {
	halves := s.opts.halves()
	for _, half := range halves {
		if half.dir == "" {
			return fmt.Errorf("%w: %s is not set", ErrMissing, half.key)
		}
		if !s.opts.NoAutocreate {
			continue
		}
		if _, err := s.fs.List(half.dir); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %s %s does not exist and datadir.autocreate is false; create or mount it",
				ErrMissing, half.key, half.dir)
		} else if err != nil {
			return err
		}
	}
	for _, half := range halves {
		if err := s.lock(half); err != nil {
			return err
		}
	}
	s.predecessor, err = FindPredecessor(s.fs, s.opts)
	return err
}

func (s *Store) lock(h half) error {
	if err := disk.MkdirAll(s.fs, h.home()); err != nil {
		return fmt.Errorf("cannot use %s %s: %w", h.key, h.dir, err)
	}
	lock, err := s.fs.Lock(filepath.Join(h.home(), h.lock))
	if errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("%s %s is in use (%w); stop the other server, or give each its own directory", h.key, h.dir, err)
	} else if err != nil {
		return fmt.Errorf("cannot use %s %s: %w", h.key, h.dir, err)
	}
	s.locks = append(s.locks, lock)
	return nil
}

// find returns the path of something in dir whose name has one of the prefixes, or "". dir need not exist.
func (s *Store) find(dir string, prefixes ...string) (string, error) {
	names, err := s.fs.List(dir)
	if disk.IsAbsent(err) {
		return "", nil
	}
	for _, name := range names {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return filepath.Join(dir, name), nil
		}
	}
	return "", err
}
