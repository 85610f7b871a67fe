package session

import (
	"bytes"
	"crypto"
	_ "crypto/sha1"
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

const maxRequestBytes = 1 << 20

// A rig is a service on a real tree, with a pipeline that prepares at once and commits on demand.
type rig struct {
	testing.TB
	Service
	log       bytes.Buffer
	congested bool
	ended     int // connections whose end was submitted

	preparer *engine.Preparer
	prepared proto.Zxid
	request  engine.Request
	state    *engine.Tree
	inFlight []flight
	batch    proto.Batch
	applied  int // bytes of the batch
	result   engine.Result
}

// A flight is a submitted request, or a handshake if session is set. A sync and a resume have no txn.
type flight struct {
	conn    *Conn
	session proto.SessionID
	txnEnd  int
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t}
	tree := engine.New()
	t.Cleanup(tree.Close)
	r.Pipeline, r.Auth, r.Logger = r, &engine.Auth{DigestHash: crypto.SHA1}, slog.New(slog.NewTextHandler(&r.log, nil))
	r.MaxRequestBytes, r.MinTimeout, r.MaxTimeout = maxRequestBytes, 4*time.Second, 40*time.Second
	r.Word = func(word string) (string, bool) { return "imok", word == "ruok" }
	r.Now = func() time.Duration { return 0 }
	r.preparer = engine.NewPreparer(tree, engine.Rules{Auth: r.Auth, MaxTxnBytes: 4 * maxRequestBytes})
	r.state = tree
	r.Serve(tree, 0)
	return r
}

func (r *rig) Proceed() {}

func (r *rig) Congested() bool { return r.congested }

func (r *rig) Submit(s Submission) {
	switch {
	case s.Connect != nil:
		id := s.Connect.Session
		if id == 0 {
			r.prepared++
			id = proto.SessionID(r.prepared)
			r.preparer.OpenSession(&r.batch, r.prepared, 0, id, engine.Session{Password: proto.Password{7}})
		}
		r.inFlight = append(r.inFlight, flight{s.Conn, id, len(r.batch.Bytes)})
	case s.Frames == nil:
		r.ended++
	default:
		r.request.Session, r.request.Who = s.Session, s.Who
		for req := range Requests(s.Frames.B, &r.request) {
			if req.Op != proto.OpSync {
				r.prepared++
				r.preparer.Prepare(&r.batch, r.prepared, 0, req)
			}
			r.inFlight = append(r.inFlight, flight{s.Conn, 0, len(r.batch.Bytes)})
		}
		s.Frames.Release()
	}
}

// commit applies and answers the oldest n in flight.
func (r *rig) commit(n int) {
	for _, f := range r.inFlight[:n] {
		if f.txnEnd > r.applied {
			if err := r.state.ApplyAndAnswer(r.batch.Bytes[r.applied+proto.LengthBytes:f.txnEnd], &r.result); err != nil {
				r.Fatal(err)
			}
			r.applied = f.txnEnd
		}
		if s, open := r.state.Session(f.session); open {
			f.conn.Accept(f.session, s.Password)
		} else if f.session != 0 {
			f.conn.Expire("unknown")
		} else {
			f.conn.Complete(&r.result, 0)
		}
	}
	if r.inFlight = append(r.inFlight[:0], r.inFlight[n:]...); len(r.inFlight) == 0 {
		r.batch, r.applied = proto.Batch{Bytes: r.batch.Bytes[:0]}, 0
	}
}

func (r *rig) commitAll() { r.commit(len(r.inFlight)) }

// A peer is the transport of one connection, and the client at its other end.
type peer struct {
	*Conn
	rig      *rig
	woken    bool
	next     Next
	received []byte
}

func (r *rig) dial() *peer {
	p := &peer{rig: r}
	p.Conn = r.NewConn(netip.MustParseAddrPort("192.0.2.1:5000"), func(Urgency) { p.woken = true })
	return p
}

func hello(request proto.ConnectRequest) []byte { return request.Append(nil) }

// connect returns a peer with a new session, which has made these requests and forgotten the replies.
func (r *rig) connect(setup ...[]byte) *peer {
	p := r.dial()
	p.exchange(append(hello(proto.ConnectRequest{}), bytes.Join(setup, nil)...))
	p.received = nil
	return p
}

// turn serves the connection once, and returns how many bytes that sent.
func (p *peer) turn(input []byte) int {
	var out *proto.Buffer
	p.woken = false
	if out, p.next = p.Serve(input, p.next != Detour); out != nil {
		defer out.Release()
		p.received = append(p.received, out.B...)
	}
	return out.Len()
}

// due reports whether a transport would give the connection a turn without new input.
func (p *peer) due() bool { return p.next != Close && (p.woken || p.next == Again || p.next == Detour) }

// exchange sends input, and runs the pipeline and the connection until neither has more to do.
func (p *peer) exchange(input []byte) {
	p.turn(input)
	for p.rig.commitAll(); p.due(); p.rig.commitAll() {
		p.turn(nil)
	}
}

type reply struct {
	proto.ReplyHeader
	body proto.Reader
}

// replies takes what was received, events included.
func (p *peer) replies() (all []reply) {
	for stream := proto.NewReader(p.received); stream.Len() > 0; {
		r := proto.NewReader(stream.Bytes())
		header := r.ReplyHeader()
		if all = append(all, reply{header, r}); r.Err() != nil {
			p.rig.Fatalf("reply %d is malformed", len(all))
		}
	}
	p.received = nil
	return all
}

// wantClosed requires that the connection is to close, and that the log says why.
func (p *peer) wantClosed(reason string) {
	p.rig.Helper()
	if log := p.rig.log.Bytes(); p.next != Close || !bytes.Contains(log, []byte(reason)) ||
		!bytes.Contains(log, []byte("192.0.2.1")) {
		p.rig.Errorf("want a close for %q, got next=%d and the log %q", reason, p.next, log)
	}
}

func request(xid int32, op proto.Op, body []byte) []byte {
	frame, start := proto.BeginRequest(nil, xid, op)
	return proto.EndFrame(append(frame, body...), start)
}

func writeRequest(xid int32, op proto.Op, path string, dataBytes int) []byte {
	w := proto.Write{Op: op, Path: []byte(path), Data: make([]byte, dataBytes), ACL: proto.OpenACL, Version: -1}
	return request(xid, op, w.Append(nil))
}

func pathRequest(xid int32, op proto.Op, path string) []byte {
	return request(xid, op, proto.AppendBool(proto.AppendString(nil, path), false))
}

func addWatch(xid int32, path string) []byte {
	return request(xid, proto.OpAddWatch, proto.AppendInt32(proto.AppendString(nil, path), proto.AddWatchPersistent))
}

func auth(scheme, credential string) []byte {
	return request(proto.XidAuth, proto.OpAuth, proto.AppendString(proto.AppendString(make([]byte, 4), scheme), credential))
}

var ping = request(proto.XidPing, proto.OpPing, nil)
