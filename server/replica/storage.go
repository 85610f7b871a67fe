package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/store"
	"github.com/paddock-zk/paddock/wal"
)

// storage is the Node's Storage. It turns each call into a job on the store, for the workers.
type storage struct {
	r       *Replica
	store   *store.Store
	workers Workers

	group       *group // the last job queued, if that is an append
	queuedBytes int
	// active means that something was appended since the last tick, and unmarked since the last marker.
	active, unmarked bool
	marked           proto.Zxid

	// snapshotMu is held by a running snapshot, which must end before a copy is installed.
	snapshotMu   sync.Mutex
	stopSnapshot context.CancelFunc // nil unless one is queued or running
	installs     int

	// These belong to the jobs that run in order.
	stage    *store.Stage
	stageErr error
}

// A group is the batches of one append and sync. It takes in more until its job starts, so groups
// grow with the load by themselves and no timer delays a lone write.
type group struct {
	mu        sync.Mutex
	started   bool
	batches   []proto.Batch
	committed proto.Zxid
}

func (g *group) add(batch proto.Batch, committed proto.Zxid) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.started {
		g.batches, g.committed = append(g.batches, batch), committed
	}
	return !g.started
}

func (s *storage) inOrder(job func() error, then func()) {
	s.group = nil
	s.workers.InOrder(job, then)
}

func (s *storage) Append(batch proto.Batch, committed proto.Zxid) {
	s.queuedBytes += len(batch.Bytes)
	s.active, s.unmarked = true, true
	if s.group != nil && s.group.add(batch, committed) {
		return
	}
	g := &group{batches: []proto.Batch{batch}, committed: committed}
	s.inOrder(func() error {
		g.mu.Lock()
		g.started = true
		g.mu.Unlock()
		log := s.store.Log()
		if err := log.Append(g.batches, g.committed); err != nil {
			return err
		}
		return log.Sync()
	}, func() {
		for _, batch := range g.batches {
			s.queuedBytes -= len(batch.Bytes)
		}
		s.r.node.Synced(g.batches[len(g.batches)-1].Last)
	})
	s.group = g
}

// markIfIdle has the last group vouched for, and the last commit recorded, after a tick without appends.
func (s *storage) markIfIdle() {
	if committed := s.r.node.Committed(); !s.active && (s.unmarked || committed > s.marked) {
		s.unmarked, s.marked = false, committed
		s.inOrder(func() error { return s.store.Log().Mark(committed) }, nil)
	}
	s.active = false
}

func (s *storage) shutdown() {
	s.active = false
	s.markIfIdle()
	s.cancelSnapshot()
}

func (s *storage) SaveEpochs(epochs proto.Epochs, done func()) {
	s.inOrder(func() error { return s.store.SaveEpochs(epochs) }, done)
}

func (s *storage) Cut(last proto.Zxid) { s.inOrder(func() error { return s.store.Cut(last) }, nil) }

func (s *storage) Drain(done func()) { s.inOrder(func() error { return nil }, done) }

func (s *storage) Hold(zxid proto.Zxid) { s.store.Hold(zxid) }

func (s *storage) Read(after proto.Zxid, done func(quorum.LogRange, error)) {
	var found store.LogRange
	var err error
	s.workers.Aside(func() { found, err = s.store.ReadLog(after) }, func() {
		if errors.Is(err, wal.ErrPurged) {
			err = quorum.ErrPurged
		}
		done(quorum.LogRange(found), err)
	})
}

func (s *storage) snapshotIfDue() {
	tree := s.r.tree
	if s.stopSnapshot != nil || s.installs > 0 || !s.store.SnapshotDue(tree) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopSnapshot = cancel
	now := time.UnixMilli(s.r.now.WallMs)
	s.workers.Aside(func() {
		s.snapshotMu.Lock()
		defer s.snapshotMu.Unlock()
		if ctx.Err() != nil { // the tree may be gone
			return
		}
		if err := s.store.Snapshot(ctx, tree, now); err != nil && ctx.Err() == nil {
			s.r.logger.Error("a snapshot failed; nothing is lost, but the log grows until one succeeds", "cause", err)
		}
	}, func() {
		cancel()
		s.stopSnapshot = nil
	})
}

func (s *storage) cancelSnapshot() {
	if s.stopSnapshot != nil {
		s.stopSnapshot()
	}
}

// PurgeIfAsked serves an operator's request to purge, if there is one. Any goroutine may call it. It waits
// for a running snapshot or install.
func (r *Replica) PurgeIfAsked(now time.Time) error {
	r.storage.snapshotMu.Lock()
	defer r.storage.snapshotMu.Unlock()
	return r.storage.store.PurgeIfAsked(now)
}
