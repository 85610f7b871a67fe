//go:build interop

package mixed

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

const (
	superCredential = "root:secret"
	// lasting is the timeout of a session that must outlive the test, so that no expiry changes a tree or a zxid.
	lasting = time.Hour
	// burst is the number of requests in one write, few enough for the socket to hold their replies.
	burst = 500
)

// digest returns the identity that a credential of the form user:password proves.
func digest(credential string) string {
	user, _, _ := strings.Cut(credential, ":")
	sum := sha1.Sum([]byte(credential))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}

func (e *ensemble) dial(id int) *client.Conn {
	e.t.Helper()
	return e.dialFor(id, lasting)
}

func (e *ensemble) dialFor(id int, timeout time.Duration) *client.Conn {
	e.t.Helper()
	c, err := e.servers[id].connect(timeout)
	rig.Must(e.t, err)
	e.t.Cleanup(c.Drop)
	return c
}

func (s *server) connect(timeout time.Duration) (*client.Conn, error) {
	return client.Connect(s.Addr, proto.ConnectRequest{
		TimeoutMs: int32(timeout.Milliseconds()), Password: make([]byte, len(proto.Password{})), HasReadOnly: true,
	})
}

// resume moves a session to a server, once that has caught up with what the client has seen.
func (e *ensemble) resume(c *client.Conn, id int) *client.Conn {
	e.t.Helper()
	e.await(fmt.Sprint("server ", id, " to catch up"), func() bool { return e.status(id).Zxid >= c.LastZxid })
	moved, err := c.Resume(e.servers[id].Addr)
	rig.Must(e.t, err)
	e.t.Cleanup(moved.Drop)
	return moved
}

// A request is what a client sends, and the code that it must get.
type request struct {
	op   proto.Op
	path string
	body []byte
	want proto.Code
}

func (q request) fails(code proto.Code) request {
	q.want = code
	return q
}

func body(w proto.Write) []byte { return w.Append(nil) }

func write(w proto.Write) request { return request{op: w.Op, path: string(w.Path), body: body(w)} }

func multi(steps ...proto.Write) request {
	return request{op: proto.OpMulti, path: string(steps[0].Path), body: client.AppendMulti(nil, steps...)}
}

func read(op proto.Op, path string, watch bool) request {
	return request{op: op, path: path, body: client.AppendRead(nil, path, watch)}
}

// onPath is a request whose body is only a path.
func onPath(op proto.Op, path string) request {
	return request{op: op, path: path, body: proto.AppendString(nil, path)}
}

func authenticate(credential string) request {
	scheme := proto.AppendString(proto.AppendInt32(nil, int32(0)), "digest")
	return request{op: proto.OpAuth, body: proto.AppendString(scheme, credential)}
}

func create(path string, mode proto.CreateMode) proto.Write {
	w := proto.Write{Op: proto.OpCreate2, Path: []byte(path), Data: []byte("new"), ACL: proto.OpenACL, Mode: mode}
	switch {
	case mode == proto.ModeContainer:
		w.Op = proto.OpCreateContainer
	case mode.HasTTL():
		w.Op, w.TTLMs = proto.OpCreateTTL, lasting.Milliseconds()
	case mode.Sequential():
		w.Op = proto.OpCreate
	}
	return w
}

func set(path, data string, version int32) proto.Write {
	return proto.Write{Op: proto.OpSetData, Path: []byte(path), Data: []byte(data), Version: version}
}

func remove(path string) proto.Write {
	return proto.Write{Op: proto.OpDelete, Path: []byte(path), Version: proto.AnyVersion}
}

func check(path string, version int32) proto.Write {
	return proto.Write{Op: proto.OpCheck, Path: []byte(path), Version: version}
}

// setACL gives everything to one identity, and nothing to others.
func setACL(path, scheme, id string) proto.Write {
	acl := proto.MakeACL(proto.Grant{Perms: proto.PermAll, Scheme: []byte(scheme), ID: []byte(id)})
	return proto.Write{Op: proto.OpSetACL, Path: []byte(path), ACL: acl, Version: proto.AnyVersion}
}

// pipeline sends requests without waiting between them, and demands their codes in order.
func pipeline(c *client.Conn, requests ...request) (replies []client.Reply, err error) {
	for len(replies) < len(requests) {
		part := requests[len(replies):min(len(replies)+burst, len(requests))]
		var xids []int32
		for _, q := range part {
			xids = append(xids, c.Queue(q.op, q.body))
		}
		err := c.Flush()
		for i, q := range part {
			var reply client.Reply
			if err == nil {
				reply, err = c.Await(xids[i])
			}
			if err == nil && reply.Code != q.want {
				err = fmt.Errorf("got code %d, want %d", int32(reply.Code), int32(q.want))
			}
			if err != nil {
				return nil, fmt.Errorf("%v %.100q on %v: %w", q.op, q.path, c.Socket().RemoteAddr(), err)
			}
			replies = append(replies, reply)
		}
	}
	return replies, nil
}

func (e *ensemble) send(c *client.Conn, requests ...request) []client.Reply {
	e.t.Helper()
	replies, err := pipeline(c, requests...)
	rig.Must(e.t, err)
	return replies
}

// newRoot creates a top-level node for a part of the test.
func (e *ensemble) newRoot(c *client.Conn) string {
	e.t.Helper()
	e.roots++
	root := fmt.Sprint("/root-", e.roots)
	e.send(c, write(create(root, proto.ModePersistent)))
	return root
}

// wantNode demands that a node exists, or that it does not, on every server.
func (e *ensemble) wantNode(path string, want proto.Code) {
	e.t.Helper()
	for _, id := range e.running() {
		e.send(e.dial(id), onPath(proto.OpSync, path), read(proto.OpExists, path, false).fails(want))
	}
}

// nextEvent returns the oldest notification that the test has not looked at.
func (e *ensemble) nextEvent(c *client.Conn) client.Event {
	e.t.Helper()
	if len(c.Events) > 0 {
		event := c.Events[0]
		c.Events = c.Events[1:]
		return event
	}
	frame, err := c.Next()
	rig.Must(e.t, err)
	event, err := frame.Event()
	rig.Must(e.t, err)
	return event
}

func (e *ensemble) wantEvent(c *client.Conn, kind proto.EventType, path string) {
	e.t.Helper()
	if got := e.nextEvent(c); got.Type != kind || got.Path != path {
		e.t.Fatalf("%v sent event %d for %s, want %d for %s", c.Socket().RemoteAddr(), got.Type, got.Path, kind, path)
	}
}
