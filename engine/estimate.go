package engine

import "github.com/paddock-zk/paddock/proto"

// smallReplyBytes covers the header and Stat of any reply.
const smallReplyBytes = proto.LengthBytes + proto.ReplyHeaderBytes + proto.LengthBytes + proto.StatBytes

// maxGuessedBytes is the largest value whose size is guessed from its stripe. That overstates most replies,
// but spares the cache misses of a lookup, and leaves the stripe's line with the writer.
const maxGuessedBytes = 1 << 10

// noteData records that a stripe holds a value of this size.
func (t *Tree) noteData(stripe, size int) {
	if largest := &t.largestData[stripe]; size > int(largest.Load()) {
		largest.Store(int32(size))
	}
}

// EstimateReply returns about how large the reply to a read would be now, and how many nodes' content
// it would hold. It returns false for a request whose reply it cannot size.
func (t *Tree) EstimateReply(op proto.Op, body []byte) (size, nodes int, ok bool) {
	r := proto.NewReader(body)
	switch op {
	case proto.OpExists, proto.OpPing, proto.OpGetAllChildrenNumber, proto.OpAddWatch,
		proto.OpCheckWatches, proto.OpRemoveWatches:
		return smallReplyBytes, 0, true
	case proto.OpGetData, proto.OpGetChildren, proto.OpGetChildren2, proto.OpGetACL:
		return t.estimateNode(op, r.Bytes()), 1, true
	case proto.OpMultiRead:
		for op, path := range readSteps(&r) {
			size += t.estimateNode(op, path)
			nodes++
		}
		return size + smallReplyBytes, nodes, true
	}
	return 0, 0, false
}

func (t *Tree) estimateNode(op proto.Op, path []byte) int {
	if op == proto.OpGetData {
		if largest := int(t.largestData[stripeOf(orRoot(path))].Load()); largest <= maxGuessedBytes {
			return smallReplyBytes + largest
		}
	}
	k := t.key(orRoot(path))
	s := &t.stripes[k.stripe]
	size := smallReplyBytes
	s.mu.RLock()
	switch n := t.find(k); {
	case n == nil:
	case op == proto.OpGetData:
		size += n.dataBytes()
	case op == proto.OpGetACL:
		size += len(t.acls.get(n.acl))
	case n.children != 0:
		size += t.dirs.get(n.children).nameBytes
	}
	s.mu.RUnlock()
	return size
}
