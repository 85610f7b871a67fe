package engine

import "github.com/paddock-zk/paddock/proto"

// A nodeState is what checking a request needs to know about a node.
type nodeState struct {
	exists            bool
	version, aversion int32
	creates, children int32
	dataBytes         int32
	session           proto.SessionID // of an ephemeral node
	acl               proto.ACL
}

// pendingNodes holds the states that nodes will have once the transactions in flight are applied.
//
// It is a queue in zxid order, and each record is known by its position, which only grows. Hash
// buckets and chains hold positions, and a position below the front counts as the end of a chain.
// So retiring applied records is just moving the front, and a failed multi is undone from the back.
type pendingNodes struct {
	ring        []pendingNode // the record at position i is ring[i%len(ring)]
	buckets     []uint64
	front, back uint64 // 0 < front <= back
}

type pendingNode struct {
	nodeState
	zxid      proto.Zxid
	path      []byte // owned by the slot, and reused with it
	hash      uint64
	next      uint64 // the next older record in the bucket that can still matter
	displaced uint64 // what the bucket held before this record
}

const (
	minPendingSlots = 256
	// maxIdlePendingSlots is what may be kept once a burst has passed.
	maxIdlePendingSlots = 16 << 10
	// maxKeptPathBytes stops a slot from keeping the room of one huge path.
	maxKeptPathBytes = 1 << 10
)

func newPendingNodes() pendingNodes {
	pn := pendingNodes{front: 1, back: 1}
	pn.resize(minPendingSlots)
	return pn
}

func (pn *pendingNodes) at(position uint64) *pendingNode {
	return &pn.ring[position&uint64(len(pn.ring)-1)]
}

func (pn *pendingNodes) bucket(hash uint64) *uint64 {
	return &pn.buckets[hash&uint64(len(pn.buckets)-1)]
}

func (r *pendingNode) is(k key) bool { return r.hash == k.hash && string(r.path) == string(k.path) }

// vacate lets go of what may be large, since the slot may not be used again for long.
func (r *pendingNode) vacate() {
	if r.acl = nil; cap(r.path) > maxKeptPathBytes {
		r.path = nil
	}
}

// find returns the newest record of k, or nil.
func (pn *pendingNodes) find(k key) *pendingNode {
	for position := *pn.bucket(k.hash); position >= pn.front; {
		r := pn.at(position)
		if r.is(k) {
			return r
		}
		position = r.next
	}
	return nil
}

// push records the state of k as of zxid, and returns the record's position.
func (pn *pendingNodes) push(k key, state *nodeState, zxid proto.Zxid) uint64 {
	if pn.back-pn.front == uint64(len(pn.ring)) {
		pn.resize(2 * len(pn.ring))
	}
	r := pn.at(pn.back)
	r.nodeState, r.zxid, r.hash, r.path = *state, zxid, k.hash, append(r.path[:0], k.path...)
	pn.link(pn.back)
	pn.back++
	return pn.back - 1
}

func (pn *pendingNodes) link(position uint64) {
	r := pn.at(position)
	bucket := pn.bucket(r.hash)
	r.displaced, r.next = *bucket, *bucket
	if r.next >= pn.front {
		// Skip the record that this one supersedes, so that a hot node does not lengthen the chain.
		if older := pn.at(r.next); older.is(key{path: r.path, hash: r.hash}) {
			r.next = older.next
		}
	}
	*bucket = position
}

// undo drops the records from position on.
func (pn *pendingNodes) undo(position uint64) {
	for pn.back > position {
		pn.back--
		r := pn.at(pn.back)
		*pn.bucket(r.hash) = r.displaced
		r.vacate()
	}
}

// retire drops the records that the tree has caught up with.
func (pn *pendingNodes) retire(applied proto.Zxid) {
	for ; pn.front < pn.back && pn.at(pn.front).zxid <= applied; pn.front++ {
		pn.at(pn.front).vacate()
	}
	if pn.front == pn.back && len(pn.ring) > maxIdlePendingSlots {
		pn.resize(minPendingSlots)
	}
}

func (pn *pendingNodes) resize(slots int) {
	old := *pn
	pn.ring, pn.buckets = make([]pendingNode, slots), make([]uint64, 2*slots)
	for position := pn.front; position < pn.back; position++ {
		*pn.at(position) = *old.at(position)
		pn.link(position)
	}
}
