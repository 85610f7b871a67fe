package client

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// A RequestError is a request's failure. errors.Is matches it against its cause, such as a proto.Code.
type RequestError struct {
	Op    proto.Op
	Path  string // without the chroot
	Bytes int    // the size of the request
	Err   error
}

func (e *RequestError) Error() string { return fmt.Sprintf("%v %q: %v", e.Op, e.Path, e.Err) }
func (e *RequestError) Unwrap() error { return e.Err }

// A Call is a request that a Session has taken. Calls are sent and answered in order, so to pipeline is to make
// several before waiting for the first. The caller bounds their number.
type Call struct {
	op   proto.Op
	path string
	body []byte
	xid  int32

	done  chan struct{}
	reply []byte
	err   error
}

func (c *Call) finish(reply []byte, err error) {
	c.reply, c.err = reply, err
	close(c.done)
}

// Wait returns the body of the reply. Unless ctx ends first, an error is a *RequestError.
func (c *Call) Wait(ctx context.Context) ([]byte, error) {
	select {
	case <-c.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return c.reply, c.failure(c.err)
}

// Decode is Wait that hands the body to read.
func (c *Call) Decode(ctx context.Context, read func(*proto.Reader)) error {
	body, err := c.Wait(ctx)
	if err != nil {
		return err
	}
	r := proto.NewReader(body)
	read(&r)
	return c.failure(r.Err())
}

func (c *Call) failure(cause error) error {
	if cause == nil {
		return nil
	}
	return &RequestError{c.op, c.path, proto.RequestHeaderBytes + len(c.body), cause}
}

// Send makes a request from its encoded body, which must not change afterwards. It never waits. The path only
// serves to name the request in an error.
func (s *Session) Send(op proto.Op, path string, body []byte) *Call {
	call := &Call{op: op, path: path, body: body, done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.unusableLocked(); err != nil {
		call.finish(nil, err)
	} else {
		s.queueLocked(call)
	}
	return call
}

func (s *Session) queueLocked(call *Call) {
	if call.op == proto.OpAuth {
		call.xid, s.pendingAuth = proto.XidAuth, append(s.pendingAuth, call)
	} else {
		s.xid = max(s.xid+1, 1)
		call.xid, s.pending = s.xid, append(s.pending, call)
	}
	out, start := proto.BeginRequest(s.out, call.xid, call.op)
	s.out = proto.EndFrame(append(out, call.body...), start)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Ask makes a request whose body is a path and then some numbers.
func (s *Session) Ask(op proto.Op, path string, numbers ...int32) *Call {
	body := proto.AppendString(nil, s.ServerPath(path))
	for _, n := range numbers {
		body = proto.AppendInt32(body, n)
	}
	return s.Send(op, path, body)
}

// Read makes an exists, getData or getChildren request.
func (s *Session) Read(op proto.Op, path string, watch bool) *Call {
	full := s.ServerPath(path)
	return s.Send(op, path, AppendRead(make([]byte, 0, proto.LengthBytes+len(full)+1), full, watch))
}

// Write makes a request that changes the node at path. It fills in w.Path.
func (s *Session) Write(path string, w proto.Write) *Call {
	if w.Path = []byte(s.ServerPath(path)); w.Mode.Sequential() {
		w.Path = []byte(s.root + path) // "/" is then the start of a child's name
	}
	return s.Send(w.Op, path, w.Append(nil))
}

// Create is Write with the opcode that w.Mode needs.
func (s *Session) Create(path string, w proto.Write) *Call {
	switch {
	case w.Mode.HasTTL():
		w.Op = proto.OpCreateTTL
	case w.Mode == proto.ModeContainer:
		w.Op = proto.OpCreateContainer
	default:
		w.Op = proto.OpCreate
	}
	return s.Write(path, w)
}

// CreateParents creates the missing ancestors of a node, without data.
func (s *Session) CreateParents(ctx context.Context, node string, acl proto.ACL) error {
	parent := path.Dir(node)
	if parent == "/" {
		return nil
	}
	_, err := s.Read(proto.OpExists, parent, false).Wait(ctx)
	if errors.Is(err, proto.NoNode) {
		if err = s.CreateParents(ctx, parent, acl); err == nil {
			_, err = s.Create(parent, proto.Write{ACL: acl}).Wait(ctx)
		}
	}
	if errors.Is(err, proto.NodeExists) || errors.Is(err, proto.NoAuth) {
		return nil // if the parent is missing after all, the create of its child will say so
	}
	return err
}

// AddAuth presents a credential, and again on each later connection if the server accepts it.
func (s *Session) AddAuth(scheme, credential string) *Call {
	body := proto.AppendString(proto.AppendString(proto.AppendInt32(nil, int32(0)), scheme), credential)
	return s.Send(proto.OpAuth, scheme, body)
}

// SortedStrings reads a vector of strings, such as a node's children, and sorts it. The result is never nil.
func SortedStrings(r *proto.Reader) []string {
	encoded := r.Strings()
	if r.Err() != nil {
		return []string{}
	}
	items := make([]string, 0, max(encoded.Len(), 0))
	for item := range encoded.All {
		items = append(items, string(item))
	}
	slices.Sort(items)
	return items
}
