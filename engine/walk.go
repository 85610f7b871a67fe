package engine

import (
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// A Walk visits the nodes of a tree that nothing changes meanwhile: each parent before its children, and
// siblings in order of name. Its only state is the next node, so depth and width cost it no memory.
type Walk struct {
	tree *Tree
	next *node
}

// Walk begins at the root.
func (t *Tree) Walk() *Walk { return &Walk{t, t.find(t.key(root))} }

// Next fills in the next node, or returns false when there is none left. The record's slices belong to
// the tree. A quota's usage node has the data that clients see.
func (w *Walk) Next(r *Record) bool {
	t, n := w.tree, w.next
	if n == nil {
		return false
	}
	*r = Record{
		Path: n.path(), Data: t.visibleData(n), ACL: t.acls.get(n.acl),
		Czxid: n.czxid, Mzxid: n.mzxid, Pzxid: n.pzxid, Ctime: n.ctime, Mtime: n.mtime,
		Version: n.version, Aversion: n.aversion, Creates: n.creates,
		Session: n.session(), Container: n.lifetime == container,
	}
	if n.lifetime == timed {
		r.TTLMs = n.owner
	}
	w.next = t.successor(n)
	return true
}

// successor returns the node after n in the order of a Walk, or nil.
func (t *Tree) successor(n *node) (next *node) {
	if n.children != 0 {
		first, _ := t.dirs.get(n.children).names.Min()
		return nodeAt(first)
	}
	for n.siblings != 0 {
		t.dirs.get(n.siblings).names.AscendGreaterOrEqual(n.ref(), func(sibling arena.Ref) bool {
			if sibling != n.ref() {
				next = nodeAt(sibling)
			}
			return next == nil
		})
		if next != nil {
			break
		}
		n = t.find(t.key(proto.Parent(n.path())))
	}
	return next
}

// ACLs returns, sorted, each ACL in use other than the open one. Only the writer may call it.
func (t *Tree) ACLs() []proto.ACL {
	acls := make([]proto.ACL, 0, len(t.acls.byBytes))
	for _, encoded := range slices.Sorted(maps.Keys(t.acls.byBytes)) {
		acls = append(acls, t.acls.get(t.acls.byBytes[encoded]))
	}
	return acls
}
