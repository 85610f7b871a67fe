package store

import (
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
)

// Install makes the stage durable, recovers it as Open would, and only then makes it current, with
// these epochs, by one rename. The old generation is deleted, or with keepOld set aside. No Snapshot
// may be running.
//
// After ErrBadCopy the store is as it was. After any other error it must be closed, and the next
// Open finds either the old state or the new.
func (g *Stage) Install(epochs proto.Epochs, keepOld bool) (Recovered, error) {
	recovered, err := g.install(epochs, keepOld)
	if err == nil {
		g.store.opts.Logger.Info("installed a copy from the leader",
			"generation", g.next.manifest.generation, "zxid", recovered.Tree.Zxid())
	}
	return recovered, err
}

func (g *Stage) install(epochs proto.Epochs, keepOld bool) (Recovered, error) {
	s, old := g.store, g.store.current.Load()
	var recovered Recovered
	err := g.do(func() (err error) {
		if err := g.finish(epochs); err != nil {
			return err
		}
		if recovered, err = g.verify(); err != nil || keepOld {
			return err
		}
		return s.condemn(old.manifest.generation)
	})
	if err == nil {
		g.err, s.stage = errStageEnded, nil
		err = s.switchTo(g.next)
	}
	if err != nil {
		if recovered.Tree != nil {
			recovered.Tree.Close()
		}
		return Recovered{}, err
	}
	return recovered, nil
}

// finish gives the stage every file that a generation has, durably.
func (g *Stage) finish(epochs proto.Epochs) error {
	if err := g.next.closeLog(); err != nil {
		return err
	}
	if f := g.file.File; f != nil {
		g.file.File = nil
		temp := g.next.tempSnapshotPath()
		info, err := snapshot.Adopt(f, temp, g.next.manifest.id)
		if err == nil {
			err = f.Sync()
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
		if err := g.next.fs.Rename(temp, g.next.snapshotPath(info.End)); err != nil {
			return err
		}
		if err := g.next.fs.SyncDir(g.next.snapshotDir()); err != nil {
			return err
		}
	}
	if err := g.next.writeEpochs(epochs); err != nil {
		return err
	}
	return g.next.writeIdentity()
}

// verify recovers the stage and reopens its log. The caller closes any tree, even after an error.
func (g *Stage) verify() (Recovered, error) {
	// A stage has no older snapshot to fall back on.
	found, err := g.next.recover(func(damage error) error { return damage })
	if err != nil {
		return Recovered{}, err
	}
	return found.Recovered, g.next.openLog(found.contents)
}

func (s *Store) switchTo(next *generation) error {
	if err := s.Log().Close(); err != nil {
		return errors.Join(err, next.closeLog())
	}
	err := next.writeManifest()
	if err == nil {
		s.current.Store(next)
		err = s.tidy(next.manifest.generation)
	}
	if err != nil {
		// With both logs closed, nothing more can be promised or deleted before Open has decided.
		return errors.Join(fmt.Errorf("cannot switch to the copy from the leader: %w", err), next.closeLog())
	}
	return nil
}
