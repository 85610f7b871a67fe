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

// startBlank sets aside all that a member's directories hold, and returns a new generation (D7).
// The manifest goes last, so a crash leaves a directory that is found wanting again.
func (s *Store) startBlank(cause error) (*generation, error) {
	folders, next, err := s.claimFolders()
	if err != nil {
		return nil, err
	}
	s.opts.Logger.Error("this member's data is incomplete; it sets the rest aside and starts blank, "+
		"to take a copy from the leader", "cause", cause)
	for _, dir := range folders {
		if err := s.setFolderAside(dir); err != nil {
			return nil, err
		}
	}
	// This covers the markers of an attempt that was killed.
	for _, h := range s.opts.halves() {
		if err := s.fs.SyncDir(h.home()); err != nil {
			return nil, err
		}
	}
	path := s.opts.manifestPath()
	err = s.fs.Rename(path, fmt.Sprintf("%s-%d%s", path, next-1, setAsideSuffix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s.chooseIdentity(next)
}

// claimFolders returns the generations' folders that are not yet set aside, and the next unused
// number. It fails if one is in use, damaged or of another release.
func (s *Store) claimFolders() (folders []string, next uint64, err error) {
	own := s.opts.halves()
	var names [len(own)][]string
	for i, h := range own {
		if names[i], err = s.fs.List(h.home()); err != nil {
			return nil, 0, err
		}
	}
	for i, place := range own {
		// A folder of the other kind counts too, or undoing a swap of the directories would revive it.
		for j, h := range own {
			if i != j && slices.Equal(names[0], names[1]) {
				continue // One directory, by whatever names.
			}
			h.key, h.dir = place.key, place.dir
			numbers := h.generations(names[i])
			if i != j && len(numbers) > 0 {
				if err := s.lock(h); err != nil {
					return nil, 0, err
				}
			}
			for _, number := range numbers {
				dir := h.generationDir(number)
				_, err := readText(s.fs, filepath.Join(dir, identityName), parseManifest)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return nil, 0, err
				}
				folders = append(folders, dir)
			}
		}
	}
	return folders, nextNumber(slices.Concat(names[:]...)), nil
}

func (s *Store) holdsSetAside() (bool, error) {
	if g := s.predecessor.guard; g != nil && g.zxid > 0 {
		return true, nil
	}
	for _, h := range s.opts.halves() {
		names, err := s.fs.List(h.home())
		if err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, setAsideSuffix) }) {
			return err == nil, err
		}
	}
	return false, nil
}

// takeInitialize reports whether the operator has left the file initialize, and removes it durably.
func (s *Store) takeInitialize() (found bool, err error) {
	for _, h := range s.opts.halves() {
		removed, err := disk.RemoveIfThere(s.fs, filepath.Join(h.dir, initializeName))
		if removed {
			found, err = true, s.fs.SyncDir(h.dir)
		}
		if err != nil {
			return false, err
		}
	}
	return found, nil
}
