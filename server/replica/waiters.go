package replica

import (
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

// A waiter is a request that is answered when a zxid has been applied: its own transaction, or the
// last one prepared before it.
type waiter struct {
	conn *session.Conn
	zxid proto.Zxid
	kind waitKind
}

type waitKind uint8

const (
	awaitResult waitKind = iota
	awaitSync
	awaitSession
	awaitUnknownSession
	awaitWrongPassword
)

// waiters is a queue in zxid order.
type waiters struct {
	items []waiter
	start int
}

func (q *waiters) len() int { return len(q.items) - q.start }

func (q *waiters) push(w waiter) {
	if len(q.items) == cap(q.items) && q.start > len(q.items)/2 {
		kept := copy(q.items, q.items[q.start:])
		clear(q.items[kept:])
		q.items, q.start = q.items[:kept], 0
	}
	q.items = append(q.items, w)
}

// front returns the oldest waiter, or nil.
func (q *waiters) front() *waiter {
	if q.len() == 0 {
		return nil
	}
	return &q.items[q.start]
}

func (q *waiters) pop() {
	q.items[q.start] = waiter{}
	q.start++
}
