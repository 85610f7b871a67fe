package replica

import (
	"crypto/subtle"
	"io"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

// sessions ties open sessions to their connections and their leases.
type sessions struct {
	lastID proto.SessionID
	expiry *session.Expiry
	conns  map[proto.SessionID]*session.Conn
	ids    map[*session.Conn]proto.SessionID // the inverse of conns
	// seen lists the sessions that were started or heard outside a tick. Their leases are renewed at
	// the next one, because only then does the expiry's time include the moment they were heard.
	seen []proto.SessionID
}

// adoptSessions gives every recovered session a full timeout.
func (r *Replica) adoptSessions() {
	r.sessions = sessions{
		lastID: proto.FirstSessionID(r.opts.ServerID, r.now.WallMs),
		expiry: session.NewExpiry(),
		conns:  map[proto.SessionID]*session.Conn{},
		ids:    map[*session.Conn]proto.SessionID{},
	}
	for id, s := range r.tree.Sessions() {
		r.startLease(id, s.TimeoutMs)
		if id.ServerID() == r.sessions.lastID.ServerID() { // the wall clock may have gone back
			r.sessions.lastID = max(r.sessions.lastID, id)
		}
	}
}

func (r *Replica) startLease(id proto.SessionID, timeoutMs int32) {
	r.sessions.expiry.Start(id, time.Duration(timeoutMs)*time.Millisecond)
	r.sessions.seen = append(r.sessions.seen, id)
}

func (r *Replica) connect(conn *session.Conn, req *proto.ConnectRequest) {
	id, kind := req.Session, awaitSession
	if id == 0 {
		id = r.openSession(req.TimeoutMs)
	} else {
		r.disconnect(id) // whatever the password, as ZooKeeper does
		if s, ok := r.tree.Session(id); !ok || !r.preparer.SessionOpen(id) {
			kind = awaitUnknownSession
		} else if subtle.ConstantTimeCompare(s.Password[:], req.Password) == 0 {
			kind = awaitWrongPassword
		}
	}
	if kind == awaitSession {
		r.sessions.conns[id], r.sessions.ids[conn] = conn, id
		r.startLease(id, req.TimeoutMs)
		conn.SetUnread(true) // the client sends nothing until it is answered
	}
	// Behind all that is in flight: the client must find its earlier writes decided (Q3), and must not
	// hear of a close that a crash could still undo.
	r.waiters.push(waiter{conn: conn, zxid: r.lastPrepared(), kind: kind})
}

func (r *Replica) openSession(timeoutMs int32) proto.SessionID {
	s := engine.Session{TimeoutMs: timeoutMs}
	if _, err := io.ReadFull(r.opts.Random, s.Password[:]); err != nil {
		panic("replica: no random bytes for a session password: " + err.Error())
	}
	r.sessions.lastID++
	r.preparer.OpenSession(&r.batch, r.nextZxid(), r.now.WallMs, r.sessions.lastID, s)
	return r.sessions.lastID
}

func (r *Replica) answerHandshake(w *waiter) {
	switch w.kind {
	case awaitUnknownSession:
		w.conn.Expire("it has expired or never existed")
	case awaitWrongPassword:
		w.conn.Expire("wrong password")
	default:
		if id, attached := r.sessions.ids[w.conn]; attached {
			s, _ := r.tree.Session(id)
			w.conn.SetUnread(false)
			w.conn.Accept(id, s.Password)
		}
	}
}

// detach unties a connection from its session, which lives on.
func (r *Replica) detach(conn *session.Conn) {
	id, ok := r.sessions.ids[conn]
	if !ok {
		return
	}
	delete(r.sessions.ids, conn)
	delete(r.sessions.conns, id)
	if conn.Heard() {
		r.sessions.seen = append(r.sessions.seen, id)
	}
}

// disconnect closes the connection that a session has, if any.
func (r *Replica) disconnect(id proto.SessionID) {
	if conn := r.sessions.conns[id]; conn != nil {
		r.detach(conn)
		conn.Disconnect()
	}
}

// forget drops a session that its client is closing. The connection stays, for the reply.
func (r *Replica) forget(id proto.SessionID) {
	r.detach(r.sessions.conns[id])
	r.sessions.expiry.Stop(id)
}

func (r *Replica) expireSessions(elapsed time.Duration) {
	s := &r.sessions
	s.expiry.Advance(elapsed)
	for _, id := range s.seen {
		s.expiry.Touch(id)
	}
	s.seen = nil
	for id, conn := range s.conns {
		if conn.Heard() {
			s.expiry.Touch(id)
		}
	}
	for _, id := range s.expiry.Expired() {
		r.opts.Logger.Info("session expired", "session", id)
		r.disconnect(id)
		r.preparer.Prepare(&r.batch, r.nextZxid(), r.now.WallMs, &engine.Request{Session: id, Op: proto.OpCloseSession})
	}
}
