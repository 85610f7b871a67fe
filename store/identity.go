package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/wal"
)

// identify returns the generation to recover, with all its folders and files in place, and what is to
// be imported into it, if anything. The caller closes that, even after an error.
func (s *Store) identify() (_ *generation, in *inheritance, _ error) {
	g, err := s.matchHalves()
	if err == nil || isIncomplete(err) {
		imports, refusal := s.predecessor.needsImport(g)
		if imports {
			if in, refusal = s.inherit(); refusal != nil {
				return nil, nil, refusal
			}
		}
		err = cmp.Or(refusal, err)
	}
	if s.opts.Member && isIncomplete(err) {
		g, err = s.startBlank(err)
	} else if err == nil && in == nil && g.manifest.starts == 0 {
		s.opts.Logger.Info("no data found; starting with an empty tree", "dataDir", s.opts.DataDir, "dataLogDir", s.opts.LogDir)
	}
	if err != nil {
		return nil, nil, err
	}
	return g, in, g.complete()
}

func isIncomplete(err error) bool {
	return errors.Is(err, ErrMissing) || errors.Is(err, disk.ErrForeign)
}

// complete creates whatever a generation does not have yet.
func (g *generation) complete() error {
	isNew := g.manifest.starts == 0
	if isNew {
		// Even one that was just read is written: a killed process may have left it unsynced.
		if err := g.writeManifest(); err != nil {
			return err
		}
	}
	// For a used directory this restores a deleted snapshot folder, and syncs the manifest's name
	// and a log that was moved here.
	if err := g.makeFolders(); err != nil || !isNew {
		return err
	}
	epochs, err := readText(g.fs, g.epochsPath(), parseEpochs) // there only if a first start was interrupted
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := g.writeEpochs(epochs); err != nil {
		return err
	}
	return wal.Create(g.walDir(), 0)
}

// matchHalves reads the manifest and checks that the log belongs with it. It changes nothing.
//
//	manifest     the log's identity          verdict
//	none         no log and no snapshots     new: as for 0 starts, with a random id
//	none         a log or snapshots          the manifest is missing
//	any          any, but it is set aside    the manifest is stale
//	any          another id or generation    foreign
//	0 starts     none, or ours               create whatever is not there yet
//	n starts     none                        the log is missing
//	n starts     fewer starts                the log is a stale copy
//	n starts     n or more                   good; countStart writes the log's copy first
func (s *Store) matchHalves() (*generation, error) {
	m, err := readText(s.fs, s.opts.manifestPath(), parseManifest)
	if errors.Is(err, fs.ErrNotExist) {
		return s.startNew()
	} else if err != nil {
		return nil, err
	}
	g := s.newGeneration(m)
	for _, h := range s.opts.halves() {
		marker := h.generationDir(m.generation) + setAsideSuffix
		if found, err := s.find(h.home(), filepath.Base(marker)); err != nil {
			return nil, err
		} else if found != "" {
			return nil, fmt.Errorf("%w: %s names data that has since been set aside, as %s shows; correct dataDir and dataLogDir",
				ErrMissing, s.opts.manifestPath(), marker)
		}
	}
	logPath := g.walDir().Path
	identity, err := readText(s.fs, g.identityPath(), parseManifest)
	switch {
	case errors.Is(err, fs.ErrNotExist) && m.starts == 0:
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: dataDir %s has been used, but its log is not here: there is no %s. If dataLogDir was "+
			"added, changed or removed, move the folder %s here from its old place; otherwise mount its disk or restore a backup",
			ErrMissing, s.opts.DataDir, g.identityPath(), filepath.Base(logPath))
	case err != nil:
		return nil, err
	case identity.id != m.id || identity.generation != m.generation:
		return nil, fmt.Errorf("%w: the log in %s does not belong with dataDir %s; correct dataDir or dataLogDir",
			disk.ErrForeign, logPath, s.opts.DataDir)
	case identity.starts < m.starts:
		return nil, fmt.Errorf("%w: the log in %s is a stale copy, last used at start %d of %d; "+
			"set dataLogDir to where the server last ran", ErrMissing, logPath, identity.starts, m.starts)
	}
	g.manifest.starts = max(m.starts, identity.starts)
	return g, nil
}

func (s *Store) startNew() (*generation, error) {
	// Both kinds are sought in both places, or swapped directories would pass for new ones.
	for _, h := range s.opts.halves() {
		found, err := s.find(h.home(), snapshotsPrefix, logPrefix)
		if err != nil {
			return nil, err
		}
		if found != "" {
			return nil, fmt.Errorf("%w: %s exists, but %s does not; correct dataDir, mount its disk or restore a backup",
				ErrMissing, found, s.opts.manifestPath())
		}
	}
	return s.chooseIdentity(1)
}

func (s *Store) chooseIdentity(number uint64) (*generation, error) {
	var id [8]byte
	if _, err := io.ReadFull(s.opts.Random, id[:]); err != nil {
		return nil, fmt.Errorf("cannot draw an id for the data directory: %w", err)
	}
	return s.newGeneration(manifest{id: binary.BigEndian.Uint64(id[:]), generation: number}), nil
}
