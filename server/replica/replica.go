// Package replica is the write pipeline as a state machine: prepare, propose, commit, apply, answer.
//
// Everything here runs on one goroutine, the engine's writer, so prepare reads the tree without
// locks and nothing has to be handed between stages but whole batches. Disk and sockets work in
// parallel with it. The package has no goroutine or clock of its own, so tests can drive it step by step.
package replica

import (
	"io"
	"log/slog"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/session"
)

const (
	// batchBytes is the size at which a batch goes to the log without waiting for the end of its input.
	batchBytes = 256 << 10
	// maxSpareBatches bounds the buffers kept for reuse.
	maxSpareBatches = 16
)

// Options are a replica's settings and its ties to the world.
type Options struct {
	ServerID int64
	Rules    engine.Rules
	// ReapInterval is the time between searches for container and TTL nodes to remove.
	ReapInterval  time.Duration
	ReapPerMinute int
	// Persist queues batches for the log without blocking. The slice is reused; the bytes stay
	// unchanged until Synced has covered them.
	Persist func(batches []proto.Batch, committed proto.Zxid)
	// Random supplies session passwords, and must not fail.
	Random io.Reader
	Logger *slog.Logger
}

// An Instant is one reading of both clocks. Transactions carry the wall time; durations never use it.
type Instant struct {
	WallMs    int64
	Monotonic time.Duration
}

// A Replica is one server's copy of the state and its way of changing it.
type Replica struct {
	opts     Options
	tree     *engine.Tree
	preparer *engine.Preparer
	node     *quorum.Node
	now      Instant

	batch     proto.Batch // being prepared
	spare     [][]byte
	openBytes int // proposed and not yet applied
	ready     quorum.Ready
	result    engine.Result
	waiters   waiters

	sessions sessions
	reaper   reaper
}

// New returns the replica of a recovered tree, having committed and applied the rest of the log.
func New(tree *engine.Tree, uncommitted []proto.Batch, opts Options, now Instant) (*Replica, error) {
	r := &Replica{
		opts: opts, tree: tree, now: now,
		preparer: engine.NewPreparer(tree, opts.Rules),
		node:     quorum.NewNode(tree.Zxid(), uncommitted),
	}
	if err := r.Advance(now); err != nil {
		return nil, err
	}
	r.openBytes = 0
	r.adoptSessions()
	return r, nil
}

// Submit takes in what a connection sent. Call Advance after a run of calls.
func (r *Replica) Submit(s *session.Submission, now Instant) {
	r.now = now
	switch {
	case s.Connect != nil:
		r.connect(s.Conn, s.Connect)
	case s.Frames == nil:
		r.detach(s.Conn)
	default:
		// A connection that has lost its session to a resume or to expiry is closing. Its writes
		// must not land behind those of its successor.
		if r.sessions.conns[s.Session] == s.Conn {
			for req := range s.Requests {
				r.request(s.Conn, req)
			}
		}
		s.Frames.Release()
	}
}

func (r *Replica) request(conn *session.Conn, req *engine.Request) {
	if req.Op == proto.OpSync {
		r.waiters.push(waiter{conn: conn, zxid: r.lastPrepared(), kind: awaitSync})
		return
	}
	if req.Op == proto.OpCloseSession {
		r.forget(req.Session)
	}
	zxid := r.nextZxid()
	r.preparer.Prepare(&r.batch, zxid, r.now.WallMs, req)
	r.waiters.push(waiter{conn: conn, zxid: zxid, kind: awaitResult})
}

func (r *Replica) lastPrepared() proto.Zxid { return max(r.batch.Last, r.node.Proposed()) }

// nextZxid returns the zxid for the next transaction, and makes sure that r.batch has room for it.
func (r *Replica) nextZxid() proto.Zxid {
	if len(r.batch.Bytes) >= batchBytes {
		r.propose()
	}
	return quorum.Successor(r.lastPrepared())
}

func (r *Replica) propose() {
	if r.batch.Empty() {
		return
	}
	r.node.Propose(r.batch)
	r.openBytes += len(r.batch.Bytes)
	r.batch = proto.Batch{}
	if last := len(r.spare) - 1; last >= 0 {
		r.batch.Bytes, r.spare = r.spare[last], r.spare[:last]
	}
}

// Synced reports that the log is durable through zxid. Call Advance afterwards.
func (r *Replica) Synced(zxid proto.Zxid) { r.node.Synced(zxid) }

// Advance sends what was prepared to the log, applies what is committed, and answers whoever waited.
// An error is final.
func (r *Replica) Advance(now Instant) error {
	r.now = now
	r.propose()
	r.node.Ready(&r.ready)
	if len(r.ready.Persist) > 0 {
		r.opts.Persist(r.ready.Persist, r.node.Committed())
	}
	r.releaseWaiters()
	for _, batch := range r.ready.Apply {
		for txn := range batch.All {
			if err := r.apply(txn); err != nil {
				return err
			}
		}
		r.openBytes -= len(batch.Bytes)
		if len(r.spare) < maxSpareBatches && cap(batch.Bytes) <= 2*batchBytes {
			r.spare = append(r.spare, batch.Bytes[:0])
		}
	}
	clear(r.ready.Persist)
	clear(r.ready.Apply)
	return nil
}

func (r *Replica) apply(txn proto.Txn) error {
	var result *engine.Result
	if w := r.waiters.front(); w != nil && w.zxid == txn.Zxid() {
		result = &r.result
	}
	if err := r.tree.ApplyAndAnswer(txn, result); err != nil {
		return err
	}
	r.releaseWaiters()
	return nil
}

// releaseWaiters answers those whose zxid has been applied.
func (r *Replica) releaseWaiters() {
	applied := r.tree.Zxid()
	for w := r.waiters.front(); w != nil && w.zxid <= applied; w = r.waiters.front() {
		switch w.kind {
		case awaitResult:
			w.conn.Complete(&r.result, r.now.Monotonic)
		case awaitSync:
			w.conn.Complete(nil, r.now.Monotonic)
		default:
			r.answerHandshake(w)
		}
		r.waiters.pop()
	}
}

// Tick expires sessions and reaps nodes. Elapsed must count only time in which the server was able to
// hear its clients. Call Advance afterwards.
func (r *Replica) Tick(elapsed time.Duration, now Instant) {
	r.now = now
	r.expireSessions(elapsed)
	r.reap(elapsed)
}

// Backlog returns the bytes proposed and not yet applied, and the number of requests waiting.
func (r *Replica) Backlog() (bytes, requests int) { return r.openBytes, r.waiters.len() }

// Committed returns the last zxid known to be committed.
func (r *Replica) Committed() proto.Zxid { return r.node.Committed() }
