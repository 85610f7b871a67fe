package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

// A recovery is what a generation was found to hold.
type recovery struct {
	Recovered
	contents *wal.Contents
	base     snapshot.Info
	damaged  []proto.Zxid // the snapshots after base
}

// recover builds the tree from the newest intact snapshot and the log. It changes no file.
// onDamage is told of each damaged snapshot, and returns nil to try an older one.
func (g *generation) recover(onDamage func(error) error) (r recovery, err error) {
	if r.contents, err = wal.Scan(g.walDir()); err != nil {
		return r, err
	}
	r.Committed = r.contents.Committed
	if r.Epochs, err = g.readEpochs(); err != nil {
		return r, err
	}
	ends, err := g.listSnapshots()
	if err != nil {
		return r, err
	}
	// Even a damaged snapshot proves that the log was once durable through its end (D4).
	if len(ends) > 0 && ends[len(ends)-1] > r.contents.Last {
		return r, g.shortLog(r.contents.Last, ends[len(ends)-1])
	}
	var loader *engine.Loader
	if loader, r.base, r.damaged, err = g.loadNewest(ends, onDamage); err != nil {
		return r, err
	}
	defer loader.Close()
	if err = g.replay(loader, &r); errors.Is(err, wal.ErrPurged) {
		err = fmt.Errorf("%w: %s holds no intact snapshot that the log continues (%d damaged): %w; "+
			"put the missing files back or restore a backup", ErrMissing, g.snapshotDir(), len(r.damaged), err)
	}
	return r, err
}

func (g *generation) shortLog(last, snapshotEnd proto.Zxid) error {
	return fmt.Errorf("%w: the log in %s ends at zxid %v, but had reached %s; "+
		`restore a backup, or see "Errors" in docs/storage.md`, disk.ErrCorrupt, g.walDir().Path, last, g.snapshotPath(snapshotEnd))
}

// fallBack is the usual answer to a damaged snapshot.
func (g *generation) fallBack(damage error) error {
	g.opts.Logger.Error("a snapshot is damaged; trying an older one with more of the log. Check the disk", "error", damage)
	return nil
}

// loadNewest loads the newest snapshot that is intact, and lists the damaged ones after it.
// If there is none, base is zero and the loader holds a fresh tree.
func (g *generation) loadNewest(
	ends []proto.Zxid, onDamage func(error) error,
) (_ *engine.Loader, base snapshot.Info, damaged []proto.Zxid, _ error) {
	for _, end := range slices.Backward(ends) {
		loader := engine.NewLoader()
		r, err := g.openSnapshot(end)
		if err == nil {
			err = r.Load(context.Background(), g.opts.LoadWorkers, loader.Load)
			r.Close()
		}
		if err == nil {
			return loader, r.Info, damaged, nil
		}
		loader.Close()
		if errors.Is(err, disk.ErrCorrupt) {
			err = onDamage(err)
		}
		if err != nil {
			return nil, base, nil, err
		}
		damaged = append(damaged, end)
	}
	return engine.NewLoader(), base, damaged, nil
}

// openSnapshot opens a snapshot and checks that it is the one its place and name promise.
func (g *generation) openSnapshot(end proto.Zxid) (*snapshot.Reader, error) {
	path := g.snapshotPath(end)
	r, err := snapshot.Open(g.fs, path)
	switch {
	case err != nil:
		return nil, err
	case r.ID != g.manifest.id:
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
func (g *generation) replay(loader *engine.Loader, r *recovery) error {
	err := r.contents.Read(r.base.Start, func(batch proto.Batch) error {
		g.snapshotAt.Add(-int64(len(batch.Bytes)))
		committed, rest := batch.Split(max(r.Committed, r.base.End))
		if !rest.Empty() {
			rest.Bytes = slices.Clone(rest.Bytes)
			r.Uncommitted = append(r.Uncommitted, rest)
		}
		return g.replayBatch(loader, r.base, committed)
	})
	if err == nil {
		r.Tree, err = g.finishTree(loader, r.base)
	}
	return err
}

func (g *generation) replayBatch(loader *engine.Loader, base snapshot.Info, batch proto.Batch) error {
	for txn := range loader.Prefetching(batch) {
		if err := loader.Replay(txn); err != nil {
			return g.unfit(base, err)
		}
	}
	return nil
}

func (g *generation) finishTree(loader *engine.Loader, base snapshot.Info) (*engine.Tree, error) {
	loader.Spread = SpreadOver(g.opts.LoadWorkers)
	tree, err := loader.Finish()
	if err != nil {
		return nil, g.unfit(base, err)
	}
	return tree, nil
}

// SpreadOver returns an engine.Spread on so many goroutines.
func SpreadOver(goroutines int) engine.Spread {
	return func(jobs int, run func(job int)) {
		var workers errgroup.Group
		workers.SetLimit(goroutines)
		for job := range jobs {
			workers.Go(func() error {
				run(job)
				return nil
			})
		}
		_ = workers.Wait() // no job fails
	}
}

func (g *generation) unfit(base snapshot.Info, err error) error {
	return fmt.Errorf("%w: the log in %s does not fit the snapshot at zxid %v: %w; "+
		"move that snapshot away to try an older one", disk.ErrCorrupt, g.walDir().Path, base.End, err)
}

// resume clears up after the last run and opens the log for writing.
func (s *Store) resume(g *generation, r *recovery) error {
	// These go first because they free space, which the rest needs.
	if _, err := disk.RemoveIfThere(s.fs, g.tempSnapshotPath()); err != nil {
		return err
	}
	if err := s.tidy(g.manifest.generation); err != nil {
		return err
	}
	for _, end := range r.damaged {
		if err := g.setAside(end); err != nil {
			return err
		}
	}
	if torn := r.contents.Torn; torn.Bytes > 0 {
		s.opts.Logger.Warn("cutting an unfinished write off the end of the log",
			"file", torn.Path, "offset", torn.Offset, "bytes", torn.Bytes, "lastZxid", r.contents.Last)
	}
	return g.openLog(r.contents)
}

// setAside keeps a damaged snapshot for the operator, under a name that retention does not count.
func (g *generation) setAside(end proto.Zxid) error {
	path := g.snapshotPath(end)
	g.opts.Logger.Error("setting a damaged snapshot aside; delete it once it has been examined", "file", path+damagedSuffix)
	return g.fs.Rename(path, path+damagedSuffix)
}
