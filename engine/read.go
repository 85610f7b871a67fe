package engine

import (
	"bytes"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

var root = []byte(rootPath)

// orRoot applies ZooKeeper's rule that reads take the empty path for the root.
func orRoot(path []byte) []byte {
	if len(path) == 0 {
		return root
	}
	return path
}

// Read carries out a request that needs no transaction. It appends the client's waiting events and
// then the reply to dst. It returns false, and appends nothing, if op is not such a request.
func (c *Client) Read(dst []byte, xid int32, op proto.Op, body []byte) ([]byte, bool) {
	r := proto.NewReader(body)
	switch op {
	case proto.OpGetData, proto.OpExists, proto.OpGetChildren, proto.OpGetChildren2:
		dst = c.readNode(dst, xid, op, r.Bytes(), r.Bool(), r.Err())
	case proto.OpGetACL, proto.OpGetAllChildrenNumber:
		dst = c.readNode(dst, xid, op, r.Bytes(), false, r.Err())
	case proto.OpPing:
		dst = c.AppendReply(dst, proto.XidPing, proto.OK, nil)
	case proto.OpMultiRead:
		dst = c.multiRead(dst, xid, body)
	case proto.OpSetWatches, proto.OpSetWatches2:
		dst = c.setWatches(dst, xid, op, &r)
	case proto.OpAddWatch:
		dst = c.addWatch(dst, xid, &r)
	case proto.OpCheckWatches, proto.OpRemoveWatches:
		dst = c.AppendReply(dst, xid, c.checkOrRemoveWatches(op, &r), nil)
	case proto.OpGetEphemerals:
		dst = c.getEphemerals(dst, xid, &r)
	case proto.OpWhoAmI:
		dst = c.AppendReply(dst, xid, proto.OK, c.Credentials().appendWhoAmI(nil))
	default:
		return dst, false
	}
	return dst, true
}

// AppendReply appends the client's waiting events, then a reply that carries the tree's zxid.
func (c *Client) AppendReply(dst []byte, xid int32, code proto.Code, body []byte) []byte {
	dst, start := c.beginReply(dst, xid, code)
	return proto.EndFrame(append(dst, body...), start)
}

func (c *Client) beginReply(dst []byte, xid int32, code proto.Code) (out []byte, start int) {
	zxid := c.tree.Zxid() // before the events are collected (T2)
	return proto.BeginReply(c.AppendEvents(dst), xid, zxid, code)
}

func (c *Client) readNode(dst []byte, xid int32, op proto.Op, path []byte, watch bool, malformed error) []byte {
	switch {
	case malformed != nil || path == nil:
		return c.AppendReply(dst, xid, proto.MarshallingError, nil)
	case op == proto.OpExists && bytes.IndexByte(path, 0) >= 0:
		return c.AppendReply(dst, xid, proto.BadArguments, nil)
	}
	t := c.tree
	if _, derived := usageSubject(path); derived || op == proto.OpGetAllChildrenNumber {
		t.txnMu.Lock() // these depend on nodes in every stripe
		defer t.txnMu.Unlock()
	}
	k := t.key(orRoot(path))
	s := &t.stripes[k.stripe]
	s.mu.RLock()
	n, code := c.open(k, op)
	dst, start := c.beginReply(dst, xid, code)
	listing := op == proto.OpGetChildren || op == proto.OpGetChildren2
	if watch && (code == proto.OK || code == proto.NoNode && op == proto.OpExists) {
		kind := watchData
		if listing {
			kind = watchChildren
		}
		t.sharedMu[k.stripe].Lock()
		s.watches.add(path, c, kind)
		t.sharedMu[k.stripe].Unlock()
	}
	if code == proto.OK {
		if listing && t.childCount(n) > cloneAboveChildren {
			return proto.EndFrame(t.listAndUnlock(dst, op, n, s), start)
		}
		dst = c.appendResult(dst, op, n)
	}
	s.mu.RUnlock()
	return proto.EndFrame(dst, start)
}

// open returns the node at k if the client may read it.
func (c *Client) open(k key, op proto.Op) (*node, proto.Code) {
	perms := proto.PermRead
	if op == proto.OpGetACL {
		perms |= proto.PermAdmin
	}
	n := c.tree.find(k)
	switch {
	case n == nil:
		return nil, proto.NoNode
	case !c.tree.allows(c, perms, n.acl):
		return nil, proto.NoAuth
	}
	return n, proto.OK
}

func (c *Client) appendResult(dst []byte, op proto.Op, n *node) []byte {
	t := c.tree
	switch op {
	case proto.OpGetData:
		dst = proto.AppendBytes(dst, t.visibleData(n))
	case proto.OpGetChildren:
		return t.appendChildren(dst, n)
	case proto.OpGetChildren2:
		dst = t.appendChildren(dst, n)
	case proto.OpGetACL:
		acl := t.acls.get(n.acl)
		if !t.allows(c, proto.PermAdmin, n.acl) {
			acl = maskDigests(acl)
		}
		dst = append(dst, acl...)
	case proto.OpGetAllChildrenNumber:
		return proto.AppendInt32(dst, int32(t.usageLocked(n.path()).count-1))
	}
	return t.appendStat(dst, n)
}

func (c *Client) getEphemerals(dst []byte, xid int32, r *proto.Reader) []byte {
	prefix := r.Bytes()
	if r.Err() != nil {
		return c.AppendReply(dst, xid, proto.MarshallingError, nil)
	}
	if trimmed := bytes.TrimFunc(prefix, func(r rune) bool { return r <= ' ' }); len(trimmed) == 0 ||
		string(trimmed) == rootPath {
		prefix = nil
	}
	t := c.tree
	t.txnMu.Lock() // only to list the nodes: reading and sorting their paths would hold up the writer
	defer t.pins.unpin(t.pins.pin())
	owned := slices.Collect(maps.Keys(t.ephemerals[c.session]))
	dst, start := c.beginReply(dst, xid, proto.OK)
	t.txnMu.Unlock()
	var paths []string
	for _, ref := range owned {
		if path := nodeAt(ref).path(); bytes.HasPrefix(path, prefix) {
			paths = append(paths, string(path))
		}
	}
	slices.Sort(paths)
	return proto.EndFrame(proto.AppendStrings(dst, paths), start)
}
