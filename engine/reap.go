package engine

import (
	"bytes"

	"github.com/google/btree"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// A reapIndex orders the childless container and TTL nodes by when they may go, so that the reaper's
// work grows with what it removes and not with the tree. A node must be removed before its children
// or mtime change, and added afterwards; both calls ignore nodes that do not belong.
type reapIndex struct {
	expiring *btree.BTreeG[reapItem] // by the time after which the node goes
	unused   *btree.BTreeG[reapItem] // containers that never had a child, by mtime
}

type reapItem struct {
	timeMs int64
	node   arena.Ref
}

func newReapIndex() reapIndex {
	less := func(a, b reapItem) bool {
		if a.timeMs != b.timeMs {
			return a.timeMs < b.timeMs
		}
		return pathLess(a.node, b.node)
	}
	return reapIndex{btree.NewG(btreeDegree, less), btree.NewG(btreeDegree, less)}
}

func (n *node) reapable() bool { return n.lifetime >= container && n.children == 0 }

func (ri *reapIndex) place(n *node) (*btree.BTreeG[reapItem], reapItem) {
	switch {
	case n.lifetime == timed:
		return ri.expiring, reapItem{n.mtime + n.owner, n.ref()}
	case n.creates > 0:
		return ri.expiring, reapItem{0, n.ref()}
	}
	return ri.unused, reapItem{n.mtime, n.ref()}
}

func (ri *reapIndex) add(n *node) {
	if n.reapable() {
		index, item := ri.place(n)
		index.ReplaceOrInsert(item)
	}
}

func (ri *reapIndex) remove(n *node) {
	if n.reapable() {
		index, item := ri.place(n)
		index.Delete(item)
	}
}

// due reports whether a node's time has come.
func (p *Preparer) due(n *node, nowMs int64) bool {
	if !n.reapable() {
		return false
	}
	index, item := p.tree.reapable.place(n)
	if index == p.tree.reapable.expiring {
		return nowMs > item.timeMs
	}
	return p.rules.MaxNeverUsedMs > 0 && nowMs-item.timeMs > p.rules.MaxNeverUsedMs
}

// Reapable returns the paths of up to limit container and TTL nodes whose time has come.
func (p *Preparer) Reapable(nowMs int64, limit int) (paths [][]byte) {
	collect := func(item reapItem) bool {
		n := nodeAt(item.node)
		if len(paths) == limit || !p.due(n, nowMs) {
			return false
		}
		paths = append(paths, bytes.Clone(n.path()))
		return true
	}
	p.tree.reapable.expiring.Ascend(collect)
	p.tree.reapable.unused.Ascend(collect)
	return paths
}

// Reap adds to batch the deletion of a node that Reapable returned. It adds nothing if the node has
// been renewed, replaced or given a child since, even by a transaction still in flight.
func (p *Preparer) Reap(batch *proto.Batch, zxid proto.Zxid, nowMs int64, path []byte) {
	p.begin(proto.TxnHeader{Zxid: zxid, TimeMs: nowMs})
	k := p.tree.key(path)
	if n := p.tree.find(k); n == nil || p.pending.find(k) != nil || !p.due(n, nowMs) {
		return
	}
	p.recordDelete(k)
	p.change = proto.Change{Op: proto.OpDeleteContainer, Path: path}
	p.emit(batch, p.change.Op, p.change.Append)
}
