package zookeeper

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// An Image is a fuzzy copy of a ZooKeeper server's state: each node is as it was at some moment of the
// copying. It is no tree until every transaction of that time has been replayed.
type Image struct {
	extendedTypes bool
	spread        engine.Spread
	sessions      map[proto.SessionID]int32 // timeouts in ms
	nodes         map[string]*node
	slabs         [][]node                                // hold the nodes, gone ones too, in the order of their coming
	lastParent    *node                                   // siblings come together
	owned         map[proto.SessionID]map[string]struct{} // paths of ephemeral nodes
	acls          []proto.ACL
	aclIndexes    map[string]aclIndex
	changes       []proto.Change // of the transaction being replayed
}

type node struct {
	path                       string
	data                       []byte
	czxid, mzxid, pzxid        proto.Zxid
	ctime, mtime               int64
	owner                      int64 // as ZooKeeper stores it
	version, aversion, creates int32
	acl                        aclIndex
	gone, rooted               bool // rooted is set once it is known
}

const slabNodes = 1024

// An aclIndex is a place in Image.acls.
type aclIndex uint32

// unknownACL is that of a node which got its ACL after the table was copied. The transaction that gave it
// is still to be replayed.
const unknownACL aclIndex = 0

func newImage(extendedTypes bool, likelyNodes int) *Image {
	return &Image{
		extendedTypes: extendedTypes, sessions: map[proto.SessionID]int32{}, nodes: make(map[string]*node, likelyNodes),
		owned: map[proto.SessionID]map[string]struct{}{}, acls: []proto.ACL{unknownACL: nil},
		aclIndexes: map[string]aclIndex{},
	}
}

// freshImage is the tree with which ZooKeeper begins.
func freshImage(extendedTypes bool) *Image {
	im := newImage(extendedTypes, 0)
	for _, path := range []string{rootPath, "/zookeeper", "/zookeeper/quota"} {
		im.add(node{path: path, data: []byte{}, acl: im.internACL(proto.OpenACL)})
	}
	return im
}

// newestChange returns the highest zxid in any node. That of /zookeeper/config is set without a transaction.
func (im *Image) newestChange() (newest proto.Zxid) {
	for n := range im.all {
		if n.path != "/zookeeper/config" {
			newest = max(newest, n.mzxid, n.pzxid)
		}
	}
	return newest
}

func (im *Image) internACL(acl proto.ACL) aclIndex {
	index, ok := im.aclIndexes[string(acl)]
	if !ok {
		index = aclIndex(len(im.acls))
		im.acls, im.aclIndexes[string(acl)] = append(im.acls, bytes.Clone(acl)), index
	}
	return index
}

// parent returns the parent of a path that begins with a slash, or nil. The root is its own parent.
func (im *Image) parent(path string) *node {
	path = path[:max(strings.LastIndexByte(path, '/'), 1)]
	if last := im.lastParent; last == nil || last.gone || last.path != path {
		im.lastParent = im.nodes[path]
	}
	return im.lastParent
}

func (im *Image) all(yield func(*node) bool) {
	for _, slab := range im.slabs {
		for i := range slab {
			if !slab[i].gone && !yield(&slab[i]) {
				return
			}
		}
	}
}

// reachable reports whether a node has all its ancestors. The root must be marked as rooted.
func (im *Image) reachable(n *node) bool {
	for above := n; !above.rooted; {
		if above = im.parent(above.path); above == nil {
			return false
		}
	}
	n.rooted = true
	return true
}

// session returns the session that owns a node, or zero. Without extended types, what looks like a TTL
// is a session of server 255.
func (im *Image) session(n *node) proto.SessionID {
	if n.owner == containerOwner || im.extendedTypes && isTTLOwner(n.owner) {
		return 0
	}
	return proto.SessionID(n.owner)
}

// add reports whether the path is new, as it must be.
func (im *Image) add(added node) bool {
	if len(im.slabs) == 0 || len(im.slabs[len(im.slabs)-1]) == slabNodes {
		im.slabs = append(im.slabs, make([]node, 0, slabNodes))
	}
	slab := &im.slabs[len(im.slabs)-1]
	*slab = append(*slab, added)
	n, before := &(*slab)[len(*slab)-1], len(im.nodes)
	im.nodes[n.path] = n
	if id := im.session(n); id != 0 {
		if im.owned[id] == nil {
			im.owned[id] = map[string]struct{}{}
		}
		im.owned[id][n.path] = struct{}{}
	}
	return len(im.nodes) > before
}

// remove deletes a node if it is there, and leaves its descendants.
func (im *Image) remove(path string, zxid proto.Zxid) {
	if parent := im.parent(path); parent != nil {
		parent.pzxid = max(parent.pzxid, zxid)
	}
	if n := im.nodes[path]; n != nil {
		delete(im.owned[im.session(n)], path)
		delete(im.nodes, path)
		*n = node{gone: true}
	}
}

func (im *Image) closeSession(id proto.SessionID, zxid proto.Zxid) {
	for path := range im.owned[id] {
		im.remove(path, zxid)
	}
	delete(im.owned, id)
	delete(im.sessions, id)
}

// Tree turns the image into the tree whose last transaction is zxid. The image cannot be used afterwards.
//
// Two kinds of node are left out, as ZooKeeper loses them too: one without a parent at its next restart,
// and an ephemeral one without a session at its next election.
func (im *Image) Tree(zxid proto.Zxid) (*engine.Tree, error) {
	builder := engine.NewBuilder(zxid, im.spread)
	defer builder.Close()
	err := im.build(builder, zxid)
	*im = Image{}
	if err != nil {
		return nil, fmt.Errorf("ZooKeeper snapshot at zxid %v: %w", zxid, err)
	}
	return builder.Finish()
}

func (im *Image) build(builder *engine.Builder, zxid proto.Zxid) error {
	for _, id := range slices.Sorted(maps.Keys(im.owned)) {
		if _, open := im.sessions[id]; open {
			continue
		}
		oldTTL := isOldTTLOwner(int64(id))
		if (oldTTL || isTTLOwner(int64(id))) && len(im.owned[id]) > 0 && !im.extendedTypes {
			return fmt.Errorf("node %q has a TTL; set extendedTypesEnabled=true, as on the server that made it",
				slices.Min(slices.Collect(maps.Keys(im.owned[id]))))
		}
		if oldTTL {
			for path := range im.owned[id] {
				im.nodes[path].owner = ttlOwner + int64(id) - containerOwner
			}
			continue
		}
		im.closeSession(id, zxid)
	}
	if im.nodes[rootPath] == nil {
		return fmt.Errorf("%w: there is no root", engine.ErrInconsistent)
	}
	for id, timeoutMs := range im.sessions {
		builder.AddSession(id, timeoutMs)
	}
	var r engine.Record
	im.nodes[rootPath].rooted = true
	for n := range im.all {
		path := n.path
		if !im.reachable(n) {
			continue
		}
		if n.acl == unknownACL {
			return fmt.Errorf("%w: neither the ACL table nor a transaction gives the ACL of node %q",
				engine.ErrInconsistent, path)
		}
		r = engine.Record{
			Path: append(r.Path[:0], path...), Data: n.data, ACL: im.acls[n.acl],
			Czxid: n.czxid, Mzxid: n.mzxid, Pzxid: n.pzxid, Ctime: n.ctime, Mtime: n.mtime,
			Version: n.version, Aversion: n.aversion, Creates: n.creates,
			Session: im.session(n), Container: n.owner == containerOwner,
		}
		if r.Session == 0 && isTTLOwner(n.owner) {
			r.TTLMs = n.owner - ttlOwner
		}
		if err := builder.AddNode(&r); err != nil {
			return err
		}
		n.data = nil // the tree has its own copy
	}
	return nil
}
