package engine

import (
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// A Walk visits the nodes of a subtree that nothing changes meanwhile: each parent before its children, and
// siblings in order of name. It holds no path, so depth and width cost it no memory.
type Walk struct {
	tree    *Tree
	top, at *node
	started bool
	skip    bool
}

// Walk begins at the root.
func (t *Tree) Walk() *Walk { return t.WalkFrom(root) }

// WalkFrom begins at a path. If there is no such node, it visits nothing.
func (t *Tree) WalkFrom(path []byte) *Walk { return &Walk{tree: t, top: t.find(t.key(path))} }

// SkipChildren leaves out all below the node that was visited last.
func (w *Walk) SkipChildren() { w.skip = true }

// Next fills in the next node, or returns false when there is none left. The record's slices belong to
// the tree. A quota's usage node has the data that clients see.
func (w *Walk) Next(r *Record) bool {
	t, n := w.tree, w.advance()
	if n == nil {
		return false
	}
	*r = Record{
		Path: n.path(), Data: t.visibleData(n), ACL: t.acls.get(n.acl),
		Czxid: n.czxid, Mzxid: n.mzxid, Pzxid: n.pzxid, Ctime: n.ctime, Mtime: n.mtime,
		Version: n.version, Aversion: n.aversion, Creates: n.creates, Children: int32(t.childCount(n)),
		Session: n.session(), Container: n.lifetime == container,
	}
	if n.lifetime == timed {
		r.TTLMs = n.owner
	}
	return true
}

func (w *Walk) advance() *node {
	switch {
	case !w.started:
		w.at, w.started = w.top, true
	case w.at == nil:
	case w.at.children != 0 && !w.skip:
		first, _ := w.tree.dirs.get(w.at.children).names.Min()
		w.at = nodeAt(first)
	default:
		w.at = w.beyond(w.at)
	}
	w.skip = false
	return w.at
}

// beyond returns the first node after n that is not below it, or nil.
func (w *Walk) beyond(n *node) (next *node) {
	for t := w.tree; n != w.top; n = t.find(t.key(proto.Parent(n.path()))) {
		t.dirs.get(n.siblings).names.AscendGreaterOrEqual(n.ref(), func(sibling arena.Ref) bool {
			if sibling != n.ref() {
				next = nodeAt(sibling)
			}
			return next == nil
		})
		if next != nil {
			break
		}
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
