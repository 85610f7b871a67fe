// Package engine is the replicated state: the tree, its sessions, watches, ACLs and quotas.
//
// One goroutine, the writer, prepares and applies transactions. Any number of others read. The
// writer reads without locks, since nobody else changes anything; it locks only to change. Readers
// share no lock and no counter: a read takes the lock of the one stripe that its path hashes to.
//
// Invariants:
//   - T1: no reader sees part of a transaction. Apply and multiRead hold all their stripes at once.
//   - T2: a notification precedes any reply that shows the change or carries its zxid. Apply posts
//     events, then publishes the zxid, then unlocks; a reply loads the zxid, then collects events.
//   - T3: the reply that sets a watch precedes its event. Events are collected before the watch is
//     set, under the stripe's lock, and not again until the reply is complete.
//   - T5: Apply reads no clock and no setting, so equal histories give equal trees.
//
// Lock order: Tree.txnMu, stripes in ascending order, one stripe's sharedMu, one Client's mu.
// Nothing waits for I/O under any of them.
//
// The package has no socket, file, clock or goroutine.
package engine

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/google/btree"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// The nodes that every tree has, and that cannot be deleted.
const (
	rootPath   = "/"
	systemPath = "/zookeeper"
	quotaPath  = "/zookeeper/quota"
	configPath = "/zookeeper/config"
)

func reserved(path []byte) bool {
	switch string(path) {
	case rootPath, systemPath, quotaPath, configPath:
		return true
	}
	return false
}

// A Tree is the state after some prefix of the history.
type Tree struct {
	seed    maphash.Seed
	stripes *[stripeCount]stripe
	// sharedMu orders holders of a stripe's read lock when they change something: its watch table, or
	// a directory that they clone or cache. The write lock alone is enough for both.
	sharedMu *[stripeCount]sync.Mutex
	// largestData is the size of the largest value that each stripe has ever held.
	largestData *[stripeCount]atomic.Int32
	acls        aclTable
	dirs        handles[directory]
	pins        pins
	retained    atomic.Int32 // calls of Retain less calls of Close

	_    cacheLinePad
	zxid atomic.Int64
	_    cacheLinePad

	// txnMu is held for the whole of each transaction. Whoever else takes it stands between two
	// transactions, and may read anything without further locks.
	txnMu      sync.Mutex
	sessions   map[proto.SessionID]Session
	ephemerals map[proto.SessionID]map[arena.Ref]struct{}
	hoarders   int // sessions that own manyEphemerals or more
	recursive  watchTable
	capture    *Capture
	nodeCount  int64
	nodeBytes  int64 // paths and data
	digest     uint64
	migrating  bool
	// randomPasswords counts the sessions that only Paddock can resume.
	randomPasswords int

	// The rest is the writer's alone.
	memory      arena.Arena
	btreeNodes  *btree.FreeListG[arena.Ref]
	reapable    reapIndex
	txn         txnScratch
	ahead       prefetcher
	eventSerial uint64
}

// cacheLinePad keeps what the writer changes with every transaction away from what readers load.
type cacheLinePad [cacheLineBytes]byte

// New returns the tree of an empty history.
func New() *Tree {
	t := newBareTree()
	t.addReservedNodes()
	if err := t.buildIndexes(nil); err != nil {
		panic(err)
	}
	return t
}

func newBareTree() *Tree {
	return &Tree{
		seed:        maphash.MakeSeed(),
		stripes:     new([stripeCount]stripe),
		sharedMu:    new([stripeCount]sync.Mutex),
		largestData: new([stripeCount]atomic.Int32),
		sessions:    map[proto.SessionID]Session{},
		ephemerals:  map[proto.SessionID]map[arena.Ref]struct{}{},
		btreeNodes:  btree.NewFreeListG[arena.Ref](btree.DefaultFreeListSize),
		reapable:    newReapIndex(),
	}
}

func (t *Tree) addReservedNodes() {
	add := func(path string, acl proto.ACL, aversion int32) {
		if k := t.key([]byte(path)); t.find(k) == nil {
			n := newNode(&t.memory, k.path)
			n.aversion = aversion
			t.placeNode(k, n, []byte{}, acl)
		}
	}
	add(rootPath, proto.OpenACL, 0)
	add(systemPath, proto.OpenACL, 0)
	add(quotaPath, proto.OpenACL, 0)
	readOnly := proto.MakeACL(proto.Grant{Perms: proto.PermRead, Scheme: []byte(schemeWorld), ID: []byte(idAnyone)})
	add(configPath, readOnly, -1)
}

// Zxid returns the last transaction applied.
func (t *Tree) Zxid() proto.Zxid { return proto.Zxid(t.zxid.Load()) }

// NodeCount returns the number of nodes, the root included.
func (t *Tree) NodeCount() int64 {
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	return t.nodeCount
}

// Bytes returns about the size of a snapshot before compression.
func (t *Tree) Bytes() int64 {
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	return t.nodeBytes + t.nodeCount*minStoredNodeBytes
}

// Retain makes the tree outlast one more Close. Any goroutine may call it while the tree is open.
func (t *Tree) Retain() { t.retained.Add(1) }

// Close ends the caller's use of the tree. The call that no Retain matches frees its memory.
func (t *Tree) Close() {
	if t.retained.Add(-1) != -1 {
		return
	}
	t.stripes = nil
	t.memory.Close()
}
