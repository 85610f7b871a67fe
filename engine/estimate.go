package engine

import "github.com/paddock-zk/paddock/proto"

// smallReplyBytes covers the header and Stat of any reply.
const smallReplyBytes = proto.LengthBytes + proto.ReplyHeaderBytes + proto.LengthBytes + proto.StatBytes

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
