package peer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// readBytes is one read from the socket, and so bounds the small packets in one call of Packets.
	readBytes = 64 << 10
	// maxFirstPacketBytes is what an accepted connection may send before the Handler has seen it.
	maxFirstPacketBytes = 64 << 10
	// maxExtraLearners bounds accepted links beyond one for each member: unlisted observers, and
	// links that their dialler has given up.
	maxExtraLearners = 128
	// linger is how long a closed link tries to deliver what it holds.
	linger = 500 * time.Millisecond
)

// A Link is a connection between a leader and a learner.
type Link struct {
	n       *Network
	address string
	dialled bool
	ctx     context.Context // ends with Close, and has the cause if the link fails first
	cancel  context.CancelCauseFunc
	out     outbox

	received atomic.Int64
	// The reading goroutine's own.
	conn    *net.TCPConn
	r       *bufio.Reader
	arrived []proto.Packet
}

func (n *Network) newLink(address string) *Link {
	l := &Link{n: n, address: address, ctx: n.ctx}
	l.out.init()
	l.r = bufio.NewReaderSize((*source)(l), readBytes)
	return l
}

// Dial returns a link to a member's quorum port at once. What is sent waits until it has connected.
// After Network.Close the link is dead, and the Handler is not told.
func (n *Network) Dial(id int64) *Link {
	member, _ := n.opts.Membership.Member(id)
	to := endpoints(member, proto.Peer.Quorum)
	l := n.newLink(join(to))
	l.dialled = true
	l.ctx, l.cancel = context.WithCancelCause(n.ctx)
	started := n.spawn(func() {
		var err error
		if l.conn, err = n.connect(l.ctx, to); err != nil {
			l.out.discard()
			l.cancel(fmt.Errorf("dial server %d: %w", id, err))
		} else {
			l.run()
		}
		n.handler.Closed(l, l.cause())
	})
	if !started {
		l.out.discard()
	}
	return l
}

func (n *Network) greetLearner(conn *net.TCPConn, _ uint64) (serve func(), err error) {
	l := n.newLink(conn.RemoteAddr().String())
	l.conn = conn
	err = l.readPacket(min(maxFirstPacketBytes, n.opts.MaxPacketBytes))
	return func() {
		defer n.learners.Add(-1)
		if limit := len(n.opts.Membership.Members) + maxExtraLearners; int(n.learners.Add(1)) > limit {
			n.opts.Logger.Warn("refused a learner: too many are connected", "from", l.address, "limit", limit)
			return
		}
		l.ctx, l.cancel = context.WithCancelCause(n.ctx)
		l.run()
		n.handler.Closed(l, l.cause())
	}, err
}

// Close ends the link. If it has connected, it first tries briefly to deliver what was sent, flushed or not.
// Any goroutine may call it, any number of times.
func (l *Link) Close() { l.cancel(nil) }

// Received returns the number of bytes read so far. It grows while a large packet or a snapshot arrives.
func (l *Link) Received() int64 { return l.received.Load() }

// String returns the remote address.
func (l *Link) String() string { return l.address }

func (l *Link) cause() error {
	if cause := context.Cause(l.ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return net.ErrClosed
}

// run serves a connected link to its end.
func (l *Link) run() {
	defer l.conn.Close()
	var writer sync.WaitGroup
	writer.Go(l.write)

	// Once the link has ended, the read stops at once and the writes soon.
	interrupted := make(chan time.Time, 1)
	context.AfterFunc(l.ctx, func() {
		deadline := time.Now().Add(linger)
		_ = errors.Join(l.conn.SetReadDeadline(time.Now()), l.conn.SetWriteDeadline(deadline)) // fail once closed
		interrupted <- deadline
	})
	err := l.read()
	if l.cancel(err); errors.Is(err, proto.ErrMalformed) {
		l.n.opts.Logger.Warn("dropped a quorum connection that sent garbage or an oversized packet; "+
			"jute.maxbuffer must be the same on every server", "peer", l.address, "error", err)
	}
	if deadline := <-interrupted; errors.Is(l.cause(), net.ErrClosed) {
		// Closing a socket that has unread bytes resets it, and the peer may then lose what we sent last.
		_ = l.conn.SetReadDeadline(deadline)
		_, _ = io.Copy(io.Discard, l.conn)
	} else {
		l.conn.Close()
	}
	writer.Wait()
}

func (l *Link) read() error {
	defer l.deliver()
	for {
		if err := l.readPacket(l.n.opts.MaxPacketBytes); err != nil {
			return err
		}
	}
}

func (l *Link) readPacket(maxBytes int) error {
	p, err := proto.ReadPacket(l.r, maxBytes)
	switch {
	case err != nil:
		return err
	case p.Type != proto.PacketSnap:
		l.arrived = append(l.arrived, p)
		return nil
	case !l.dialled:
		return fmt.Errorf("%w: a learner sent %v", proto.ErrMalformed, p.Type)
	}
	if l.deliver(); l.ctx.Err() != nil {
		return net.ErrClosed
	}
	return l.n.handler.Snapshot(l, p.Zxid, l.r)
}

func (l *Link) deliver() {
	if packets := l.arrived; len(packets) > 0 && l.ctx.Err() == nil {
		l.arrived = nil
		l.n.handler.Packets(l, packets)
	}
}

// A source is the socket as a link's buffer sees it. The buffer reads only when it has no whole packet left,
// which is the moment to deliver those before: as many as possible, and none held up by a partial one.
type source Link

func (s *source) Read(buf []byte) (int, error) {
	l := (*Link)(s)
	l.deliver()
	n, err := l.conn.Read(buf)
	l.received.Add(int64(n))
	return n, err
}
