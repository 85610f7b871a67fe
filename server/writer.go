package server

import (
	"context"
	"time"

	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/server/replica"
)

const maxTickInterval = 100 * time.Millisecond

// tickInterval is the precision of every deadline, and the time between a leader's heartbeats. A lease
// is two of them old when it is renewed, and must outlast a third of the shortest session timeout (Q6).
func tickInterval(cfg *config.Config) time.Duration {
	interval := min(maxTickInterval, cfg.MinSessionTimeout/12)
	if cfg.Membership != nil {
		interval = min(interval, cfg.FailoverTimeout/8)
	}
	return max(interval, time.Millisecond)
}

// A writer drives the replica, in rounds that each take all that has queued.
//
// It is a role, held by one goroutine at a time. Waking a thread costs as much as twenty transactions, so
// whoever brings input while the role is free and the work is light runs the round itself: an event loop
// prepares what it has read, and the disk worker applies what it has synced. Heavier rounds go to the
// writer's own goroutine, where they overlap with sockets and disk and hold up neither.
type writer struct {
	intake
	server *Server

	// These pass with the role.
	replica  *replica.Replica
	inputs   inputs
	interval time.Duration
	lastTick time.Duration
	timer    *time.Timer
	ended    func() error // of run's context
	ready    func()       // nil once called
	err      error        // final
}

// maxRoundsInPassing bounds how long the role keeps a goroutine from its own work.
const maxRoundsInPassing = 2

// run is the writer's own goroutine. It returns when ctx ends, or with the error that ends the replica,
// and then holds the role for good.
func (w *writer) run(ctx context.Context, r *replica.Replica) error {
	w.replica, w.interval, w.ended = r, tickInterval(w.server.cfg), ctx.Err
	// Read before the timer starts. A timer that fired short of an interval would never be set again.
	w.lastTick = w.server.instant().Monotonic
	// The timer and ctx raise the one signal too: waiting in a select would slow every round.
	w.timer = time.AfterFunc(w.interval, w.raise)
	defer w.timer.Stop()
	defer context.AfterFunc(ctx, w.raise)()

	for ctx.Err() == nil && w.err == nil {
		due, light := w.round()
		if light && !due {
			w.server.front.Deliver()
		} else {
			w.server.front.Flush()
		}
		if !due {
			<-w.work
		}
	}
	return w.err
}

// Proceed has what is queued handled, by the caller if that is quickest.
func (w *writer) Proceed() {
	if !w.claim() {
		return
	}
	due, light := w.round()
	for rounds := 1; due && light && rounds < maxRoundsInPassing; rounds++ {
		due, light = w.round()
	}
	if due {
		w.work.raise()
	}
	w.server.front.Deliver()
}

// round reports whether the caller still has the role, and if so whether the next round is light.
func (w *writer) round() (due, light bool) {
	s, r := w.server, w.replica
	if w.take(&w.inputs); w.ended() != nil { // in this order, because take clears the signal of the end
		return true, false
	}
	now := s.instant()
	r.SetTime(now)
	for _, call := range w.inputs.calls {
		call()
	}
	for i := range w.inputs.submissions {
		r.Submit(&w.inputs.submissions[i])
	}
	if elapsed := now.Monotonic - w.lastTick; elapsed >= w.interval {
		// A late tick means that the process was held up, and so were its clients' pings (Q4).
		r.Tick(min(elapsed, 2*w.interval), s.front.Responsive)
		w.lastTick = now.Monotonic
		w.timer.Reset(w.interval)
	}
	if w.err = r.Advance(); w.err != nil {
		return true, false
	}
	status := r.Status()
	if ready := w.ready; ready != nil && (s.cfg.Membership != nil || status.Mode != "") {
		w.ready = nil
		defer func() { go ready() }() // once the status can be seen
	}
	return w.finish(status)
}
