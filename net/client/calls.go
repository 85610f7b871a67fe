package client

import (
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// Call sends one request and waits for its reply, adding the notifications that come first to c.Events.
// No other request may be outstanding. A code other than OK is in the reply, and is not an error here.
func (c *Conn) Call(op proto.Op, body []byte) (Reply, error) {
	xid := c.Queue(op, body)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	return c.Await(xid)
}

// Await reads up to the next reply, which must carry xid, and treats notifications and codes as Call does.
func (c *Conn) Await(xid int32) (Reply, error) {
	for {
		reply, err := c.Next()
		if err != nil || reply.Xid == xid {
			return reply, err
		}
		if reply.Xid != proto.XidEvent {
			return reply, fmt.Errorf("a reply with xid %d came when %d was due", reply.Xid, xid)
		}
		event, err := reply.Event()
		if err != nil {
			return reply, err
		}
		c.Events = append(c.Events, event)
	}
}

// do calls op and hands a successful reply's body to decode. Any other code becomes the error, which
// errors.Is matches against a proto.Code.
func (c *Conn) do(op proto.Op, path string, body []byte, decode func(*proto.Reader)) error {
	reply, err := c.Call(op, body)
	if err == nil && reply.Code != proto.OK {
		err = reply.Code
	}
	if err == nil && decode != nil {
		r := proto.NewReader(reply.Body)
		decode(&r)
		err = r.Err()
	}
	if err != nil {
		return fmt.Errorf("%v %q: %w", op, path, err)
	}
	return nil
}

// AppendRead appends the body of an exists, getData or getChildren request.
func AppendRead(dst []byte, path string, watch bool) []byte {
	return proto.AppendBool(proto.AppendString(dst, path), watch)
}

// AppendMulti appends the body of a multi request.
func AppendMulti(dst []byte, steps ...proto.Write) []byte {
	for i := range steps {
		dst = steps[i].Append(proto.AppendStepRequest(dst, steps[i].Op))
	}
	return proto.AppendStepsEnd(dst)
}

// Create makes a node that is open to everyone, and returns its path.
func (c *Conn) Create(path string, data []byte, mode proto.CreateMode) (created string, err error) {
	w := proto.Write{Op: proto.OpCreate, Path: []byte(path), Data: data, ACL: proto.OpenACL, Mode: mode}
	err = c.do(w.Op, path, w.Append(nil), func(r *proto.Reader) { created = string(r.Bytes()) })
	return created, err
}

// Delete removes a node.
func (c *Conn) Delete(path string, version int32) error {
	w := proto.Write{Op: proto.OpDelete, Path: []byte(path), Version: version}
	return c.do(w.Op, path, w.Append(nil), nil)
}

// Set replaces a node's data.
func (c *Conn) Set(path string, data []byte, version int32) (stat proto.Stat, err error) {
	w := proto.Write{Op: proto.OpSetData, Path: []byte(path), Data: data, Version: version}
	err = c.do(w.Op, path, w.Append(nil), func(r *proto.Reader) { stat = r.Stat() })
	return stat, err
}

// Get reads a node.
func (c *Conn) Get(path string) (data []byte, stat proto.Stat, err error) {
	err = c.do(proto.OpGetData, path, AppendRead(nil, path, false), func(r *proto.Reader) {
		data, stat = r.Bytes(), r.Stat()
	})
	return data, stat, err
}

// Children lists the names of a node's children, in the server's order.
func (c *Conn) Children(path string) (names []string, err error) {
	err = c.do(proto.OpGetChildren, path, AppendRead(nil, path, false), func(r *proto.Reader) {
		for name := range r.Strings().All {
			names = append(names, string(name))
		}
	})
	return names, err
}

// AddWatch sets a watch of mode proto.AddWatchPersistent or proto.AddWatchRecursive.
func (c *Conn) AddWatch(path string, mode int32) error {
	return c.do(proto.OpAddWatch, path, proto.AppendInt32(proto.AppendString(nil, path), mode), nil)
}

// Sync waits until the server has caught up with its leader.
func (c *Conn) Sync() error {
	return c.do(proto.OpSync, "/", proto.AppendString(nil, "/"), nil)
}

// Close ends the session, which deletes its ephemeral nodes, and drops the connection.
func (c *Conn) Close() error {
	defer c.Drop()
	return c.do(proto.OpCloseSession, c.Granted.Session.String(), nil, nil)
}
