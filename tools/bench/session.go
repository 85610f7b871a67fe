package bench

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// A session is one connection under load. Times count from the driver's start.
type session struct {
	index   int
	fd      int
	depth   int // requests to keep in flight; none for a watcher
	name    string
	timeout time.Duration

	now     time.Duration // the send time of a request made now; at a fixed rate, when it was due
	turn    int64         // of its next request, at a fixed rate
	zxid    proto.Zxid    // of the last reply
	xid     int32         // of the last request
	out     []byte        // requests not yet written
	partial []byte        // the start of a frame that has not fully arrived
	closed  bool          // closeSession has been answered
	heard   struct {      // when the count of answers was last seen to move
		answered int
		at       time.Duration
	}

	// ring holds the unanswered requests. Its size is a power of two, and answered <= made.
	ring           []request
	answered, made int
}

// A request is what the check of its reply needs.
type request struct {
	op            proto.Op
	xid           int32
	sent          time.Duration
	first, second revision
	script        uint8 // in a mix, which one made it
}

// A reply is a frame with its header read.
type reply struct {
	proto.ReplyHeader
	proto.Reader
}

// detach takes c's socket away from Go's poller, which would otherwise wake a thread for each packet.
// The socket stays non-blocking.
func detach(c *client.Conn) (fd int, err error) {
	defer c.Drop()
	raw, err := c.Socket().SyscallConn()
	if err != nil {
		return 0, err
	}
	failure := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(failure, err)
}

func (s *session) inFlight() int { return s.made - s.answered }

func (s *session) slot(count int) *request { return &s.ring[count&(len(s.ring)-1)] }

// begin starts a request. The caller appends its body to s.out, and the driver ends the frame.
func (s *session) begin(op proto.Op) *request {
	req := s.slot(s.made)
	s.made++
	s.xid = max(s.xid+1, 1)
	req.op, req.xid, req.sent = op, s.xid, s.now
	if op == proto.OpPing {
		req.xid = proto.XidPing
	}
	s.out, _ = proto.BeginRequest(s.out, req.xid, op)
	return req
}

func (s *session) read(op proto.Op, path []byte) *request {
	req := s.begin(op)
	s.out = proto.AppendBool(proto.AppendBytes(s.out, path), false)
	return req
}

func (s *session) write(w proto.Write) *request {
	req := s.begin(w.Op)
	s.out = w.Append(s.out)
	return req
}

// match takes the oldest request, and checks that the header can be its answer.
func (s *session) match(h *proto.ReplyHeader) (*request, error) {
	if s.inFlight() == 0 {
		return nil, wrong("xid %d came when no request was waiting", h.Xid)
	}
	req := s.slot(s.answered)
	s.answered++
	switch {
	case h.Xid != req.xid:
		return nil, wrong("xid %d came when %v with xid %d was due", h.Xid, req.op, req.xid)
	case h.Code != proto.OK:
		return nil, wrong("%v failed with %v", req.op, h.Code)
	case h.Zxid < s.zxid:
		return nil, wrong("the zxid went back from %v to %v in the reply to %v", s.zxid, h.Zxid, req.op)
	}
	return req, nil
}

// flush writes what the socket will take.
func (s *session) flush() error {
	if len(s.out) == 0 {
		return nil
	}
	n, err := write(s.fd, s.out)
	if err != nil {
		return unlessTransient("write", err)
	}
	s.out = s.out[:copy(s.out, s.out[n:])]
	return nil
}

// unlessTransient drops the errors that only mean "poll again".
func unlessTransient(call string, err error) error {
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return nil
	}
	return fmt.Errorf("%s: %w", call, err)
}

func (s *session) blame(err error) error { return fmt.Errorf("%s: %w", s.name, err) }
