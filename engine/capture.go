package engine

import "github.com/paddock-zk/paddock/proto"

// A snapshot is a set of sections, in the encoding of package proto:
//
//	sectionStripes   to the end: stripe int32 | zxid int64 | count int32 | nodes
//	  node           path | data | ACL, null if open | czxid, mzxid, pzxid, ctime, mtime, owner int64 |
//	                 version, aversion, creates int32 | lifetime byte
//	sectionSessions  start, end zxid int64 | vector of (id int64 | timeout int32 | password, 16 bytes) |
//	                 to the end: zxid int64 | paths, for each close in that range that lists none
//
// Each stripe is exact at its own zxid, and the sessions at the end.
const (
	sectionStripes  byte = 1
	sectionSessions byte = 2

	sectionBytes       = 1 << 20
	minStoredNodeBytes = 3*proto.LengthBytes + 6*8 + 3*4 + 1
)

// A Capture copies the tree a stripe at a time while transactions go on being applied.
type Capture struct {
	tree       *Tree
	start, end proto.Zxid
	nextStripe int
	done       bool
	closes     []byte // guarded by Tree.txnMu
}

// Capture begins a snapshot. Any goroutine may take one, but only one at a time.
func (t *Tree) Capture() *Capture {
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	if t.capture != nil {
		panic("two snapshots of one tree at once")
	}
	t.capture = &Capture{tree: t, start: t.Zxid()}
	return t.capture
}

// Next appends the next section to dst, or returns false when there is none left.
func (c *Capture) Next(dst []byte) (section []byte, ok bool) { return c.next(dst, sectionBytes) }

func (c *Capture) next(dst []byte, size int) (section []byte, ok bool) {
	switch {
	case c.done:
		return dst, false
	case c.nextStripe == stripeCount:
		c.done = true
		return c.appendSessions(append(dst, sectionSessions)), true
	}
	limit := len(dst) + size
	for dst = append(dst, sectionStripes); len(dst) < limit && c.nextStripe < stripeCount; c.nextStripe++ {
		dst = c.tree.appendStripe(dst, c.nextStripe)
	}
	return dst, true
}

// Range returns, once Next has returned false, the zxid above which replay must begin and the one
// from which the replayed tree is exact.
func (c *Capture) Range() (start, end proto.Zxid) { return c.start, c.end }

// Close ends the capture, finished or not.
func (c *Capture) Close() {
	c.tree.txnMu.Lock()
	defer c.tree.txnMu.Unlock()
	if c.tree.capture == c {
		c.tree.capture = nil
	}
}

func (c *Capture) recordClose(zxid proto.Zxid, paths [][]byte) {
	c.closes = appendPaths(proto.AppendInt64(c.closes, zxid), paths)
}

func (t *Tree) appendStripe(dst []byte, index int) []byte {
	s := &t.stripes[index]
	s.mu.RLock()
	defer s.mu.RUnlock()
	dst = proto.AppendInt64(proto.AppendInt32(dst, int32(index)), t.Zxid())
	dst = proto.AppendInt32(dst, int32(s.nodes.count))
	for n := range s.nodes.all {
		dst = proto.AppendBytes(proto.AppendBytes(dst, n.path()), n.data())
		if n.acl == 0 {
			dst = proto.AppendBytes(dst, nil)
		} else {
			dst = proto.AppendBytes(dst, t.acls.get(n.acl))
		}
		dst = proto.AppendInt64(proto.AppendInt64(proto.AppendInt64(dst, n.czxid), n.mzxid), n.pzxid)
		dst = proto.AppendInt64(proto.AppendInt64(proto.AppendInt64(dst, n.ctime), n.mtime), n.owner)
		dst = proto.AppendInt32(proto.AppendInt32(proto.AppendInt32(dst, n.version), n.aversion), n.creates)
		dst = append(dst, byte(n.lifetime))
	}
	return dst
}

func (c *Capture) appendSessions(dst []byte) []byte {
	t := c.tree
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	c.end = t.Zxid()
	dst = proto.AppendInt64(proto.AppendInt64(dst, c.start), c.end)
	dst = proto.AppendInt32(dst, int32(len(t.sessions)))
	for id, s := range t.sessions {
		dst = s.append(proto.AppendInt64(dst, id))
	}
	return append(dst, c.closes...)
}
