package engine

import (
	"github.com/google/btree"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

const btreeDegree = 32

// A directory indexes the children of one node. It is derived from the nodes and never stored.
type directory struct {
	// Guarded by the stripe of the node.
	names     childIndex
	nameBytes int // the encoded size of all the names
	lists     listCache

	// Guarded by Tree.txnMu.
	parent handle
	below  usage // of all descendants
}

// A childIndex is a set of sibling nodes in order of name.
type childIndex struct{ *btree.BTreeG[arena.Ref] }

func pathLess(a, b arena.Ref) bool { return string(nodeAt(a).path()) < string(nodeAt(b).path()) }

// nameOffset returns where the name begins in the paths of n's children.
func (n *node) nameOffset() int {
	if n.pathLen == 1 {
		return 1
	}
	return int(n.pathLen) + 1
}

func (t *Tree) childCount(n *node) int {
	if n.children == 0 {
		return 0
	}
	return t.dirs.get(n.children).names.Len()
}

// directoryOf returns n's directory, making it if n has none.
func (t *Tree) directoryOf(n *node) *directory {
	if n.children == 0 {
		names := childIndex{btree.NewWithFreeListG(btreeDegree, pathLess, t.btreeNodes)}
		n.children = t.dirs.add(directory{names: names, parent: n.siblings})
	}
	return t.dirs.get(n.children)
}

func (d *directory) add(parent, child *node) {
	d.names.ReplaceOrInsert(child.ref())
	d.lists = listCache{}
	d.nameBytes += proto.LengthBytes + int(child.pathLen) - parent.nameOffset()
}

func (t *Tree) linkChild(parent, child *node) {
	t.directoryOf(parent).add(parent, child)
	child.siblings = parent.children
	t.addUsage(child.siblings, usage{1, int64(child.dataBytes())})
}

func (t *Tree) unlinkChild(parent, child *node) {
	t.addUsage(child.siblings, usage{-1, -int64(child.dataBytes())})
	d := t.dirs.get(parent.children)
	d.names.Delete(child.ref())
	d.lists = listCache{}
	d.nameBytes -= proto.LengthBytes + int(child.pathLen) - parent.nameOffset()
	if d.names.Len() == 0 {
		d.names.Clear(true) // gives its last B-tree node to the next directory
		t.dirs.drop(parent.children)
		parent.children = 0
	}
}

// addUsage counts a change in a directory and in all above it.
func (t *Tree) addUsage(dir handle, change usage) {
	for dir != 0 && change != (usage{}) {
		d := t.dirs.get(dir)
		d.below.count += change.count
		d.below.bytes += change.bytes
		dir = d.parent
	}
}
