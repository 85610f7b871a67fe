// Package client is the small ZooKeeper client that Paddock's tools and tests share.
//
// A Conn does only what it is told: it has no goroutine, sends no pings and never reconnects, so its caller
// decides every byte on the wire and sees every frame in the order it came. Queue, Flush and Next work on
// frames and can pipeline. Call and the methods named after operations send one request and wait for it.
//
// A Session is what an application expects instead: it pings, moves between servers and keeps its watches.
package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// DefaultTimeout is the session timeout that Dial asks for, and the first value of Conn.Patience.
const DefaultTimeout = 30 * time.Second

var (
	// ErrRefused reports a server that closed the connection instead of answering the handshake.
	ErrRefused = errors.New("the server closed the connection during the handshake")
	// ErrExpired reports a resume of a session that is gone, or with the wrong password.
	ErrExpired = errors.New("the session has expired or the password is wrong")
)

// Closed reports whether err means that the server closed the connection.
func Closed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// A Conn is one connection with a session. It is not safe for concurrent use, apart from Drop.
type Conn struct {
	// Granted is the server's half of the handshake: the session, its password and its timeout.
	Granted proto.ConnectResponse
	// LastZxid is the highest zxid that any frame has carried.
	LastZxid proto.Zxid
	// Patience bounds each Flush and Next. Past it they fail with os.ErrDeadlineExceeded. A Next that
	// timed out may be repeated.
	Patience time.Duration
	// Events holds the notifications that Call passed over, oldest first. The caller may clear it.
	Events []Event

	socket  *net.TCPConn
	in      *bufio.Reader
	partial bytes.Buffer // what has arrived of the next frame, length included
	out     []byte
	xid     int32
}

// A Reply is a frame from the server: an answer, or a notification if Xid is proto.XidEvent.
// The caller owns Body.
type Reply struct {
	proto.ReplyHeader
	Body []byte
}

// An Event is a decoded notification.
type Event struct {
	Zxid proto.Zxid
	Type proto.EventType
	Path string
}

// Event decodes a notification.
func (r Reply) Event() (Event, error) {
	body := proto.NewReader(r.Body)
	kind, path := body.Event()
	return Event{r.Zxid, kind, string(path)}, body.Err()
}

// Dial opens a new session.
func Dial(addr string) (*Conn, error) {
	return Connect(addr, proto.ConnectRequest{
		TimeoutMs: int32(DefaultTimeout.Milliseconds()), Password: make([]byte, len(proto.Password{})), HasReadOnly: true,
	})
}

// Resume carries c's session over to a new connection.
func (c *Conn) Resume(addr string) (*Conn, error) {
	return Connect(addr, proto.ConnectRequest{
		LastZxidSeen: c.LastZxid, TimeoutMs: c.Granted.TimeoutMs, Session: c.Granted.Session,
		Password: c.Granted.Password[:], HasReadOnly: true,
	})
}

// Connect opens a connection with the given handshake.
func Connect(addr string, hello proto.ConnectRequest) (*Conn, error) {
	return connect(context.Background(), addr, hello, DefaultTimeout, DefaultTimeout)
}

func connect(ctx context.Context, addr string, hello proto.ConnectRequest, dial, reply time.Duration) (*Conn, error) {
	socket, err := (&net.Dialer{Timeout: dial}).DialContext(ctx, "tcp", addr)
	if Closed(err) { // it can accept and close before the dial has returned
		return nil, fmt.Errorf("connect to %s: %w", addr, ErrRefused)
	} else if err != nil {
		return nil, err
	}
	c := &Conn{
		LastZxid: hello.LastZxidSeen, Patience: reply,
		socket: socket.(*net.TCPConn), in: bufio.NewReader(socket), out: hello.Append(nil),
	}
	defer context.AfterFunc(ctx, c.Drop)()
	if err := c.handshake(); err != nil {
		c.Drop()
		if Closed(err) {
			err = ErrRefused
		}
		return nil, fmt.Errorf("connect to %s: %w", addr, err)
	}
	return c, nil
}

func (c *Conn) handshake() error {
	if err := c.Flush(); err != nil {
		return err
	}
	frame, err := c.readFrame()
	if err != nil {
		return err
	}
	if c.Granted, err = proto.ParseConnectResponse(frame); err == nil && c.Granted.TimeoutMs <= 0 {
		return ErrExpired
	}
	return err
}

// Queue adds a request to those that Flush will send, and returns its xid.
func (c *Conn) Queue(op proto.Op, body []byte) int32 {
	xid := proto.XidPing
	switch op {
	case proto.OpPing:
	case proto.OpAuth:
		xid = proto.XidAuth
	default:
		c.xid = max(c.xid+1, 1)
		xid = c.xid
	}
	out, start := proto.BeginRequest(c.out, xid, op)
	c.out = proto.EndFrame(append(out, body...), start)
	return xid
}

// Flush sends the queued requests.
func (c *Conn) Flush() error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.Patience)); err != nil {
		return err
	}
	_, err := c.socket.Write(c.out)
	c.out = c.out[:0]
	return err
}

// Next waits for the next reply or notification. It returns io.EOF once the server has closed the connection.
func (c *Conn) Next() (Reply, error) {
	frame, err := c.readFrame()
	if err != nil {
		return Reply{}, err
	}
	r := proto.NewReader(frame)
	reply := Reply{ReplyHeader: r.ReplyHeader()}
	reply.Body = r.Rest()
	c.LastZxid = max(c.LastZxid, reply.Zxid)
	return reply, r.Err()
}

func (c *Conn) readFrame() ([]byte, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(c.Patience)); err != nil {
		return nil, err
	}
	if err := c.fill(proto.LengthBytes); err != nil {
		return nil, err
	}
	length := proto.FrameLength(c.partial.Bytes())
	if length < 0 {
		return nil, fmt.Errorf("%w: a frame of %d bytes", proto.ErrMalformed, length)
	}
	if err := c.fill(proto.LengthBytes + length); err != nil {
		return nil, err
	}
	defer c.partial.Reset()
	return bytes.Clone(c.partial.Bytes()[proto.LengthBytes:]), nil
}

// fill reads until partial holds size bytes. Memory grows with what arrives, not with what a length claims.
func (c *Conn) fill(size int) error {
	_, err := io.CopyN(&c.partial, c.in, int64(max(size-c.partial.Len(), 0)))
	return err
}

// Socket returns the underlying connection, for bytes that are not requests and for callers that poll.
func (c *Conn) Socket() *net.TCPConn { return c.socket }

// Drop closes the connection and leaves the session to be resumed or to expire.
func (c *Conn) Drop() { _ = c.socket.Close() }
