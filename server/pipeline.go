package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/replica"
	"github.com/paddock-zk/paddock/session"
)

// maxBacklogBytes bounds the writes between sockets and apply. Above it each connection may have only
// one in flight, so a heavy writer slows down and a light one keeps its turn.
const maxBacklogBytes = 32 << 20

// An intake is where the writer's inputs wait for it.
type intake struct {
	work      signal
	synced    atomic.Int64
	congested atomic.Bool

	mu          sync.Mutex
	queued      []session.Submission
	queuedBytes int
	takenBytes  int // taken by the writer and not yet applied
	outstanding int // requests that the writer has yet to answer
}

func (in *intake) Submit(s session.Submission) {
	in.mu.Lock()
	in.queued = append(in.queued, s)
	in.queuedBytes += s.Frames.Len()
	in.judgeLocked()
	in.mu.Unlock()
	in.work.raise()
}

func (in *intake) Congested() bool { return in.congested.Load() }

func (in *intake) judgeLocked() {
	if congested := in.queuedBytes+in.takenBytes > maxBacklogBytes; congested != in.congested.Load() {
		in.congested.Store(congested)
	}
}

func (in *intake) logSynced(zxid proto.Zxid) {
	in.synced.Store(int64(zxid))
	in.work.raise()
}

// take swaps the queue for an empty one.
func (in *intake) take(empty []session.Submission) []session.Submission {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.queued
	in.queued, in.queuedBytes, in.takenBytes = empty, 0, in.takenBytes+in.queuedBytes
	return taken
}

func (in *intake) setBacklog(bytes, requests int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.takenBytes, in.outstanding = bytes, requests
	in.judgeLocked()
}

func (in *intake) outstandingRequests() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.outstanding
}

// maxTickInterval is the most by which a session can outlive its timeout, give or take one more.
const maxTickInterval = 100 * time.Millisecond

// write is the writer: the one goroutine that drives the replica. Each round takes all that has
// queued. It returns when ctx ends, or with the error that makes the tree unusable.
func (s *Server) write(ctx context.Context, r *replica.Replica, log *logWriter, snapshots *snapshotter) error {
	interval := max(min(maxTickInterval, s.cfg.MinSessionTimeout/4), time.Millisecond)
	// Read before the timer starts. A timer that fired short of an interval would never be set again.
	lastTick := s.instant().Monotonic
	// The timer and ctx raise the one signal too: waiting in a select would slow every round.
	timer := time.AfterFunc(interval, s.intake.work.raise)
	defer timer.Stop()
	defer context.AfterFunc(ctx, s.intake.work.raise)()

	var taken []session.Submission
	for ctx.Err() == nil {
		<-s.intake.work
		taken = s.intake.take(taken[:0])
		now := s.instant()
		for i := range taken {
			r.Submit(&taken[i], now)
		}
		clear(taken)
		if elapsed := now.Monotonic - lastTick; elapsed >= interval {
			// A late tick means that the process was held up, and so were its clients' pings (Q4).
			if s.front.Responsive() {
				r.Tick(min(elapsed, 2*interval), now)
			}
			log.tick(r.Committed())
			lastTick = now.Monotonic
			timer.Reset(interval)
		}
		r.Synced(proto.Zxid(s.intake.synced.Load()))
		if err := r.Advance(now); err != nil {
			return err
		}
		s.intake.setBacklog(r.Backlog())
		s.front.Flush()
		snapshots.startIfDue(ctx)
	}
	return nil
}
