package bench

import (
	"fmt"
	"math"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A schedule says when each request of a fixed rate is due. Requests are numbered in turns from 0, evenly
// spaced, and turn t belongs to session t % sessions. Nothing the server does moves a turn, so a stall is
// charged to every request that falls due during it, and not only to those in flight.
type schedule struct {
	origin   time.Duration
	interval float64 // nanoseconds between turns
	released int64   // the turns below this are due
}

func (c *schedule) due(turn int64) time.Duration {
	return c.origin + time.Duration(math.Ceil(float64(turn)*c.interval))
}

// advance releases the turns that are due at now.
func (c *schedule) advance(now time.Duration) {
	c.released = int64(float64(now-c.origin)/c.interval) + 1
}

// senders returns the sessions that are not watchers.
func (d *driver) senders() []*session { return d.sessions[:d.tree.Sessions] }

// restartSchedule forgets the turns that were not sent, so that a cold server's backlog stays in the warm-up.
func (d *driver) restartSchedule() {
	d.schedule.origin, d.schedule.released = d.now, 0
	for _, s := range d.senders() {
		s.turn = int64(s.index)
	}
}

// pace sends for the sessions whose turn has come, and sets the alarm for the next turn.
func (d *driver) pace() error {
	d.readClock()
	c, senders := d.schedule, d.senders()
	first := c.released
	c.advance(d.now)
	if c.released == first {
		return nil
	}
	if err := d.poller.setAlarm(max(c.due(c.released)-d.now, 1)); err != nil {
		return fmt.Errorf("set a timer: %w", err)
	}
	for turn := first; turn < min(c.released, first+int64(len(senders))); turn++ {
		s := senders[turn%int64(len(senders))]
		if err := d.send(s); err != nil {
			return s.blame(err)
		}
	}
	return nil
}

// takeTurn reports whether s has a request due, and if so dates it back to that moment.
func (d *driver) takeTurn(s *session) bool {
	if s.turn >= d.schedule.released {
		return false
	}
	s.now = d.schedule.due(s.turn)
	s.turn += int64(d.tree.Sessions)
	return true
}

// eachWaiting reports how long the operations that are due and not done have waited so far. Without them, a
// stall that outlasts a measurement would not show in it.
func (d *driver) eachWaiting(report func(wait time.Duration, operations int64)) {
	const steps = 1000 // a backlog can be vast, so it is reported in at most this many groups
	stride := int64(d.tree.Sessions)
	for _, s := range d.senders() {
		unsent := (d.schedule.released - s.turn + stride - 1) / stride
		group := unsent/steps + 1
		for i := int64(0); i < unsent; i += group {
			report(d.now-d.schedule.due(s.turn+i*stride), min(group, unsent-i)*d.tree.operationsPerRequest())
		}
		for i := s.answered; i < s.made && d.fanout == nil; i++ {
			if req := s.slot(i); req.op != proto.OpPing {
				report(d.now-req.sent, 1)
			}
		}
	}
	if d.fanout != nil {
		d.fanout.eachUndelivered(func(sent time.Duration) { report(d.now-sent, 1) })
	}
}
