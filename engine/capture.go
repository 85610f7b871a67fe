package engine

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// A snapshot is a set of sections, in the encoding of package proto:
//
//	sectionStripes   to the end: stripe int32 | zxid int64 | count int32 | nodes
//	  node           path | data | ACL, null if open | czxid, mzxid, pzxid, ctime, mtime, owner int64 |
//	                 version, aversion, creates int32 | lifetime byte
//	sectionSessions  start, end zxid int64 | migration flag bool |
//	                 vector of (id int64 | timeout int32 | password, 16 bytes) |
//	                 to the end: zxid int64 | paths, for each close in that range that lists none
//
// Each stripe is exact at its own zxid, and the sessions and the flag at the end. Nodes are sorted by czxid
// and sessions by id, after the lock is released, so equal histories give equal bytes in every process.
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

	// The stripe being copied.
	copied []byte
	spans  []nodeSpan
}

// A nodeSpan is where one encoded node lies in Capture.copied.
type nodeSpan struct {
	czxid      proto.Zxid
	start, end int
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
		dst = c.appendStripe(dst, c.nextStripe)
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

func (c *Capture) appendStripe(dst []byte, index int) []byte {
	zxid := c.copyStripe(&c.tree.stripes[index])
	slices.SortFunc(c.spans, func(a, b nodeSpan) int {
		if a.czxid != b.czxid {
			return cmp.Compare(a.czxid, b.czxid)
		}
		return bytes.Compare(c.copied[a.start:a.end], c.copied[b.start:b.end])
	})
	dst = proto.AppendInt32(proto.AppendInt64(proto.AppendInt32(dst, int32(index)), zxid), int32(len(c.spans)))
	for _, span := range c.spans {
		dst = append(dst, c.copied[span.start:span.end]...)
	}
	return dst
}

// copyStripe encodes a stripe's nodes, and returns the zxid at which they are exact.
func (c *Capture) copyStripe(s *stripe) proto.Zxid {
	t, dst := c.tree, c.copied[:0]
	c.spans = c.spans[:0]
	s.mu.RLock()
	defer s.mu.RUnlock()
	for n := range s.nodes.all {
		start := len(dst)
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
		c.spans = append(c.spans, nodeSpan{n.czxid, start, len(dst)})
	}
	c.copied = dst
	return t.Zxid()
}

func (c *Capture) appendSessions(dst []byte) []byte {
	t := c.tree
	t.txnMu.Lock()
	c.end = t.Zxid()
	sessions, migrating, closes := maps.Clone(t.sessions), t.migrating, c.closes
	t.txnMu.Unlock()
	dst = proto.AppendBool(proto.AppendInt64(proto.AppendInt64(dst, c.start), c.end), migrating)
	dst = proto.AppendInt32(dst, int32(len(sessions)))
	for _, id := range slices.Sorted(maps.Keys(sessions)) {
		s := sessions[id]
		dst = s.append(proto.AppendInt64(dst, id))
	}
	return append(dst, closes...)
}
