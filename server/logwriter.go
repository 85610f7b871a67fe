package server

import (
	"log/slog"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/wal"
)

// A logWriter is the goroutine of group commit. It writes and syncs all that was queued during its
// last sync, so groups grow with the load by themselves and no timer delays a lone write.
type logWriter struct {
	log       *wal.Log
	synced    func(proto.Zxid)
	slowAbove time.Duration
	logger    *slog.Logger
	work      signal

	mu        sync.Mutex
	queued    []proto.Batch
	committed proto.Zxid
	active    bool // something was queued since the last tick
	stopping  bool
}

func (w *logWriter) persist(batches []proto.Batch, committed proto.Zxid) {
	w.mu.Lock()
	w.queued, w.committed, w.active = append(w.queued, batches...), committed, true
	w.mu.Unlock()
	w.work.raise()
}

// tick has the last group vouched for, once a whole tick has passed without another.
func (w *logWriter) tick(committed proto.Zxid) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.active {
		w.committed = committed
		w.work.raise()
	}
	w.active = false
}

// stop makes run return once the queue is written.
func (w *logWriter) stop(committed proto.Zxid) {
	w.mu.Lock()
	w.committed, w.stopping = committed, true
	w.mu.Unlock()
	w.work.raise()
}

// run returns when stopped, or at the first error, after which nothing is reported as synced (D1).
func (w *logWriter) run() error {
	var group []proto.Batch
	for {
		<-w.work
		w.mu.Lock()
		group, w.queued = w.queued, group[:0]
		committed, idle, stopping := w.committed, !w.active, w.stopping
		w.mu.Unlock()
		var err error
		if len(group) > 0 {
			err = w.write(group, committed)
		} else if idle {
			err = w.log.Mark(committed)
		}
		if err != nil {
			return err
		}
		if stopping {
			return w.log.Mark(committed)
		}
		clear(group)
	}
}

func (w *logWriter) write(group []proto.Batch, committed proto.Zxid) error {
	if err := w.log.Append(group, committed); err != nil {
		return err
	}
	start := time.Now()
	if err := w.log.Sync(); err != nil {
		return err
	}
	w.synced(group[len(group)-1].Last)
	if took := time.Since(start); took > w.slowAbove {
		w.logger.Warn("a sync of the transaction log was slow, and every write waited for it", "took", took)
	}
	return nil
}
