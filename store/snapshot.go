package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
)

// SnapshotDue reports whether the log since the last snapshot began exceeds both SnapshotBytes and
// half the tree. That bounds replay, and keeps the cost of snapshots in proportion to the writes.
// It is cheap, and any goroutine may call it.
func (s *Store) SnapshotDue(tree *engine.Tree) bool {
	g := s.current.Load()
	logged := g.log.AppendedBytes() - g.snapshotAt.Load()
	return logged > s.opts.SnapshotBytes && logged > tree.Bytes()/2
}

// Snapshot saves tree while writes go on, then purges what retention no longer keeps. Only one may
// run at a time. A failure loses nothing, and the next is due after the usual amount of log.
func (s *Store) Snapshot(ctx context.Context, tree *engine.Tree, now time.Time) error {
	g := s.current.Load()
	g.snapshotAt.Store(g.log.AppendedBytes())
	err := g.publish(ctx, tree, now)
	if err != nil {
		err = fmt.Errorf("cannot take a snapshot: %w", err)
	}
	// Purge after a failure too: its cause may be a lack of space.
	if ctx.Err() == nil {
		if purgeErr := g.purge(s.opts.Retention, now, proto.Zxid(s.hold.Load())); purgeErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot purge old files: %w", purgeErr))
		}
	}
	return err
}

// publish names a snapshot only once it reads back and the log is durable through it (D4).
func (g *generation) publish(ctx context.Context, tree *engine.Tree, now time.Time) error {
	temp := g.tempSnapshotPath()
	return disk.Publish(g.fs, temp, func(f disk.File) (string, error) {
		capture := tree.Capture()
		info, err := snapshot.Write(ctx, f, g.manifest.id, now, capture)
		capture.Close()
		if err != nil {
			return "", err
		}
		if err := g.log.SyncThrough(info.End); err != nil {
			return "", err
		}
		r, err := snapshot.Open(g.fs, temp)
		if err != nil {
			return "", err
		}
		defer r.Close()
		delete(g.known, info.End) // It replaces any snapshot with the same end.
		return g.snapshotPath(info.End), r.Verify(ctx)
	})
}
