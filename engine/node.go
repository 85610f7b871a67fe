package engine

import (
	"unsafe"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// A lifetime says what ends a node, other than a delete. The values are stored in snapshots.
type lifetime uint8

const (
	persistent lifetime = iota
	ephemeral           // its session's end
	container           // its last child's deletion
	timed               // a time without a change of data
)

// A node lives in the arena, followed directly by its path. It never moves, so indexes hold its
// address; its data is a block of its own, replaced when the size changes class.
type node struct {
	czxid, mzxid, pzxid proto.Zxid
	ctime, mtime        int64
	owner               int64 // the session of an ephemeral node, the TTL in ms of a timed one
	dataRef             arena.Ref
	dataLen             int32 // -1 for null
	version, aversion   int32
	creates             int32 // children ever created: the next sequence number
	acl                 handle
	children            handle // its directory, while it has children
	siblings            handle // its parent's directory
	pathLen             uint32
	lifetime            lifetime
}

const nodeHeaderBytes = int(unsafe.Offsetof(node{}.lifetime)) + 1

func nodeAt(r arena.Ref) *node { return (*node)(r.Pointer()) }

// newNode allocates a node with null data and zero everything else.
func newNode(memory *arena.Arena, path []byte) *node {
	n := nodeAt(memory.Alloc(nodeHeaderBytes + len(path)))
	*n = node{dataLen: -1, pathLen: uint32(len(path))}
	copy(n.path(), path)
	return n
}

func (n *node) ref() arena.Ref { return arena.Ref(unsafe.Pointer(n)) }

func (n *node) blockBytes() int { return nodeHeaderBytes + int(n.pathLen) }

func (n *node) path() []byte { return (n.ref() + arena.Ref(nodeHeaderBytes)).Bytes(int(n.pathLen)) }

func (n *node) dataBytes() int { return int(max(n.dataLen, 0)) }

// data returns the node's own bytes, which are valid while its stripe is locked.
func (n *node) data() []byte {
	switch n.dataLen {
	case -1:
		return nil
	case 0:
		return []byte{}
	}
	return n.dataRef.Bytes(int(n.dataLen))
}

func (n *node) storeData(memory *arena.Arena, data []byte) {
	if !arena.SameBlock(n.dataBytes(), len(data)) {
		if n.dataLen > 0 {
			memory.Free(n.dataRef, int(n.dataLen))
		}
		if len(data) > 0 {
			n.dataRef = memory.Alloc(len(data))
		}
	}
	n.dataLen = int32(len(data))
	if data == nil {
		n.dataLen = -1
	}
	copy(n.data(), data)
}

// session returns the session that owns the node, or zero.
func (n *node) session() proto.SessionID {
	if n.lifetime != ephemeral {
		return 0
	}
	return proto.SessionID(n.owner)
}

// visibleData returns the data that clients see.
func (t *Tree) visibleData(n *node) []byte {
	if subject, ok := usageSubject(n.path()); ok {
		return t.usageLocked(subject).text()
	}
	return n.data()
}

func (t *Tree) appendStat(dst []byte, n *node) []byte {
	children := int32(t.childCount(n))
	return proto.AppendStat(dst, &proto.Stat{
		Czxid: n.czxid, Mzxid: n.mzxid, Pzxid: n.pzxid, Ctime: n.ctime, Mtime: n.mtime,
		Version: n.version, Aversion: n.aversion,
		Cversion:       cversion(n.creates, children),
		EphemeralOwner: n.session(), DataLength: int32(len(t.visibleData(n))), NumChildren: children,
	})
}

// cversion counts creates plus deletes.
func cversion(creates, children int32) int32 { return 2*creates - children }
