//go:build interop

package differential

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// The indexes of everything that exists once for each server.
const (
	paddock = iota
	zooKeeper
)

// A server is one side of the comparison.
type server struct {
	addr      string
	startedMs int64
	base      proto.Zxid // the zxid before the first session's
	sessions  map[proto.SessionID]int
	// tamper, if set, replaces each frame that arrives while the reply to op is due.
	tamper func(op proto.Op, frame client.Reply) []client.Reply
}

func newServer(addr string) *server {
	return &server{addr: addr, startedMs: time.Now().UnixMilli(), sessions: map[proto.SessionID]int{}}
}

// connect returns a nil connection if the server turned the handshake down.
func (s *server) connect(hello proto.ConnectRequest) (*client.Conn, message) {
	c, err := client.Connect(s.addr, hello)
	switch {
	case errors.Is(err, client.ErrRefused):
		return nil, message{fate: "refused"}
	case errors.Is(err, client.ErrExpired):
		return nil, message{fate: "expired"}
	case err != nil:
		return nil, s.broken(err)
	}
	g := c.Granted
	if _, known := s.sessions[g.Session]; !known {
		s.sessions[g.Session] = len(s.sessions) + 1
	}
	return c, message{fate: fmt.Sprintf("session %s timeout=%d samePassword=%t readOnly=%t,%t", s.showSession(g.Session),
		g.TimeoutMs, string(g.Password[:]) == string(hello.Password), g.HasReadOnly, g.ReadOnly)}
}

// post sends requests in one write. The function that it returns collects what comes back, through the last
// reply or, if the last request ends the connection, through the close.
func (s *server) post(c *client.Conn, requests []request) (collect func() []message) {
	var xids []int32
	var err error
	for _, q := range requests {
		if q.frame == nil {
			xids = append(xids, c.Queue(q.op, q.body(s.base)))
		} else if len(q.frame) > 0 {
			_, err = c.Socket().Write(q.frame)
		}
	}
	if err == nil && len(xids) > 0 {
		err = c.Flush()
	}
	return func() (got []message) {
		if err != nil {
			return []message{s.broken(err)}
		}
		for due := 0; due < len(xids) || requests[len(requests)-1].ends; {
			frame, err := c.Next()
			if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
				return append(got, message{fate: "closed"})
			} else if err != nil {
				return append(got, s.broken(err))
			}
			op, frames := requests[min(due, len(requests)-1)].op, []client.Reply{frame}
			if s.tamper != nil {
				frames = s.tamper(op, frame)
			}
			for _, frame := range frames {
				got = append(got, s.decode(op, frame))
				if frame.Xid == proto.XidEvent {
					continue
				}
				if due == len(xids) || frame.Xid != xids[due] {
					return append(got, s.broken(fmt.Errorf("a reply with xid %d is out of turn", frame.Xid)))
				}
				due++
			}
		}
		return got
	}
}

// broken names the server, so that it never matches the same trouble on the other side.
func (s *server) broken(err error) message { return message{fate: fmt.Sprint(s.addr, ": ", err)} }
