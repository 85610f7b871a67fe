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

// write is the writer: the one goroutine that drives the replica. Each round takes all that has
// queued. It returns when ctx ends, or with the error that ends the replica.
func (s *Server) write(ctx context.Context, r *replica.Replica) error {
	interval := tickInterval(s.cfg)
	// Read before the timer starts. A timer that fired short of an interval would never be set again.
	lastTick := s.instant().Monotonic
	// The timer and ctx raise the one signal too: waiting in a select would slow every round.
	timer := time.AfterFunc(interval, s.intake.work.raise)
	defer timer.Stop()
	defer context.AfterFunc(ctx, s.intake.work.raise)()

	var round inputs
	for ; ctx.Err() == nil; <-s.intake.work {
		s.intake.take(&round)
		now := s.instant()
		r.SetTime(now)
		for _, call := range round.calls {
			call()
		}
		for i := range round.submissions {
			r.Submit(&round.submissions[i])
		}
		if elapsed := now.Monotonic - lastTick; elapsed >= interval {
			// A late tick means that the process was held up, and so were its clients' pings (Q4).
			r.Tick(min(elapsed, 2*interval), s.front.Responsive())
			lastTick = now.Monotonic
			timer.Reset(interval)
		}
		if err := r.Advance(); err != nil {
			return err
		}
		s.intake.setStatus(r.Status())
		s.front.Flush()
		if s.ready != nil && (s.cfg.Membership != nil || r.Status().Mode != "") {
			go s.ready()
			s.ready = nil
		}
	}
	return nil
}
