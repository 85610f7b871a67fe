package replica

import (
	"crypto/subtle"
	"maps"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

// clients is what a server knows of its own connections.
type clients struct {
	lastID proto.SessionID
	conns  map[proto.SessionID]*session.Conn
	ids    map[*session.Conn]proto.SessionID // the inverse of conns
	// resuming holds the handshakes whose session is still being looked up.
	resuming map[*session.Conn]*proto.ConnectRequest
	// touches are of connections that were heard, and then ended before the next report.
	touches []byte

	waiters waiters
	synced  []proto.Zxid // the leader's answers, in the order of the waiters for them
	renewed []bool

	request engine.Request
	result  engine.Result
}

func newClients() clients {
	return clients{
		conns: map[proto.SessionID]*session.Conn{}, ids: map[*session.Conn]proto.SessionID{},
		resuming: map[*session.Conn]*proto.ConnectRequest{},
	}
}

// chooseSessionIDs counts on from the wall clock, or from this server's newest session if that has gone back.
func (r *Replica) chooseSessionIDs() {
	c := &r.clients
	first := proto.FirstSessionID(r.opts.Quorum.ID, r.now.WallMs)
	if c.lastID == 0 || first > c.lastID {
		c.lastID = first
	}
	for id := range r.tree.Sessions() {
		if id.ServerID() == first.ServerID() {
			c.lastID = max(c.lastID, id)
		}
	}
}

func (r *Replica) connect(s *session.Submission) {
	c := &r.clients
	switch {
	case r.mode == "" || s.Tree != r.tree: // the role changed while the handshake was on its way
		s.Conn.Disconnect()
	case s.Connect.Session == 0:
		c.lastID++
		r.attach(c.lastID, s.Conn)
		r.submitOwn(waiter{conn: s.Conn, session: c.lastID, kind: awaitOpen},
			proto.OpCreateSession, proto.AppendInt32(nil, s.Connect.TimeoutMs))
	default:
		r.disconnect(s.Connect.Session) // whatever the password, as ZooKeeper does
		c.resuming[s.Conn] = s.Connect
		r.resume(s.Conn, false)
	}
}

// resume checks a handshake's password, and asks the leader for the session. It refuses only after a
// sync, so that no client is told of an expiry by a server that is merely behind.
func (r *Replica) resume(conn *session.Conn, synced bool) {
	c := &r.clients
	req := c.resuming[conn]
	if req == nil {
		return
	}
	s, known := r.tree.Session(req.Session)
	w, root := waiter{conn: conn, session: req.Session}, proto.AppendString(nil, "/")
	switch {
	case known && subtle.ConstantTimeCompare(s.Password[:], req.Password) == 1:
		r.disconnect(req.Session)
		r.attach(req.Session, conn)
		r.node.Renew(req.Session, req.TimeoutMs)
		// Behind all that is in flight, so that the client finds its earlier writes decided (Q3).
		w.kind = awaitRenewal
		r.submitOwn(w, proto.OpSync, root)
	case !synced:
		w.kind = awaitLookup
		r.submitOwn(w, proto.OpSync, root)
		return
	case known:
		conn.Expire("wrong password")
	default:
		conn.Expire(causeExpired)
	}
	delete(c.resuming, conn)
}

const causeExpired = "it has expired or never existed"

// Moved implements quorum.Machine.
func (r *Replica) Moved(id proto.SessionID) { r.disconnect(id) }

// Renewed implements quorum.Machine.
func (r *Replica) Renewed(valid bool) { r.clients.renewed = append(r.clients.renewed, valid) }

func (r *Replica) answerHandshake(w *waiter, granted bool) {
	s, open := r.tree.Session(w.session)
	switch {
	case granted && open && r.clients.conns[w.session] == w.conn:
		w.conn.SetUnread(false)
		w.conn.Accept(w.session, s.Password)
	case !granted && w.kind == awaitRenewal:
		r.detach(w.conn)
		w.conn.Expire(causeExpired)
	default:
		r.detach(w.conn)
		w.conn.Disconnect()
	}
}

func (r *Replica) attach(id proto.SessionID, conn *session.Conn) {
	r.clients.conns[id], r.clients.ids[conn] = conn, id
	conn.SetUnread(true) // the client sends nothing until it is answered
}

// detach unties a connection from its session, which lives on.
func (r *Replica) detach(conn *session.Conn) {
	c := &r.clients
	delete(c.resuming, conn)
	if id, ok := c.ids[conn]; ok {
		delete(c.ids, conn)
		delete(c.conns, id)
		c.touches = appendTouch(c.touches, id, conn)
	}
}

// disconnect closes the connection that a session has, if any.
func (r *Replica) disconnect(id proto.SessionID) {
	if conn := r.clients.conns[id]; conn != nil {
		r.detach(conn)
		conn.Disconnect()
	}
}

// attached lists the sessions with a connection, in an order that does not vary from run to run.
func (r *Replica) attached() []proto.SessionID { return slices.Sorted(maps.Keys(r.clients.conns)) }

func (r *Replica) disconnectAll() {
	c := &r.clients
	for _, id := range r.attached() {
		r.disconnect(id)
	}
	for c.waiters.len() > 0 {
		c.waiters.pop().conn.Disconnect()
	}
	clear(c.resuming)
	c.touches, c.synced, c.renewed = nil, nil, nil
}

func appendTouch(dst []byte, id proto.SessionID, conn *session.Conn) []byte {
	if !conn.Heard() {
		return dst
	}
	return proto.AppendInt32(proto.AppendInt64(dst, id), int32(conn.Timeout().Milliseconds()))
}

// AppendTouches implements quorum.Machine.
func (r *Replica) AppendTouches(dst []byte) []byte {
	c := &r.clients
	dst, c.touches = append(dst, c.touches...), nil
	for id, conn := range c.conns {
		dst = appendTouch(dst, id, conn)
	}
	return dst
}

// Contact implements quorum.Machine.
func (r *Replica) Contact(at time.Duration) {
	if r.world.Service.Lease.Renew(at) {
		for _, id := range r.attached() {
			r.clients.conns[id].Wake()
		}
	}
}

// closeLapsed sends clients to another server while their sessions still have time (Q6).
func (r *Replica) closeLapsed() {
	service := r.world.Service
	if service.Lease == nil || !service.Lease.Lapsed(r.now.Monotonic, service.MinTimeout) {
		return
	}
	for _, id := range r.attached() {
		if service.Lease.Lapsed(r.now.Monotonic, r.clients.conns[id].Timeout()) {
			r.logger.Warn("closing a connection: no leader has confirmed its session for two thirds of its timeout", "session", id)
			r.disconnect(id)
		}
	}
}
