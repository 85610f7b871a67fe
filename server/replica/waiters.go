package replica

import (
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

// A waiter is a request of this server's clients that is in the pipeline.
type waiter struct {
	conn    *session.Conn
	session proto.SessionID
	cxid    int32
	bytes   int32
	kind    waitKind
}

type waitKind uint8

const (
	// These wait for their own transaction.
	awaitWrite waitKind = iota
	awaitClose
	awaitOpen
	// These wait for a sync.
	awaitSync
	awaitLookup // of a session that this server may not have applied yet
	awaitRenewal
)

// answeredBy reports whether a transaction is the waiter's own. Only the oldest waiter is asked, and a
// connection is accepted only behind all that its session sent before and is closed when the session
// moves on, so session and xid are enough.
func (w *waiter) answeredBy(h *proto.TxnHeader) bool {
	return w.kind < awaitSync && w.session == h.Session && w.cxid == h.Cxid &&
		(h.Op != proto.OpCloseSession || w.kind == awaitClose) // an expiry has xid 0, which a client may use too
}

// waiters is a queue in the order of submission, which is the order of the answers.
type waiters struct {
	items []waiter
	start int
	bytes int
}

func (q *waiters) len() int { return len(q.items) - q.start }

func (q *waiters) push(w waiter) {
	if len(q.items) == cap(q.items) && q.start > len(q.items)/2 {
		kept := copy(q.items, q.items[q.start:])
		clear(q.items[kept:])
		q.items, q.start = q.items[:kept], 0
	}
	q.items, q.bytes = append(q.items, w), q.bytes+int(w.bytes)
}

// front returns the oldest waiter, or nil.
func (q *waiters) front() *waiter {
	if q.len() == 0 {
		return nil
	}
	return &q.items[q.start]
}

func (q *waiters) pop() waiter {
	w := q.items[q.start]
	q.items[q.start] = waiter{}
	q.start, q.bytes = q.start+1, q.bytes-int(w.bytes)
	return w
}
