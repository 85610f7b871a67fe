package replica

import (
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

// maxCachedCredentials bounds the cache of decoded identities, which is emptied when it is full.
const maxCachedCredentials = 4096

// leading is what only a leader has. It serves the requests of all servers alike, its own included.
type leading struct {
	preparer    *engine.Preparer
	expiry      *session.Expiry
	reaper      reaper
	credentials map[string]*engine.Credentials
	sizes       ProposalSizes
	request     engine.Request
}

// ProposalSizes are the sizes in bytes of the transactions that a leader has prepared, or -1 before the first.
type ProposalSizes struct{ Last, Min, Max int }

func (s *ProposalSizes) add(size int) {
	if s.Last = size; s.Min < 0 || size < s.Min {
		s.Min = size
	}
	s.Max = max(s.Max, size)
}

// lead gives every session a full timeout, since nobody knows when the last leader heard from it.
func (r *Replica) lead() {
	r.leading = &leading{
		preparer: engine.NewPreparer(r.tree, r.opts.Rules), expiry: session.NewExpiry(),
		credentials: map[string]*engine.Credentials{}, sizes: ProposalSizes{-1, -1, -1},
	}
	for id, s := range r.tree.Sessions() {
		r.leading.expiry.Start(id, milliseconds(s.TimeoutMs), session.NoOwner)
	}
}

func milliseconds(ms int32) time.Duration { return time.Duration(ms) * time.Millisecond }

func (r *Replica) credentials(auth []byte) *engine.Credentials {
	cache := r.leading.credentials
	who := cache[string(auth)]
	if who == nil {
		if len(cache) == maxCachedCredentials {
			clear(cache)
		}
		who = r.opts.Rules.Auth.Decode(auth)
		cache[string(auth)] = who
	}
	return who
}

// Prepare implements quorum.Machine.
func (r *Replica) Prepare(from int64, id proto.SessionID, auth, frames []byte) {
	l := r.leading
	l.request.Session, l.request.Who = id, r.credentials(auth)
	// A write that was delayed on the server which its client has left must not land behind newer ones.
	owner, open := l.expiry.Owner(id)
	for len(frames) > 0 {
		ready := r.tree.Prefetch(frames, proto.RequestHeaderBytes)
		r.prepare(from, open && owner != from, frames[:ready])
		frames = frames[ready:]
	}
	l.request.Body = nil
}

func (r *Replica) prepare(from int64, moved bool, frames []byte) {
	l := r.leading
	for req := range session.Requests(frames, &l.request) {
		if req.Op == proto.OpSync {
			r.node.Sync(from)
			continue
		}
		if req.Session == 0 && req.Op == opMigration {
			r.prepareMigration(len(req.Body) > 0 && req.Body[0] != 0)
			continue
		}
		batch, zxid := r.node.Next()
		before := len(batch.Bytes)
		switch {
		case req.Op == proto.OpCreateSession:
			r.openSession(batch, zxid, from, req)
		case !engine.IsWrite(req.Op): // an older ZooKeeper forwards a lone check
			l.preparer.Fail(batch, zxid, r.now.WallMs, req, proto.Unimplemented)
		case req.Op == proto.OpCloseSession:
			l.expiry.Stop(req.Session)
			l.preparer.Prepare(batch, zxid, r.now.WallMs, req)
		case moved:
			l.preparer.Fail(batch, zxid, r.now.WallMs, req, proto.SessionMoved)
		default:
			l.preparer.Prepare(batch, zxid, r.now.WallMs, req)
		}
		l.sizes.add(len(batch.Bytes) - before - proto.LengthBytes)
	}
}

func (r *Replica) openSession(batch *proto.Batch, zxid proto.Zxid, from int64, req *engine.Request) {
	l, body := r.leading, proto.NewReader(req.Body)
	s := engine.Session{TimeoutMs: body.Int32()}
	if s.TimeoutMs <= 0 || req.Session == 0 || l.preparer.SessionOpen(req.Session) {
		l.preparer.Fail(batch, zxid, r.now.WallMs, req, proto.BadArguments)
		return
	}
	r.fillRandom(s.Password[:])
	l.preparer.OpenSession(batch, zxid, r.now.WallMs, req.Session, s)
	l.expiry.Start(req.Session, milliseconds(s.TimeoutMs), from)
}

// Renew implements quorum.Machine.
func (r *Replica) Renew(from int64, id proto.SessionID, timeoutMs int32) bool {
	owner, open := r.leading.expiry.Owner(id)
	if !open {
		return false
	}
	r.leading.expiry.Start(id, milliseconds(timeoutMs), from)
	if owner != from && owner != session.NoOwner {
		r.node.Evict(owner, id)
	}
	return true
}

// Touch implements quorum.Machine.
func (r *Replica) Touch(from int64, touches []byte) {
	for list := proto.NewReader(touches); list.Len() > 0; list.Int32() { // the timeout came with the session
		r.leading.expiry.Touch(proto.SessionID(list.Int64()))
	}
	r.leading.expiry.Reported(from)
}

// Lost implements quorum.Machine.
func (r *Replica) Lost(id int64) { r.leading.expiry.Disown(id) }

func (r *Replica) expireSessions(elapsed time.Duration) {
	for _, id := range r.leading.expiry.Advance(elapsed) {
		r.logger.Info("session expired", "session", id)
		batch, zxid := r.node.Next()
		r.leading.preparer.Prepare(batch, zxid, r.now.WallMs, &engine.Request{Session: id, Op: proto.OpCloseSession})
	}
}
