package sim

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const firstClientHost = 100

// A client speaks the wire protocol and checks every reply. It trusts its session until two thirds of
// the timeout after it sent the last request that was answered, and then gives up the connection.
type client struct {
	w       *world
	host    int64
	timeout time.Duration
	prefers *server // nil for any
	work    func()  // called now and then while connected
	// Until asleepUntil it sends nothing and ignores what it is sent.
	asleepUntil time.Duration

	session    *sessionRecord // nil without one
	password   proto.Password
	seen       proto.Zxid
	serial     int32 // of its last write
	trustUntil time.Duration
	holdsLock  bool
	ackedAt    time.Duration // when it sent the last write that was answered

	socket            *socket // nil between connections
	connected         bool
	xid               int32
	pending           []*request
	lastSent, giveUp  time.Duration
	lockRequestIsOpen bool
}

// A request is filled in when it is answered.
type request struct {
	op     proto.Op
	xid    int32
	path   string
	data   []byte
	sentAt time.Duration
	// When it was sent, this much was committed, and this much had been shown to some client.
	committed, seen proto.Zxid
	then            func(*request)

	answered bool
	reply    proto.ReplyHeader
	stat     proto.Stat
}

func (w *world) newClient(timeout time.Duration, prefers *server) *client {
	c := &client{w: w, host: firstClientHost + int64(len(w.clients)), timeout: timeout, prefers: prefers, work: func() {}}
	w.clients = append(w.clients, c)
	w.after(0, c.step)
	return c
}

// step comes at least every sixth of the timeout, so a ping is never later than a third.
func (c *client) step() {
	w := c.w
	w.after(ms+w.upTo(min(c.timeout/6, 200*ms)-ms), c.step)
	if w.now < c.asleepUntil {
		return
	}
	if w.now >= c.giveUp {
		c.disconnect()
	}
	switch {
	case c.session != nil && c.session.closing:
		c.abandon()
	case c.socket == nil:
		c.connect()
	case c.connected:
		if c.work(); c.connected && w.now-c.lastSent >= c.timeout/6 {
			c.send(&request{op: proto.OpPing}, nil)
		}
	}
}

func (c *client) disconnect() {
	if c.socket != nil {
		c.socket.close()
	}
	c.socket, c.connected, c.pending, c.lockRequestIsOpen = nil, false, nil, false
}

func (c *client) connect() {
	w, to := c.w, c.prefers
	if to == nil {
		to = pick(w.rand, w.servers...)
	}
	hello := proto.ConnectRequest{LastZxidSeen: c.seen, TimeoutMs: int32(c.timeout / ms), Password: c.password[:]}
	if c.session != nil {
		hello.Session = c.session.id
	}
	c.socket, c.xid, c.lastSent, c.giveUp = w.newSocket(c.host, nil), 0, w.now, w.now+c.timeout/pick[time.Duration](w.rand, 2, 4)
	c.socket.onData, c.socket.onEnd = c.receive, func(error) { c.disconnect() }
	c.socket.send(hello.Append(nil))
	c.socket.dial(to, (*process).acceptClient)
}

func (c *client) receive(data []byte) {
	c.w.record(c.host, data)
	if c.w.now >= c.giveUp || c.w.now < c.asleepUntil {
		c.giveUp = 0
		return
	}
	for frames := proto.NewReader(data); frames.Len() > 0 && c.socket != nil; {
		if c.connected {
			c.answered(frames.Bytes())
		} else {
			c.greeted(frames.Bytes())
		}
	}
}

func (c *client) greeted(frame []byte) {
	w := c.w
	response, err := proto.ParseConnectResponse(frame)
	switch {
	case err != nil:
		w.fail(serverError, "client %d cannot read the answer to its handshake: %v", c.host, err)
	case response.Session == 0:
		w.tell(c.host, "is told that its session has expired")
		c.toldOfExpiry()
		return
	case c.session == nil:
		if c.session = w.ledger.sessions[response.Session]; c.session == nil {
			c.session = &sessionRecord{id: response.Session, timeout: c.timeout, expiredAt: w.now} // or never committed
			if w.unchecked {
				c.session.expiredAt = 0
			}
		}
		c.password = response.Password
	case response.Session != c.session.id:
		w.fail(sessionOrder, "client %d asked for session %v and got %v", c.host, c.session.id, response.Session)
	default:
		w.reached["resume"]++
	}
	w.tell(c.host, fmt.Sprint("has session ", response.Session, " at server ", c.socket.peer.host))
	c.connected, c.session.decided = true, c.serial
	c.trust(c.lastSent)
}

func (c *client) toldOfExpiry() {
	c.w.reached["a client told of expiry"]++
	if s := c.session; !s.closing && s.expiredAt == 0 && !c.w.unchecked {
		c.w.fail(earlyExpiry, "client %d was told that session %v has expired, but it is open", c.host, s.id)
	}
	c.abandon()
}

// abandon makes the client forget its session.
func (c *client) abandon() {
	c.disconnect()
	c.session, c.holdsLock = nil, false
}

// trust notes that a request sent at this time has been answered.
func (c *client) trust(sentAt time.Duration) {
	c.trustUntil = sentAt + c.timeout*2/3
	c.giveUp, c.session.aliveAt = c.trustUntil, sentAt
	for _, other := range c.w.clients {
		if other != c && c.believes() && other.believes() {
			c.w.fail(twoHolders, "clients %d and %d both believe that they hold the lock", c.host, other.host)
		}
	}
	c.w.ledger.checkExpiry(c.session)
}

func (c *client) believes() bool { return c.holdsLock && c.w.now < c.trustUntil }

func (c *client) send(r *request, body []byte) *request {
	if r.xid = proto.XidPing; r.op != proto.OpPing {
		c.xid++
		r.xid = c.xid
	}
	r.sentAt, r.committed, r.seen = c.w.now, c.w.ledger.last, c.w.ledger.seen
	c.pending, c.lastSent = append(c.pending, r), c.w.now
	frame, start := proto.BeginRequest(make([]byte, 0, 12+len(body)), r.xid, r.op)
	c.socket.send(proto.EndFrame(append(frame, body...), start))
	return r
}

func (c *client) answered(frame []byte) {
	w, body := c.w, proto.NewReader(frame)
	h := body.ReplyHeader()
	if len(c.pending) == 0 || c.pending[0].xid != h.Xid {
		w.fail(sessionOrder, "client %d got a reply with xid %d out of turn", c.host, h.Xid)
	}
	r := c.pending[0]
	c.pending, r.answered, r.reply = c.pending[1:], true, h
	if *story {
		fmt.Printf("%11.6f %3d     %v %s sent at %v: %+v\n", w.now.Seconds(), c.host, r.op, r.path, r.sentAt, h)
	}
	if !w.unchecked {
		c.verify(r, &body)
	}
	c.seen, w.ledger.seen = h.Zxid, max(w.ledger.seen, h.Zxid)
	switch {
	case r.op == proto.OpCloseSession:
		c.abandon()
	case h.Code == proto.SessionExpired:
		c.disconnect()
	default:
		if r.then != nil {
			r.then(r)
		}
		c.trust(r.sentAt)
	}
}

// verify holds a reply against the ledger.
func (c *client) verify(r *request, body *proto.Reader) {
	w, zxid := c.w, r.reply.Zxid
	e := w.ledger.entries[zxid]
	switch {
	case e == nil || !e.committed:
		w.fail(durability, "client %d was shown zxid %v, which is not committed", c.host, zxid)
	case zxid < c.seen:
		w.fail(sessionOrder, "client %d was shown zxid %v after %v", c.host, zxid, c.seen)
	}
	switch r.op {
	case proto.OpPing:
	case proto.OpSync:
		if w.reached["sync"]++; zxid < r.seen {
			w.fail(staleRead, "client %d synced to zxid %v, but %v had been seen before it asked", c.host, zxid, r.seen)
		}
	case proto.OpGetData:
		var data []byte
		if r.reply.Code == proto.OK {
			data, r.stat = body.Bytes(), body.Stat()
		}
		if want := w.ledger.dataAt(r.path, zxid); !bytes.Equal(data, want) {
			w.fail(agreement, "client %d read %x from %s at zxid %v, where the history has %x", c.host, data, r.path, zxid, want)
		}
	default:
		if h := e.txn.Header(); h.Session != c.session.id || h.Cxid != r.xid || zxid <= r.committed || !r.explainedBy(e.txn) {
			w.fail(sessionOrder, "client %d had its %v answered with %+v, by transaction %+v", c.host, r.op, r.reply, h)
		}
		c.ackedAt = r.sentAt
	}
}

// explainedBy reports whether a transaction is this write's effect or the error that it was told.
func (r *request) explainedBy(txn proto.Txn) bool {
	return r.op == proto.OpCloseSession || slices.ContainsFunc(changesOf(txn), func(c proto.Change) bool {
		if c.Op == proto.OpError {
			return r.op == proto.OpMulti || c.Code == r.reply.Code
		}
		return r.reply.Code == proto.OK && string(c.Path) == r.path && bytes.Equal(c.Data, r.data)
	})
}
