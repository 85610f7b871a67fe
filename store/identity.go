package store

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/wal"
)

// identify reads the manifest and checks that the log belongs with it.
//
//	manifest     the log's identity          verdict
//	none         no log and no snapshots     new: as for 0 starts, with a random id
//	none         a log or snapshots          the manifest is missing
//	any          another id or generation    foreign
//	0 starts     none, or ours               create whatever is not there yet
//	n starts     none                        the log is missing
//	n starts     fewer starts                the log is a stale copy
//	n starts     n or more                   good; countStart writes the log's copy first
func (s *Store) identify() (err error) {
	if s.manifest, err = readManifest(s.fs, s.manifestPath()); errors.Is(err, fs.ErrNotExist) {
		err = s.chooseIdentity()
	}
	if err != nil {
		return err
	}
	isNew, logPath := s.manifest.starts == 0, s.walDir().Path
	identity, err := readManifest(s.fs, s.identityPath())
	switch {
	case errors.Is(err, fs.ErrNotExist) && isNew:
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: dataDir %s has been used, but its log is not here: there is no %s. If dataLogDir was added, "+
			"changed or removed, move the folder %s here from its old place; otherwise mount its disk or restore a backup",
			ErrMissing, s.opts.DataDir, s.identityPath(), filepath.Base(logPath))
	case err != nil:
		return err
	case identity.id != s.manifest.id || identity.generation != s.manifest.generation:
		return fmt.Errorf("%w: the log in %s does not belong with dataDir %s; correct dataDir or dataLogDir",
			disk.ErrForeign, logPath, s.opts.DataDir)
	case identity.starts < s.manifest.starts:
		return fmt.Errorf("%w: the log in %s is a stale copy, last used at start %d of %d; "+
			"set dataLogDir to where the server last ran", ErrMissing, logPath, identity.starts, s.manifest.starts)
	}
	if isNew {
		// Even one that was just read is written: a killed process may have left it unsynced.
		if err := disk.WriteFile(s.fs, s.manifestPath(), s.manifest.encode()); err != nil {
			return err
		}
	}
	s.manifest.starts = max(s.manifest.starts, identity.starts)
	// For a used directory this restores a deleted snapshot folder, and syncs a log that was moved here.
	for _, dir := range []string{s.snapshotDir(), logPath} {
		if err := disk.MkdirAll(s.fs, dir); err != nil {
			return err
		}
	}
	if s.manifest.starts == 0 {
		return wal.Create(s.walDir())
	}
	return nil
}

func (s *Store) chooseIdentity() error {
	// Both kinds are sought in both places, or swapped directories would pass for new ones.
	for _, dir := range []string{s.opts.DataDir, s.opts.LogDir} {
		found, err := s.find(filepath.Join(dir, folder), snapshotsPrefix, logPrefix)
		if err != nil {
			return err
		}
		if found != "" {
			return fmt.Errorf("%w: %s exists, but %s does not; correct dataDir, mount its disk or restore a backup",
				ErrMissing, found, s.manifestPath())
		}
	}
	var id [8]byte
	_, _ = rand.Read(id[:]) // It never fails.
	s.manifest = manifest{id: binary.BigEndian.Uint64(id[:]), generation: 1}
	s.opts.Logger.Info("no data found; starting with an empty tree", "dataDir", s.opts.DataDir, "dataLogDir", s.opts.LogDir)
	return nil
}

// countStart records a start in both halves. The log's goes first, so it is never the one behind.
func (s *Store) countStart() error {
	s.manifest.starts++
	if err := disk.WriteFile(s.fs, s.identityPath(), s.manifest.encode()); err != nil {
		return err
	}
	return disk.WriteFile(s.fs, s.manifestPath(), s.manifest.encode())
}
