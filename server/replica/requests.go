package replica

import (
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

// Submit takes in what a connection sent.
func (r *Replica) Submit(s *session.Submission) {
	c := &r.clients
	switch {
	case s.Connect != nil:
		r.connect(s)
	case s.Frames == nil:
		r.detach(s.Conn)
	default:
		// A connection that has lost its session to a resume or to expiry is closing. Its writes
		// must not land behind those of its successor.
		if c.conns[s.Session] == s.Conn {
			for req := range session.Requests(s.Frames.B, &c.request) {
				kind := awaitWrite
				switch req.Op {
				case proto.OpSync:
					kind = awaitSync
				case proto.OpCloseSession:
					kind = awaitClose
				}
				c.waiters.push(waiter{s.Conn, s.Session, req.Cxid, int32(len(req.Body)), kind})
			}
			r.node.Submit(s.Session, s.Who.Encoded(), s.Frames.B)
		}
		s.Frames.Release()
	}
}

// submitOwn submits a request that this server makes for a handshake.
func (r *Replica) submitOwn(w waiter, op proto.Op, body []byte) {
	r.clients.waiters.push(w)
	frame, start := proto.BeginRequest(nil, w.cxid, op)
	r.node.Submit(w.session, nil, proto.EndFrame(append(frame, body...), start))
	r.submitted = true
}

// Apply implements quorum.Machine.
func (r *Replica) Apply(batch proto.Batch) error {
	c := &r.clients
	for txn := range r.tree.Prefetching(batch) {
		h := txn.Header()
		var result *engine.Result
		if w := c.waiters.front(); w != nil && w.answeredBy(&h) {
			result = &c.result
		}
		if err := r.tree.ApplyAndAnswer(txn, result); err != nil {
			return err
		}
		if result != nil {
			r.answer(c.waiters.pop(), result)
		}
		if h.Op == proto.OpCloseSession {
			r.disconnect(h.Session)
		}
		if len(c.synced) > 0 {
			r.releaseSyncs()
		}
	}
	return nil
}

func (r *Replica) answer(w waiter, result *engine.Result) {
	switch {
	case w.kind == awaitOpen:
		r.answerHandshake(&w, result.Code == proto.OK)
	case result.Code == proto.SessionMoved: // the client has left this connection
		w.conn.Disconnect()
	default:
		if w.kind == awaitClose {
			r.detach(w.conn) // it closes by itself, after the reply
		}
		r.complete(w.conn, result)
	}
}

// complete answers a connection's oldest request. One that is closing may have had an answer withheld,
// and would take this one for it.
func (r *Replica) complete(conn *session.Conn, result *engine.Result) {
	if !conn.Disconnected() {
		conn.Complete(result, r.now.Monotonic)
	}
}

// Synced implements quorum.Machine.
func (r *Replica) Synced(zxid proto.Zxid) {
	r.clients.synced = append(r.clients.synced, zxid)
	r.releaseSyncs()
}

// releaseSyncs answers the syncs at the front of the queue whose zxid has been applied.
func (r *Replica) releaseSyncs() {
	c := &r.clients
	for len(c.synced) > 0 && c.synced[0] <= r.tree.Zxid() {
		if w := c.waiters.front(); w == nil || w.kind < awaitSync {
			return
		}
		c.synced = c.synced[1:]
		switch w := c.waiters.pop(); w.kind {
		case awaitLookup:
			r.resume(w.conn, true)
		case awaitRenewal:
			valid := len(c.renewed) > 0 && c.renewed[0]
			c.renewed = c.renewed[min(1, len(c.renewed)):]
			r.answerHandshake(&w, valid)
		default:
			r.complete(w.conn, nil)
		}
	}
}
