package session

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// Next tells a transport what to do once it has written a turn's output.
type Next int

const (
	// Read more input, or wait to be woken.
	Read Next = iota
	// Again calls for another turn at once.
	Again
	// Detour calls for another turn where it holds up no other connection.
	Detour
	// Wait to be woken, without reading.
	Wait
	// Close the connection.
	Close
)

// Urgency tells a transport why a connection needs a turn.
type Urgency uint8

const (
	// Prompt is for a reply or a close.
	Prompt Urgency = iota
	// Leisurely is for watch events alone, which nobody is blocked on, and which gain from being sent together.
	Leisurely
)

const (
	// turnReplyBytes ends a turn, so that a client that does not read its replies stops being served.
	turnReplyBytes = 256 << 10
	// maxWaitingInputBytes is how much is read beyond a request that has to wait. Clients with a
	// window of requests stay below it, and are spared the cost of pausing their socket.
	maxWaitingInputBytes = 256 << 10
)

type state uint8

const (
	awaitingHandshake state = iota
	awaitingSession
	established
	closingSession // closeSession is in flight, and input is ignored
	finished       // nothing more will be answered
)

// A Conn is one client connection. Its transport calls Serve, Deferred, Deliver and Close from one
// goroutine at a time; the pipeline calls the rest.
type Conn struct {
	service *Service
	remote  netip.AddrPort
	wake    func(Urgency)
	shard   *statsShard

	timeout      atomic.Int64 // a time.Duration, set with the session
	heard        atomic.Bool
	unread       atomic.Bool
	disconnected atomic.Bool

	mu      sync.Mutex
	state   state
	connect proto.ConnectRequest
	tree    *engine.Tree
	client  *engine.Client // set once established
	in, out *proto.Buffer
	inStart int // where the unconsumed input begins in c.in
	queue   queue
	frames  *proto.Buffer // to submit at the end of this turn
	stats   Stats         // not yet added to the shard

	deferred bool // the transport's; see Deferred
}

// NewConn begins a connection. The Conn calls wake, which must not block, when it needs a turn.
func (s *Service) NewConn(remote netip.AddrPort, wake func(Urgency)) *Conn {
	return &Conn{service: s, remote: remote, wake: wake, shard: s.stats.pick()}
}

// Serve takes one turn: it handles as much as it can of the input so far, and returns what is ready to
// be sent, which the caller releases. It keeps a copy of input that it has not consumed. If shared is
// set, other connections wait for this goroutine, and long work is left for a Detour.
func (c *Conn) Serve(input []byte, shared bool) (out *proto.Buffer, next Next) {
	if len(input) > 0 {
		c.heard.Store(true)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disconnected.Load() {
		c.state = finished
	}
	if c.in != nil {
		c.in.B = append(c.in.B, input...)
		input = c.in.B[c.inStart:]
	}
	ending := c.state == finished && !c.disconnected.Load() // its last reply is followed by a close
	if c.client != nil && !ending && c.held() {
		return nil, c.hold(input)
	}
	if len(input) > 0 {
		var rest []byte
		rest, next = c.consume(input, shared)
		c.keep(rest)
		if next == Wait && len(rest) < maxWaitingInputBytes {
			next = Read
		}
	}
	if c.client != nil {
		c.collectEvents()
	}
	if c.state == finished {
		next = Close
	}
	c.shard.add(&c.stats)
	return c.takeOutput(), next
}

// Deferred reports whether a shared turn has submitted anything since the last call. The transport must
// then call Pipeline.Proceed, once it has served its other ready connections.
func (c *Conn) Deferred() bool {
	deferred := c.deferred
	c.deferred = false
	return deferred
}

// Deliver stands in for a turn that would do nothing but send. send must not block, and returns how much
// it took. If Deliver returns false, the connection still needs its turn.
func (c *Conn) Deliver(send func([]byte) int) (done bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != established || c.in != nil || c.disconnected.Load() || c.held() {
		return false
	}
	c.collectEvents()
	c.shard.add(&c.stats) // before the client can have its reply and ask srvr
	if c.out.Len() > 0 {
		if rest := c.out.B[send(c.out.B):]; len(rest) > 0 {
			c.out.B = append(c.out.B[:0], rest...)
			return false
		}
	}
	c.takeOutput().Release()
	return c.state == established
}

func (c *Conn) takeOutput() (out *proto.Buffer) {
	out, c.out, c.queue.ranBytes = c.out, nil, 0
	return out
}

func (c *Conn) held() bool {
	return c.service.Lease != nil && c.service.Lease.hold(c.service.Now(), c.Timeout())
}

// hold keeps the input for when the lease is renewed. The client hears nothing, not even of what is done (Q6).
func (c *Conn) hold(input []byte) Next {
	c.keep(input)
	switch {
	case c.disconnected.Load():
		return Close
	case len(input) >= maxWaitingInputBytes:
		return Wait
	}
	return Read
}

// consume handles whole frames until one has to wait, and returns the rest.
func (c *Conn) consume(input []byte, shared bool) (rest []byte, next Next) {
	now, answered := c.service.Now(), 0
	for next == Read && len(input) >= proto.LengthBytes && c.state < closingSession {
		if c.state == awaitingHandshake && c.answerWord(input[:proto.LengthBytes]) {
			break
		}
		size := proto.FrameLength(input)
		if size < 0 || size > c.service.MaxRequestBytes {
			c.refuseLength(input[:proto.LengthBytes], size)
			break
		}
		if len(input) < proto.LengthBytes+size {
			break
		}
		frame := input[proto.LengthBytes : proto.LengthBytes+size]
		switch {
		case c.state == awaitingHandshake:
			c.handshake(frame)
		case c.state == awaitingSession:
			next = Wait
		case size < proto.RequestHeaderBytes:
			c.refuse("closing a connection that sent a request without a header", "bytes", size)
		default:
			if next = c.request(frame, now, shared); next == Read && c.queue.empty() {
				answered++
			}
		}
		if next == Read {
			c.stats.Received++
			input = input[proto.LengthBytes+size:]
		}
	}
	if answered > 0 {
		c.stats.answered(answered, c.service.Now()-now)
	}
	if c.frames != nil {
		c.service.Pipeline.Submit(Submission{
			Conn: c, Frames: c.frames, Session: c.connect.Session, Who: c.client.Credentials(), Deferred: shared,
		})
		c.frames, c.deferred = nil, c.deferred || shared
	}
	if c.state >= closingSession {
		return nil, Read
	}
	return input, next
}

// keep stores the unconsumed end of the input, which lies either in c.in or in the transport's buffer.
func (c *Conn) keep(rest []byte) {
	switch {
	case len(rest) == 0:
		c.in.Release()
		c.in, c.inStart = nil, 0
	case c.in == nil:
		c.in = proto.NewBuffer()
		c.in.B = append(c.in.B, rest...)
	case len(rest) < c.in.Len()/2:
		c.in.B, c.inStart = append(c.in.B[:0], rest...), 0
	default:
		c.inStart = c.in.Len() - len(rest)
	}
}

// output returns the buffer that replies are appended to.
func (c *Conn) output() *proto.Buffer {
	if c.out == nil {
		c.out = proto.NewBuffer()
	}
	return c.out
}

func (c *Conn) collectEvents() {
	if c.client.HasEvents() {
		out := c.output()
		out.B = c.client.AppendEvents(out.B)
	}
	c.stats.Sent += int64(c.client.EventsCollected())
	if c.client.Overrun() { // the output may hold a reply that follows a dropped event
		c.out.Release()
		c.out = nil
		c.refuse("closing a connection that does not read its watch events", "limit", engine.MaxUnreadEventBytes)
	}
}

// refuse ends the connection and logs why.
func (c *Conn) refuse(reason string, attrs ...any) {
	if c.state != finished {
		c.state = finished
		c.service.Logger.Warn(reason, append([]any{"client", c.remote}, attrs...)...)
	}
}

// Close releases the connection once its transport has ended. Its session lives on.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != finished && c.state != closingSession && c.in != nil && !c.disconnected.Load() {
		c.refuse("a connection ended with a request cut short or not yet handled", "bytes", c.in.Len()-c.inStart)
	}
	if c.client != nil {
		c.client.Close()
	}
	c.disconnected.Store(true)
	if c.Timeout() != 0 { // the pipeline knows of it
		c.service.Pipeline.Submit(Submission{Conn: c})
	}
	if c.tree != nil {
		c.tree.Close()
	}
	c.in.Release()
	c.out.Release()
	c.queue.release()
	c.state, c.client, c.tree, c.in, c.out = finished, nil, nil, nil, nil
}

// Disconnect makes the connection close without handling another request. Any goroutine may call it.
func (c *Conn) Disconnect() {
	c.disconnected.Store(true)
	c.wake(Prompt)
}

// Wake asks the transport for a turn.
func (c *Conn) Wake() { c.wake(Prompt) }

// Disconnected reports whether Disconnect or Close was called.
func (c *Conn) Disconnected() bool { return c.disconnected.Load() }

// Timeout returns the negotiated session timeout, or zero before the handshake.
func (c *Conn) Timeout() time.Duration { return time.Duration(c.timeout.Load()) }

// SetUnread records whether the transport has stopped reading. The client's pings cannot arrive
// meanwhile, so its silence does not count against it (Q4).
func (c *Conn) SetUnread(unread bool) {
	c.heard.Store(true)
	c.unread.Store(unread)
}

// Heard reports whether the client has shown life since the last call.
func (c *Conn) Heard() bool { return c.unread.Load() || c.heard.Load() && c.heard.Swap(false) }
