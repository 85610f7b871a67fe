package session

import (
	"math"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Expiry is the leader's view of sessions: which server has each, and when it has been silent too long.
//
// It keeps its own time, which is advanced only by periods in which clients could have been heard. A
// pause of the process, or a jump of the wall clock, therefore expires nobody (Q4). What happens between
// two calls of Advance is dated at the second, so that no timeout counts from before its cause.
//
// A server that has fallen silent may still be answering its clients, as far as its Lease allows. So a
// session expires only once its server has reported its silence, or a timeout after that server's last report.
type Expiry struct {
	now      time.Duration
	terms    map[proto.SessionID]term
	earliest time.Duration // no deadline is before it, so until then there is nothing to look for
	reported map[int64]time.Duration

	touched   []proto.SessionID
	reporters []int64
}

// NoOwner stands for the server of a session that has not connected since its last one was lost.
const NoOwner int64 = -1

type term struct {
	timeout, deadline time.Duration
	owner             int64
}

// NewExpiry returns an Expiry that tracks no session.
func NewExpiry() *Expiry {
	return &Expiry{terms: map[proto.SessionID]term{}, reported: map[int64]time.Duration{}}
}

// Start tracks a session, or moves it and renegotiates its timeout, and gives it the whole of that.
func (e *Expiry) Start(id proto.SessionID, timeout time.Duration, owner int64) {
	e.terms[id] = term{timeout: timeout, owner: owner}
	e.Touch(id)
}

// Owner returns the server that a session last connected to, or false if it is not tracked.
func (e *Expiry) Owner(id proto.SessionID) (int64, bool) {
	t, ok := e.terms[id]
	return t.owner, ok
}

// Touch renews a session, if it is tracked.
func (e *Expiry) Touch(id proto.SessionID) { e.touched = append(e.touched, id) }

// Reported notes that a server has touched all the sessions that it has heard from.
func (e *Expiry) Reported(owner int64) {
	if !slices.Contains(e.reporters, owner) {
		e.reporters = append(e.reporters, owner)
	}
}

// Disown renews the sessions of a server that is lost, since its last report may be too.
func (e *Expiry) Disown(owner int64) {
	for id, t := range e.terms {
		if t.owner == owner {
			e.Start(id, t.timeout, NoOwner)
		}
	}
}

// Stop forgets a session.
func (e *Expiry) Stop(id proto.SessionID) { delete(e.terms, id) }

// Advance moves time on. It forgets and returns the sessions that have expired, in order of id.
func (e *Expiry) Advance(elapsed time.Duration) (expired []proto.SessionID) {
	e.now += elapsed
	for _, id := range e.touched {
		if t, ok := e.terms[id]; ok {
			t.deadline = e.now + t.timeout
			e.terms[id], e.earliest = t, min(e.earliest, t.deadline)
		}
	}
	for _, owner := range e.reporters {
		e.reported[owner] = e.now
	}
	e.touched, e.reporters = e.touched[:0], e.reporters[:0]
	if e.now <= e.earliest {
		return nil
	}
	e.earliest = math.MaxInt64
	for id, t := range e.terms {
		if reported := e.reported[t.owner]; e.now > t.deadline && (reported > t.deadline || e.now > reported+t.timeout) {
			expired = append(expired, id)
			delete(e.terms, id)
		} else {
			e.earliest = min(e.earliest, t.deadline)
		}
	}
	slices.Sort(expired)
	return expired
}
