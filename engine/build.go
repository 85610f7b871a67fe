package engine

import (
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// A Record is all that is stored about one node, for moving trees to and from other formats.
type Record struct {
	Path, Data          []byte
	ACL                 proto.ACL
	Czxid, Mzxid, Pzxid proto.Zxid
	Ctime, Mtime        int64
	Version, Aversion   int32
	Creates             int32 // children ever created
	Children            int32 // a Walk counts them; a Builder ignores this

	// At most one of these is set, and none for a persistent node.
	Session   proto.SessionID
	TTLMs     int64
	Container bool
}

// Stat returns what clients see of a node from a Walk.
func (r *Record) Stat() proto.Stat {
	return proto.Stat{
		Czxid: r.Czxid, Mzxid: r.Mzxid, Pzxid: r.Pzxid, Ctime: r.Ctime, Mtime: r.Mtime,
		Version: r.Version, Aversion: r.Aversion, Cversion: cversion(r.Creates, r.Children),
		EphemeralOwner: r.Session, DataLength: int32(len(r.Data)), NumChildren: r.Children,
	}
}

func (r *Record) lifetime() (life lifetime, owner int64) {
	switch {
	case r.Container:
		return container, 0
	case r.TTLMs != 0:
		return timed, r.TTLMs
	case r.Session != 0:
		return ephemeral, int64(r.Session)
	}
	return persistent, 0
}

// A Builder makes a tree from the state of a ZooKeeper server, so the tree has the migration flag set.
type Builder struct{ loader Loader }

// NewBuilder begins a tree whose last transaction is zxid, which may be the start of an epoch. spread may be nil.
func NewBuilder(zxid proto.Zxid, spread Spread) *Builder {
	t := newBareTree()
	t.zxid.Store(int64(zxid))
	t.migrating = true
	return &Builder{Loader{Spread: spread, tree: t, settled: true}}
}

// AddSession adds an open session, with the password that ZooKeeper gave it.
func (b *Builder) AddSession(id proto.SessionID, timeoutMs int32) {
	b.loader.tree.putSession(id, Session{timeoutMs, derivedPassword(id)})
}

// AddNode adds a copy of a node. Nodes may come in any order.
func (b *Builder) AddNode(r *Record) error {
	t := b.loader.tree
	life, owner := r.lifetime()
	if len(r.Path) == 0 || r.Path[0] != '/' || r.Creates < 0 || !wellFormedACL(r.ACL) ||
		reserved(r.Path) && life != persistent {
		return fmt.Errorf("%w: node %q has an impossible path, cversion, ACL or type", proto.ErrMalformed, r.Path)
	}
	k := t.key(r.Path)
	if t.find(k) != nil {
		return fmt.Errorf("%w: node %q comes twice", ErrInconsistent, r.Path)
	}
	n := newNode(&t.memory, r.Path)
	n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime = r.Czxid, r.Mzxid, r.Pzxid, r.Ctime, r.Mtime
	n.version, n.aversion, n.creates, n.lifetime, n.owner = r.Version, r.Aversion, r.Creates, life, owner
	t.placeNode(k, n, r.Data, r.ACL)
	return nil
}

// Finish returns the tree. Those nodes that every tree has are added if they are missing.
func (b *Builder) Finish() (*Tree, error) {
	b.loader.tree.addReservedNodes()
	return b.loader.Finish()
}

// Close frees what was added, unless Finish has handed it over.
func (b *Builder) Close() { b.loader.Close() }
