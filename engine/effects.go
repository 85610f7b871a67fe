package engine

import (
	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// An effect is what a change does to one node, without looking at any other. Apply combines effects
// with the indexes and events; replay over a fuzzy snapshot decides for each whether it is already there.

func (t *Tree) insertNode(k key, h *proto.TxnHeader, c *proto.Change) *node {
	n := newNode(&t.memory, k.path)
	n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime = h.Zxid, h.Zxid, h.Zxid, h.TimeMs, h.TimeMs
	n.lifetime, n.owner = lifetimeOf(c, h.Session)
	t.placeNode(k, n, c.Data, c.ACL)
	return n
}

// placeNode completes a new node, whose other fields are set, and makes it part of the tree.
func (t *Tree) placeNode(k key, n *node, data []byte, acl proto.ACL) {
	n.acl = t.acls.acquire(acl)
	n.storeData(&t.memory, data)
	t.noteData(k.stripe, len(data))
	t.stripes[k.stripe].nodes.add(n, k.hash)
	t.nodeCount++
	t.nodeBytes += int64(len(k.path) + len(data))
	t.digest += t.allTerms(&k, n)
	t.indexEphemeral(n)
}

func lifetimeOf(create *proto.Change, session proto.SessionID) (life lifetime, owner int64) {
	switch {
	case create.Op == proto.OpCreateContainer:
		return container, 0
	case create.Op == proto.OpCreateTTL:
		return timed, create.TTLMs
	case create.Ephemeral:
		return ephemeral, int64(session)
	}
	return persistent, 0
}

func (t *Tree) indexEphemeral(n *node) {
	if n.lifetime != ephemeral {
		return
	}
	owned := t.ephemerals[n.session()]
	if owned == nil {
		owned = map[arena.Ref]struct{}{}
		t.ephemerals[n.session()] = owned
	}
	if owned[n.ref()] = struct{}{}; len(owned) == manyEphemerals {
		t.hoarders++
	}
}

func (t *Tree) removeNode(k key, n *node) {
	if n.lifetime == ephemeral {
		owned := t.ephemerals[n.session()]
		if len(owned) == manyEphemerals {
			t.hoarders--
		}
		delete(owned, n.ref())
	}
	t.digest -= t.allTerms(&k, n)
	t.nodeCount--
	t.nodeBytes -= int64(len(k.path) + n.dataBytes())
	t.stripes[k.stripe].nodes.remove(n, k.hash)
	t.acls.release(n.acl)
	n.storeData(&t.memory, nil)
	t.pins.free(&t.memory, n)
}

func (t *Tree) replaceData(k key, n *node, h *proto.TxnHeader, c *proto.Change) {
	t.digest -= dataTerm(&k, n)
	t.nodeBytes += int64(len(c.Data) - n.dataBytes())
	n.storeData(&t.memory, c.Data)
	t.noteData(k.stripe, len(c.Data))
	n.version, n.mzxid, n.mtime = c.Version, h.Zxid, h.TimeMs
	t.digest += dataTerm(&k, n)
}

func (t *Tree) replaceACL(k key, n *node, c *proto.Change) {
	t.digest -= t.aclTerm(&k, n)
	old := n.acl
	n.acl, n.aversion = t.acls.acquire(c.ACL), c.Version
	t.acls.release(old)
	t.digest += t.aclTerm(&k, n)
}

// childChanged is the effect of a create or delete on the parent.
func (t *Tree) childChanged(k key, n *node, h *proto.TxnHeader, c *proto.Change) {
	t.digest -= childrenTerm(&k, n)
	n.pzxid = h.Zxid
	if c.Op.IsCreate() {
		n.creates = max(n.creates, c.Version)
	}
	t.digest += childrenTerm(&k, n)
}
