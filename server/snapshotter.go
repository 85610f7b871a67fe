package server

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/store"
)

// A snapshotter takes snapshots in the background, one at a time.
type snapshotter struct {
	store   *store.Store
	tree    *engine.Tree
	logger  *slog.Logger
	busy    atomic.Bool
	running sync.WaitGroup
}

func (s *snapshotter) startIfDue(ctx context.Context) {
	if s.busy.Load() || !s.store.SnapshotDue(s.tree) {
		return
	}
	s.busy.Store(true)
	s.running.Go(func() {
		defer s.busy.Store(false)
		if err := s.store.Snapshot(ctx, s.tree, time.Now()); err != nil && ctx.Err() == nil {
			s.logger.Error("a snapshot failed; nothing is lost, but the log grows until one succeeds", "cause", err)
		}
	})
}
