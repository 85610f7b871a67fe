package session

import (
	"sync/atomic"
	"time"
)

// A Lease is how long a member of an ensemble may go on answering its clients (Q6).
//
// Only the leader expires sessions, and a server that has lost touch with it cannot know when. A client
// gives a connection up after two thirds of its timeout without an answer. So a server answers only
// within one third after its last contact, and by the time that the session can expire, the client knows.
type Lease struct {
	contact atomic.Int64 // a time.Duration on the clock of Service.Now
	holding atomic.Bool
}

// Renew records a contact with a leader that had its quorum. It reports whether connections were
// held, and must now be woken.
func (l *Lease) Renew(at time.Duration) (wake bool) {
	if int64(at) > l.contact.Load() {
		l.contact.Store(int64(at))
	}
	return l.holding.Swap(false)
}

func (l *Lease) hold(now, timeout time.Duration) bool {
	if now-time.Duration(l.contact.Load()) <= timeout/3 {
		return false
	}
	l.holding.Store(true)
	return true
}

// Lapsed reports whether connections with this timeout have been held so long that they must close.
func (l *Lease) Lapsed(now, timeout time.Duration) bool {
	return now-time.Duration(l.contact.Load()) > timeout*2/3
}
