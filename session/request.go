package session

import (
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

const (
	// maxWriteBytes bounds one connection's writes in flight. Each also counts writeOverheadBytes, for
	// the time that others wait behind it: some 500 small writes take under a millisecond.
	maxWriteBytes      = 2 << 20
	writeOverheadBytes = 4 << 10
	// replyRoomBytes bounds the replies that are reserved or unsent when a read joins the queue. A
	// listing above it is also too long for a shared goroutine.
	replyRoomBytes = 1 << 20
	// maxRunBytes is the hard cap on replies to queued reads between two turns. Only nodes that another
	// session made much larger while the reads waited can reach it.
	maxRunBytes = 32 << 20
)

// request handles one frame and returns Read, or leaves it alone and returns what it waits for.
func (c *Conn) request(frame []byte, now time.Duration, shared bool) Next {
	xid, op, body := splitRequest(frame)
	switch {
	case ordered(op, body):
		return c.submit(frame, op, now)
	case !c.queue.empty():
		return c.enqueueRead(frame, op, body, now)
	case c.out.Len() >= turnReplyBytes:
		return Again
	case shared && c.long(op, body):
		return Detour
	}
	c.answer(xid, op, body)
	return Read
}

// ordered reports whether a request takes its place in the pipeline.
func ordered(op proto.Op, body []byte) bool {
	if op == proto.OpSync {
		r := proto.NewReader(body)
		r.Bytes()
		return r.Err() == nil
	}
	return engine.IsWrite(op) && engine.WellFormed(op, body)
}

func mayList(op proto.Op) bool {
	return op == proto.OpGetChildren || op == proto.OpGetChildren2 || op == proto.OpMultiRead
}

func (c *Conn) long(op proto.Op, body []byte) bool {
	if !mayList(op) {
		return false
	}
	size, _, _ := c.tree.EstimateReply(op, body)
	return size > replyRoomBytes
}

func (c *Conn) submit(frame []byte, op proto.Op, now time.Duration) Next {
	q := &c.queue
	if !q.empty() && (q.writeBytes >= maxWriteBytes || c.service.Pipeline.Congested()) {
		return Wait
	}
	if c.frames == nil {
		c.frames = proto.NewBuffer()
	}
	c.frames.B = proto.AppendBytes(c.frames.B, frame)
	kept := frame[:proto.RequestHeaderBytes]
	switch op {
	case proto.OpSync:
		kept = frame // the reply echoes the path
	case proto.OpCloseSession:
		c.state = closingSession
	}
	q.push(entry{write: true, cost: len(frame) + writeOverheadBytes, arrived: now, frame: kept})
	return Read
}

func (c *Conn) enqueueRead(frame []byte, op proto.Op, body []byte, now time.Duration) Next {
	size, nodes, ok := c.tree.EstimateReply(op, body)
	// The writes ahead of the read may be what makes its nodes large: any one its data, all together its listing.
	growth := c.queue.largestWrite
	if mayList(op) {
		growth = max(growth, c.queue.createBytes)
	}
	cost := len(frame) + size + nodes*growth
	if !ok || c.out.Len()+c.queue.readBytes+cost > replyRoomBytes {
		return Wait
	}
	c.queue.push(entry{cost: cost, arrived: now, frame: frame})
	return Read
}

// answer carries out a request that needs no place in the pipeline.
func (c *Conn) answer(xid int32, op proto.Op, body []byte) {
	out := c.output()
	var known bool
	if out.B, known = c.client.Read(out.B, xid, op, body); known {
		if endsInMarshallingError(out.B) {
			c.logMalformed(op)
		}
		return
	}
	switch {
	case op == proto.OpAuth:
		c.authenticate(xid, body)
	case op == proto.OpSASL: // as a server without SASL: success and a null token
		out.B = proto.AppendReply(out.B, xid, 0, proto.OK, proto.AppendBytes(nil, nil))
	case op == proto.OpSync || engine.IsWrite(op):
		c.logMalformed(op)
		out.B = c.client.AppendReply(out.B, xid, proto.MarshallingError, nil)
	default:
		out.B = proto.AppendReply(out.B, xid, -1, proto.Unimplemented, nil)
		c.refuse("closing a connection that sent an unknown request", "op", op)
	}
}

// endsInMarshallingError reports whether the last reply in out is that error, which is a bare header.
func endsInMarshallingError(out []byte) bool {
	r := proto.NewReader(out[len(out)-proto.LengthBytes-proto.ReplyHeaderBytes:])
	return r.Int32() == proto.ReplyHeaderBytes && r.ReplyHeader().Code == proto.MarshallingError
}

func (c *Conn) logMalformed(op proto.Op) {
	c.service.Logger.Warn("a client sent a malformed request, or one that asks for too much", "client", c.remote, "op", op)
}

func (c *Conn) authenticate(xid int32, body []byte) {
	r := proto.NewReader(body)
	_, scheme, credential := r.Int32(), r.Bytes(), r.Bytes()
	if r.Err() != nil {
		c.refuse("closing a connection that sent a malformed auth request")
		return
	}
	code := proto.OK
	if who, err := c.service.Auth.Authenticate(c.client.Credentials(), scheme, credential); err == nil {
		c.client.SetCredentials(who)
	} else {
		code = proto.AuthFailed
		c.refuse("closing a connection that failed to authenticate", "cause", err)
	}
	c.out.B = proto.AppendReply(c.out.B, xid, 0, code, nil)
}

// Complete answers the oldest submitted request, then runs the reads that waited for it. The writer
// calls it before applying anything further (T4). A sync needs no result.
func (c *Conn) Complete(result *engine.Result, now time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == finished {
		return
	}
	q, out := &c.queue, c.output()
	e := q.front()
	xid, op, body := splitRequest(e.frame)
	switch op {
	case proto.OpSync:
		r := proto.NewReader(body)
		out.B = c.client.AppendReply(out.B, xid, proto.OK, proto.AppendBytes(nil, r.Bytes()))
	case proto.OpCloseSession:
		c.state = finished
		fallthrough
	default:
		out.B = c.client.AppendReply(out.B, xid, result.Code, result.Body)
		if result.Code == proto.MarshallingError {
			c.logMalformed(op)
		}
	}
	for {
		c.stats.answered(1, now-e.arrived)
		if q.pop(e); q.empty() {
			break
		}
		if e = q.front(); e.write {
			break
		}
		if limit := max(maxRunBytes, 4*c.service.MaxRequestBytes); q.ranBytes > limit {
			c.refuse("closing a connection whose pipelined reads outgrew the room for replies", "limit", limit)
			break
		}
		q.prefetch(c.tree)
		before := out.Len()
		c.answer(splitRequest(e.frame))
		q.ranBytes += out.Len() - before
	}
	c.wake(Prompt)
}
