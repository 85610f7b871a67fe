package session

import (
	"bytes"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// answerWord answers a connection's first four bytes, if they are a four-letter word. That comes before
// reading them as a length, because a large jute.maxbuffer would let them pass for one.
func (c *Conn) answerWord(prefix []byte) bool {
	answer, ok := c.service.Word(string(prefix))
	if ok {
		out := c.output()
		out.B, c.state = append(out.B, answer...), finished
		c.stats.Received++
		c.stats.Sent++
	}
	return ok
}

func (c *Conn) refuseLength(prefix []byte, size int) {
	c.refuse("closing a connection whose frame length is negative or above jute.maxbuffer",
		"length", size, "limit", c.service.MaxRequestBytes, "bytes", string(prefix))
}

func (c *Conn) handshake(frame []byte) {
	req, err := proto.ParseConnectRequest(frame)
	var zxid proto.Zxid
	c.tree, zxid = c.service.Tree()
	switch {
	case err != nil:
		c.refuse("refusing a connection with a malformed handshake", "bytes", len(frame))
	case c.tree == nil:
		c.refuse("refusing a connection because the server is not serving yet")
	case req.LastZxidSeen > zxid:
		c.refuse("refusing a client that has seen a later zxid than this server's; it must try another server",
			"clientZxid", req.LastZxidSeen, "serverZxid", zxid)
	default:
		timeout := min(max(time.Duration(req.TimeoutMs)*time.Millisecond, c.service.MinTimeout), c.service.MaxTimeout)
		c.timeout.Store(int64(timeout))
		req.TimeoutMs, req.Password = int32(timeout.Milliseconds()), bytes.Clone(req.Password)
		c.state, c.connect = awaitingSession, req
		c.service.Pipeline.Submit(Submission{Conn: c, Connect: &req, Tree: c.tree})
	}
}

// Accept answers the handshake with a session.
func (c *Conn) Accept(id proto.SessionID, password proto.Password) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == awaitingSession && !c.disconnected.Load() {
		c.state, c.connect.Session = established, id
		c.client = c.tree.NewClient(id, c.service.Auth.Connect(c.remote.Addr()), func() { c.wake(Leisurely) })
		c.answerHandshake(proto.ConnectResponse{TimeoutMs: c.connect.TimeoutMs, Session: id, Password: password})
	}
}

// Expire answers the handshake by telling the client that its session is gone.
func (c *Conn) Expire(cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == awaitingSession {
		c.refuse("refusing to resume a session", "session", c.connect.Session, "cause", cause)
		c.answerHandshake(proto.ConnectResponse{})
	}
}

func (c *Conn) answerHandshake(response proto.ConnectResponse) {
	response.HasReadOnly = c.connect.HasReadOnly
	out := c.output()
	out.B = response.Append(out.B)
	c.stats.Sent++
	c.heard.Store(true)
	c.wake(Prompt)
}
