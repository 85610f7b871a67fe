package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

// recover builds the tree from the newest intact snapshot and the log. It changes no file until
// that has succeeded.
func (s *Store) recover() (Recovered, error) {
	contents, err := wal.Scan(s.walDir())
	if err != nil {
		return Recovered{}, err
	}
	ends, err := s.listSnapshots()
	if err != nil {
		return Recovered{}, err
	}
	// Even a damaged snapshot proves that the log was once durable through its end (D4).
	if len(ends) > 0 && ends[len(ends)-1] > contents.Last {
		return Recovered{}, fmt.Errorf("%w: the log in %s ends at zxid %v, but had reached %s; "+
			`restore a backup, or see "Errors" in docs/storage.md`,
			disk.ErrCorrupt, s.walDir().Path, contents.Last, s.snapshotPath(ends[len(ends)-1]))
	}
	loader, base, damaged, err := s.loadNewest(ends)
	if err != nil {
		return Recovered{}, err
	}
	defer loader.Close()
	recovered, err := s.replay(loader, base, contents)
	if errors.Is(err, wal.ErrPurged) {
		return Recovered{}, fmt.Errorf("%w: %s holds no intact snapshot that the log continues (%d damaged): %w; "+
			"put the missing files back or restore a backup", ErrMissing, s.snapshotDir(), len(damaged), err)
	} else if err != nil {
		return Recovered{}, err
	}
	if err := s.resume(contents, damaged); err != nil {
		recovered.Tree.Close()
		return Recovered{}, err
	}
	s.opts.Logger.Info("recovered", "zxid", contents.Last, "snapshot", base.End, "replayedBytes", -s.snapshotAt.Load())
	return recovered, nil
}

// loadNewest loads the newest snapshot that is intact, and lists the damaged ones after it.
// If there is none, base is zero and the loader holds a fresh tree.
func (s *Store) loadNewest(ends []proto.Zxid) (_ *engine.Loader, base snapshot.Info, damaged []proto.Zxid, _ error) {
	for _, end := range slices.Backward(ends) {
		loader := engine.NewLoader()
		r, err := s.openSnapshot(end)
		if err == nil {
			err = r.Load(context.Background(), s.opts.LoadWorkers, loader.Load)
			r.Close()
		}
		if err == nil {
			return loader, r.Info, damaged, nil
		}
		loader.Close()
		if !errors.Is(err, disk.ErrCorrupt) {
			return nil, base, nil, err
		}
		s.opts.Logger.Error("a snapshot is damaged; trying an older one with more of the log. Check the disk", "error", err)
		damaged = append(damaged, end)
	}
	return engine.NewLoader(), base, damaged, nil
}

// openSnapshot opens a snapshot and checks that it is the one its place and name promise.
func (s *Store) openSnapshot(end proto.Zxid) (*snapshot.Reader, error) {
	path := s.snapshotPath(end)
	r, err := snapshot.Open(s.fs, path)
	switch {
	case err != nil:
		return nil, err
	case r.ID != s.manifest.id:
		err = fmt.Errorf("%s: %w; move it out of this folder", path, disk.ErrForeign)
	case r.End != end:
		err = fmt.Errorf("%s: %w: it ends at zxid %v, against its name", path, disk.ErrCorrupt, r.End)
	default:
		return r, nil
	}
	r.Close()
	return nil, err
}

// replay applies the log as far as it is known to be committed (T5), and copies out the rest.
func (s *Store) replay(loader *engine.Loader, base snapshot.Info, contents *wal.Contents) (r Recovered, err error) {
	unfit := func(err error) error {
		return fmt.Errorf("%w: the log in %s does not fit the snapshot at zxid %v: %w; "+
			"move that snapshot away to try an older one", disk.ErrCorrupt, s.walDir().Path, base.End, err)
	}
	err = contents.Read(base.Start, func(batch proto.Batch) error {
		s.snapshotAt.Add(-int64(len(batch.Bytes)))
		committed, rest := batch.Split(max(contents.Committed, base.End))
		for txn := range committed.All {
			if err := loader.Replay(txn); err != nil {
				return unfit(err)
			}
		}
		if !rest.Empty() {
			rest.Bytes = slices.Clone(rest.Bytes)
			r.Uncommitted = append(r.Uncommitted, rest)
		}
		return nil
	})
	if err != nil {
		return Recovered{}, err
	}
	if r.Tree, err = loader.Finish(); err != nil {
		return Recovered{}, unfit(err)
	}
	return r, nil
}

// resume clears up after the last run and opens the log for writing.
func (s *Store) resume(contents *wal.Contents, damaged []proto.Zxid) (err error) {
	// This goes first because it frees space, which the rest needs.
	if err := s.fs.Remove(s.tempSnapshotPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, end := range damaged {
		if err := s.setAside(end); err != nil {
			return err
		}
	}
	if torn := contents.Torn; torn.Bytes > 0 {
		s.opts.Logger.Warn("cutting an unfinished write off the end of the log",
			"file", torn.Path, "offset", torn.Offset, "bytes", torn.Bytes, "lastZxid", contents.Last)
	}
	if s.log, err = wal.Open(contents, wal.Options{NoSync: s.opts.NoSync, SegmentBytes: s.opts.SegmentBytes}); err != nil {
		return err
	}
	return s.countStart()
}

// setAside keeps a damaged snapshot for the operator, under a name that retention does not count.
func (s *Store) setAside(end proto.Zxid) error {
	path := s.snapshotPath(end)
	s.opts.Logger.Error("setting a damaged snapshot aside; delete it once it has been examined", "file", path+damagedSuffix)
	return s.fs.Rename(path, path+damagedSuffix)
}
