package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/snapshot"
)

// SnapshotDue reports whether the log since the last snapshot began exceeds both SnapshotBytes and
// half the tree. That bounds replay, and keeps the cost of snapshots in proportion to the writes.
// It is cheap, and any goroutine may call it.
func (s *Store) SnapshotDue(tree *engine.Tree) bool {
	logged := s.log.AppendedBytes() - s.snapshotAt.Load()
	return logged > s.opts.SnapshotBytes && logged > tree.Bytes()/2
}

// Snapshot saves tree while writes go on, then purges what retention no longer keeps. Only one may
// run at a time. A failure loses nothing, and the next is due after the usual amount of log.
func (s *Store) Snapshot(ctx context.Context, tree *engine.Tree, now time.Time) error {
	s.snapshotAt.Store(s.log.AppendedBytes())
	err := s.publish(ctx, tree, now)
	if err != nil {
		err = fmt.Errorf("cannot take a snapshot: %w", err)
	}
	// Purge after a failure too: its cause may be a lack of space.
	if ctx.Err() == nil {
		if purgeErr := s.purge(now); purgeErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot purge old files: %w", purgeErr))
		}
	}
	return err
}

// publish names a snapshot only once it reads back and the log is durable through it (D4).
func (s *Store) publish(ctx context.Context, tree *engine.Tree, now time.Time) error {
	temp := s.tempSnapshotPath()
	return disk.Publish(s.fs, temp, func(f disk.File) (string, error) {
		capture := tree.Capture()
		info, err := snapshot.Write(ctx, f, s.manifest.id, now, capture)
		capture.Close()
		if err != nil {
			return "", err
		}
		if err := s.log.SyncThrough(info.End); err != nil {
			return "", err
		}
		r, err := snapshot.Open(s.fs, temp)
		if err != nil {
			return "", err
		}
		defer r.Close()
		delete(s.known, info.End) // It replaces any snapshot with the same end.
		return s.snapshotPath(info.End), r.Verify(ctx)
	})
}
