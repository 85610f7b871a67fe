package peer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// maxNotificationBytes is ZooKeeper's limit.
	maxNotificationBytes = 512 << 10
	// The protocol has no heartbeat on this port, so the kernel probes an idle connection. One whose probes or
	// data go unanswered for deadAfter is closed.
	probeInterval = time.Second
	deadAfter     = 3 * time.Second
)

// A channel is an election connection that won the tie-break.
type channel struct {
	conn   *net.TCPConn
	ctx    context.Context
	cancel context.CancelFunc

	after <-chan struct{} // the down of the contact's previous channel, if it had one
	down  chan struct{}

	newest  atomic.Pointer[[]byte] // the frame to send next
	offered chan struct{}
}

// openLocked makes conn the contact's channel, which the caller must serve.
func (e *election) openLocked(c *contact, conn *net.TCPConn) *channel {
	c.dropLocked()
	ch := &channel{conn: conn, after: c.down, down: make(chan struct{}), offered: make(chan struct{}, 1)}
	ch.ctx, ch.cancel = context.WithCancel(e.ctx)
	c.channel, c.down = ch, ch.down
	return ch
}

func (ch *channel) offer(m *proto.Notification) {
	frame, start := proto.BeginFrame(nil)
	frame = proto.EndFrame(m.Append(frame), start)
	ch.newest.Store(&frame)
	wake(ch.offered)
}

// serve runs a channel to its end.
func (e *election) serve(c *contact, ch *channel, r *bufio.Reader) {
	defer close(ch.down)
	defer closeWith(ch.ctx, ch.conn)()
	if err := detectDeath(ch.conn); err != nil && ch.ctx.Err() == nil {
		e.opts.Logger.Warn("cannot have an election connection probed", "server", c.id, "error", err)
	}
	if ch.after != nil {
		<-ch.after
	}
	var sender sync.WaitGroup
	sender.Go(ch.send)
	e.handler.ElectionLink(c.id, true)
	if err := e.receive(c.id, r); errors.Is(err, proto.ErrMalformed) {
		e.opts.Logger.Warn("dropped an election connection that sent garbage", "server", c.id, "error", err)
	}
	e.mu.Lock()
	if c.channel == ch {
		c.channel = nil
	}
	e.mu.Unlock()
	ch.cancel()
	sender.Wait()
	e.handler.ElectionLink(c.id, false)
}

func detectDeath(conn *net.TCPConn) error {
	return errors.Join(limitUnacknowledged(conn, deadAfter), conn.SetKeepAliveConfig(net.KeepAliveConfig{
		Enable: true, Idle: probeInterval, Interval: probeInterval, Count: int(deadAfter/probeInterval) - 1,
	}))
}

func (ch *channel) send() {
	defer ch.cancel()
	for {
		select {
		case <-ch.ctx.Done():
			return
		case <-ch.offered:
		}
		if frame := ch.newest.Swap(nil); frame != nil {
			if _, err := ch.conn.Write(*frame); err != nil {
				return
			}
		}
	}
}

func (e *election) receive(from int64, r *bufio.Reader) error {
	for {
		body, err := proto.ReadBuffer(r, maxNotificationBytes)
		if err != nil {
			return err
		}
		if len(body) == 0 {
			return fmt.Errorf("%w: an empty message", proto.ErrMalformed)
		}
		if m, err := proto.ParseNotification(body); err != nil {
			e.opts.Logger.Warn("ignored a malformed notification", "server", from, "error", err)
		} else {
			e.handler.Notification(from, m)
		}
	}
}
