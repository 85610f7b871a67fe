package session

import (
	"math"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Expiry decides when sessions have been silent for too long.
//
// It keeps its own time, which its owner advances only by periods in which clients could have been
// heard. A pause of the process, or a jump of the wall clock, therefore expires nobody (Q4).
type Expiry struct {
	now      time.Duration
	leases   map[proto.SessionID]lease
	earliest time.Duration // no deadline is before it, so until then there is nothing to look for
}

type lease struct{ timeout, deadline time.Duration }

// NewExpiry returns an Expiry that tracks no session.
func NewExpiry() *Expiry { return &Expiry{leases: map[proto.SessionID]lease{}} }

// Start tracks a session, or renegotiates its timeout, and gives it the whole of that.
func (e *Expiry) Start(id proto.SessionID, timeout time.Duration) {
	e.leases[id] = lease{timeout, e.now + timeout}
	e.earliest = min(e.earliest, e.now+timeout)
}

// Touch renews a session, if it is tracked.
func (e *Expiry) Touch(id proto.SessionID) {
	if l, ok := e.leases[id]; ok {
		e.Start(id, l.timeout)
	}
}

// Stop forgets a session.
func (e *Expiry) Stop(id proto.SessionID) { delete(e.leases, id) }

// Advance moves time on. Report who was heard in that period afterwards, and only then call Expired,
// so that each lease counts from no earlier than its session was heard.
func (e *Expiry) Advance(elapsed time.Duration) { e.now += elapsed }

// Expired forgets and returns the sessions that are past their deadline, in order of id.
func (e *Expiry) Expired() (ids []proto.SessionID) {
	if e.now <= e.earliest {
		return nil
	}
	e.earliest = math.MaxInt64
	for id, l := range e.leases {
		if e.now > l.deadline {
			ids = append(ids, id)
			delete(e.leases, id)
		} else {
			e.earliest = min(e.earliest, l.deadline)
		}
	}
	slices.Sort(ids)
	return ids
}
