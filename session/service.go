// Package session is the client protocol of one connection: handshake, request order and pending replies.
//
// A read with nothing ahead of it is answered at once by whoever delivered its bytes. A write goes to
// the pipeline and leaves a marker in the connection's queue; reads behind it wait in the same queue.
//
// Invariants:
//   - T4: a read sees its session's earlier writes and none of its later ones. The writer runs the
//     reads behind a write as soon as it has applied that write. It cannot wait for the client, so a
//     read joins the queue only if there is room for its reply; otherwise input stops there.
//   - Q4: no session expires early. See Expiry.
//   - Q6: a client learns of trouble before its session can expire. See Lease.
//
// Lock order: Conn.mu, then any lock of the engine or the pipeline. The writer holds none of those
// when it calls a Conn.
//
// The package has no socket, file, clock or goroutine: a transport carries the bytes.
package session

import (
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// A Service is what all connections share.
type Service struct {
	Pipeline               Pipeline
	Auth                   *engine.Auth
	MaxRequestBytes        int
	MinTimeout, MaxTimeout time.Duration
	// Word returns the answer to a four-letter word, or false if it is none.
	Word func(word string) (answer string, ok bool)
	// Now reads a monotonic clock.
	Now func() time.Duration
	// Logger must limit its own rate, since clients decide how much it is given.
	Logger *slog.Logger

	// Lease is nil on a standalone server.
	Lease *Lease

	stats shardedStats

	mu    sync.Mutex
	tree  *engine.Tree
	floor proto.Zxid
}

// Serve starts accepting sessions on tree, or with nil stops. Four-letter words are always answered.
// Floor is the start of the epoch, which ZooKeeper shows clients as a zxid although no transaction has it.
func (s *Service) Serve(tree *engine.Tree, floor proto.Zxid) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tree, s.floor = tree, floor
}

// Tree returns the tree being served and its zxid, or nil. The caller must close it, since a leader's
// copy may replace it meanwhile.
func (s *Service) Tree() (*engine.Tree, proto.Zxid) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tree == nil {
		return nil, 0
	}
	s.tree.Retain()
	return s.tree, max(s.tree.Zxid(), s.floor)
}

// A Pipeline orders and commits what connections submit, and answers through the Conn's methods.
type Pipeline interface {
	// Submit must not block. Submissions of one connection are handled in order.
	Submit(Submission)
	// Proceed starts on deferred submissions. It may do a short stretch of the pipeline's work itself, so
	// the caller must not be inside a Conn.
	Proceed()
	// Congested reports whether connections that already have a write in flight should hold back.
	Congested() bool
}

// A Submission is a handshake, a run of requests, or, with neither, the connection's end.
type Submission struct {
	Conn *Conn
	// Connect has its timeout negotiated. It is answered by Accept or Expire.
	Connect *proto.ConnectRequest
	Tree    *engine.Tree // that the connection will read
	// Frames holds writes and syncs, each answered by Complete. The pipeline releases it.
	Frames  *proto.Buffer
	Session proto.SessionID
	Who     *engine.Credentials
	// Deferred lets the submission wait for a call of Proceed, so that others may join it.
	Deferred bool
}

// Requests yields the requests in a run of frames, filling in req for each.
func Requests(frames []byte, req *engine.Request) iter.Seq[*engine.Request] {
	return func(yield func(*engine.Request) bool) {
		for r := proto.NewReader(frames); r.Len() > 0; {
			req.Cxid, req.Op, req.Body = splitRequest(r.Bytes())
			if !yield(req) {
				return
			}
		}
	}
}

// splitRequest takes apart a frame of at least proto.RequestHeaderBytes.
func splitRequest(frame []byte) (xid int32, op proto.Op, body []byte) {
	r := proto.NewReader(frame)
	return r.Int32(), proto.Op(r.Int32()), frame[proto.RequestHeaderBytes:]
}
