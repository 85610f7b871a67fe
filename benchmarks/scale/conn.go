package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/bench"
)

const (
	// longTimeout spares the sessions their pings.
	longTimeout = 20 * time.Minute
	// A connection's buffer starts small, for there may be ten thousand, and grows as reads fill it.
	minReadBytes, ampleReadBytes = 512, 256 << 10
	maxFrameBytes                = 1 << 30

	bulkDepth = 1024
	endless   = math.MaxInt
)

func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", bench.ErrWrong, fmt.Sprintf(format, args...))
}

// A conn pipelines requests that the generator has no workload for. Unlike client.Conn, which makes its
// handshake, it neither allocates nor reads the clock for a request.
type conn struct {
	session *client.Conn
	unwatch func() bool
	onEvent func(kind proto.EventType, path []byte) error

	xid     int32
	out, in []byte
	unread  []byte       // within in
	body    proto.Reader // lives here because a local would escape through check
}

func (t *trial) dial() (*conn, error) { return t.dialFor(longTimeout) }

func (t *trial) dialFor(timeout time.Duration) (*conn, error) {
	return t.adopt(client.Connect(t.server.Addr, proto.ConnectRequest{
		TimeoutMs: int32(timeout.Milliseconds()), Password: make([]byte, len(proto.Password{})),
	}))
}

// adopt takes over a new connection, which lasts no longer than the present step.
func (t *trial) adopt(session *client.Conn, err error) (*conn, error) {
	if err != nil {
		return nil, err
	}
	// Without lingering, thousands of closed sockets do not slow the kernel's search for a free port.
	err = errors.Join(session.Socket().SetLinger(0), session.Socket().SetDeadline(time.Time{}))
	return &conn{session: session, unwatch: context.AfterFunc(t.ctx, session.Drop), in: make([]byte, minReadBytes)}, err
}

// withConn ends the session after use.
func (t *trial) withConn(use func(*conn) error) error {
	c, err := t.dial()
	if err != nil {
		return err
	}
	if err := use(c); err != nil {
		return err
	}
	return c.close()
}

func (c *conn) drop() {
	c.unwatch()
	c.session.Drop()
}

func (c *conn) close() error {
	defer c.drop()
	return c.call(proto.OpCloseSession, nil)
}

// A batch is a run of requests. Either depth requests or depth replies must fit the socket's buffers.
type batch struct {
	count, depth int
	stop         *atomic.Bool // ends the batch early, after at least one request
	op           proto.Op
	request      func(i int, dst []byte) []byte
	// mixed stands in for op and request if the requests are of several kinds.
	mixed func(i int, dst []byte) (proto.Op, []byte)
	// Each reply must have the code want. Then check, if set, must read its whole body.
	want  proto.Code
	check func(i int, body *proto.Reader) error
}

// run returns how many requests were answered.
func (c *conn) run(b batch) (answered int, err error) {
	for sent := 0; answered < b.count; {
		for ; sent < b.count && sent-answered < b.depth; sent++ {
			c.queue(&b, sent)
		}
		if len(c.out) > 0 {
			if _, err := c.session.Socket().Write(c.out); err != nil {
				return answered, err
			}
			c.out = c.out[:0]
		}
		if b.stop != nil && b.stop.Load() {
			b.count = sent
		}
		for more := true; more; more = answered < sent && c.hasFrame() {
			header, err := c.next()
			if err == nil && header.Xid != proto.XidEvent {
				err = c.checkReply(&b, answered, c.xid-int32(sent-answered-1), header)
				answered++
			}
			if err != nil {
				return answered, err
			}
		}
	}
	return answered, nil
}

func (c *conn) queue(b *batch, i int) {
	c.xid++
	out, start := proto.BeginRequest(c.out, c.xid, b.op)
	if b.mixed == nil {
		out = b.request(i, out)
	} else {
		var op proto.Op
		op, out = b.mixed(i, out)
		proto.BeginRequest(out[:start], c.xid, op) // over the first header
	}
	c.out = proto.EndFrame(out, start)
}

func (c *conn) checkReply(b *batch, i int, xid int32, header proto.ReplyHeader) error {
	switch {
	case header.Xid != xid:
		return wrong("xid %d came when %d was due", header.Xid, xid)
	case header.Code != b.want:
		return wrong("request %d gives %v, want %v", i, header.Code, b.want)
	case header.Zxid < c.session.LastZxid:
		return wrong("the zxid went back from %v to %v", c.session.LastZxid, header.Zxid)
	}
	if c.session.LastZxid = header.Zxid; b.check == nil {
		return nil
	}
	err := b.check(i, &c.body)
	if c.body.Err() != nil || err == nil && c.body.Len() > 0 {
		return wrong("the reply to request %d is malformed", i)
	}
	return err
}

func (c *conn) hasFrame() bool {
	return len(c.unread) >= proto.LengthBytes && len(c.unread)-proto.LengthBytes >= proto.FrameLength(c.unread)
}

// next waits for a frame. It hands an event to onEvent, and leaves a reply's body in c.body.
func (c *conn) next() (proto.ReplyHeader, error) {
	for !c.hasFrame() {
		if err := c.read(); err != nil {
			return proto.ReplyHeader{}, err
		}
	}
	length := proto.FrameLength(c.unread)
	if length < proto.ReplyHeaderBytes {
		return proto.ReplyHeader{}, wrong("a frame of %d bytes", length)
	}
	c.body, c.unread = proto.NewReader(c.unread[proto.LengthBytes:][:length]), c.unread[proto.LengthBytes+length:]
	header := c.body.ReplyHeader()
	if header.Xid != proto.XidEvent {
		return header, nil
	}
	kind, path := c.body.Event()
	if c.onEvent == nil {
		return header, wrong("an event for %q came unasked", path)
	}
	return header, c.onEvent(kind, path)
}

func (c *conn) read() error {
	if len(c.unread) >= proto.LengthBytes {
		length := proto.FrameLength(c.unread)
		if length > maxFrameBytes {
			return wrong("a frame of %d bytes", length)
		}
		if proto.LengthBytes+length > len(c.in) {
			c.in = make([]byte, proto.LengthBytes+length)
		}
	}
	held := len(c.unread)
	if held > 0 && &c.unread[0] != &c.in[0] {
		copy(c.in, c.unread)
	}
	n, err := c.session.Socket().Read(c.in[held:])
	if c.unread = c.in[:held+n]; held+n == len(c.in) && len(c.in) < ampleReadBytes {
		c.in = make([]byte, 2*len(c.in))
	}
	return err
}

// awaitEvents reads n events while no request is in flight.
func (c *conn) awaitEvents(n int) error {
	for range n {
		header, err := c.next()
		if err != nil {
			return err
		}
		if header.Xid != proto.XidEvent {
			return wrong("xid %d came when no request was waiting", header.Xid)
		}
	}
	return nil
}

func (c *conn) do(b batch) error {
	_, err := c.run(b)
	return err
}

// ask makes one request, which must succeed.
func (c *conn) ask(op proto.Op, body []byte, check func(int, *proto.Reader) error) error {
	request := func(_ int, dst []byte) []byte { return append(dst, body...) }
	if err := c.do(batch{count: 1, depth: 1, op: op, request: request, check: check}); err != nil {
		return fmt.Errorf("%v: %w", op, err)
	}
	return nil
}

func (c *conn) call(op proto.Op, body []byte) error { return c.ask(op, body, nil) }

// authenticate presents a digest credential, which has an xid of its own.
func (c *conn) authenticate(credential string) error {
	out, start := proto.BeginRequest(nil, proto.XidAuth, proto.OpAuth)
	out = proto.AppendString(proto.AppendString(proto.AppendInt32(out, int32(0)), "digest"), credential)
	if _, err := c.session.Socket().Write(proto.EndFrame(out, start)); err != nil {
		return err
	}
	header, err := c.next()
	if err == nil && (header.Xid != proto.XidAuth || header.Code != proto.OK) {
		return wrong("a credential gives xid %d and %v", header.Xid, header.Code)
	}
	return err
}

// inParallel calls do for each number below n, on so many goroutines.
func inParallel(n, workers int, do func(i int) error) error {
	var taken atomic.Int64
	var group errgroup.Group
	for range min(workers, n) {
		group.Go(func() error {
			for i := int(taken.Add(1) - 1); i < n; i = int(taken.Add(1) - 1) {
				if err := do(i); err != nil {
					taken.Store(int64(n))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// crowdWorkers is how many of a crowd's connections are busy at a time.
const crowdWorkers = 128

// A crowd is many connections.
type crowd []*conn

func (cs crowd) open(t *trial) error {
	return inParallel(len(cs), crowdWorkers, func(i int) (err error) {
		cs[i], err = t.dial()
		return err
	})
}

func (cs crowd) each(do func(i int, c *conn) error) error {
	return inParallel(len(cs), crowdWorkers, func(i int) error { return do(i, cs[i]) })
}

func (cs crowd) close() error { return cs.each(func(_ int, c *conn) error { return c.close() }) }

// stopAfter returns a batch's stop.
func stopAfter(d time.Duration) *atomic.Bool {
	stop := new(atomic.Bool)
	time.AfterFunc(d, func() { stop.Store(true) })
	return stop
}
