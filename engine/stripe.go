package engine

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/engine/arena"
)

// stripeCount is large so that a snapshot, which copies one stripe at a time, holds each lock for
// microseconds even with ten million nodes. It and the hash are part of the snapshot format.
const stripeCount = 4096

// A stripe holds the nodes and watches of the paths that hash to it. It fills one cache line.
type stripe struct {
	mu      sync.RWMutex
	nodes   nodeTable
	watches watchTable
}

func stripeOf(path []byte) int { return int(xxhash.Sum64(path) % stripeCount) }

// A key is a path with its hashes. Clients can choose paths that collide under xxhash, which only
// crowds a lock; the table within a stripe uses a seeded hash, which they cannot predict.
type key struct {
	path   []byte
	stripe int
	hash   uint64
	sum    uint64 // the xxhash, which also seeds the digest's terms
}

func (t *Tree) key(path []byte) key {
	sum := xxhash.Sum64(path)
	return key{path, int(sum % stripeCount), maphash.Bytes(t.seed, path), sum}
}

// find returns the node at k, or nil.
func (t *Tree) find(k key) *node { return t.stripes[k.stripe].nodes.find(k.path, k.hash) }

// lockOrder sorts stripe numbers and drops repeats, in place.
func lockOrder(stripes []int) []int {
	slices.Sort(stripes)
	return slices.Compact(stripes)
}

// A nodeTable finds nodes by path: open addressing with linear probing, one word per slot and no
// pointer for the collector to follow.
type nodeTable struct {
	slots []slot
	count int
}

// A slot packs a node's address with the top bits of its hash. Those bits choose its place, so the
// table grows and closes gaps without touching a node, and they spare most comparisons of paths.
type slot uint64

const (
	slotAddressBits = arena.AddressBits - 3 // blocks are aligned to 8
	slotTagBits     = 64 - slotAddressBits
	minTableSlots   = 4
)

func (s slot) node() *node { return nodeAt(arena.Ref(s&(1<<slotAddressBits-1)) * arena.Alignment) }

func (s slot) matches(hash uint64) bool { return (uint64(s)^hash)>>slotAddressBits == 0 }

func (nt *nodeTable) home(hash uint64) int {
	return int(hash >> slotAddressBits * uint64(len(nt.slots)) >> slotTagBits)
}

func (nt *nodeTable) next(i int) int {
	if i++; i < len(nt.slots) {
		return i
	}
	return 0
}

func (nt *nodeTable) find(path []byte, hash uint64) *node {
	if nt.count == 0 {
		return nil
	}
	for i := nt.home(hash); nt.slots[i] != 0; i = nt.next(i) {
		if s := nt.slots[i]; s.matches(hash) && string(s.node().path()) == string(path) {
			return s.node()
		}
	}
	return nil
}

// guess returns the node that find most likely would, without touching it.
func (nt *nodeTable) guess(hash uint64) *node {
	if nt.count == 0 {
		return nil
	}
	for i := nt.home(hash); nt.slots[i] != 0; i = nt.next(i) {
		if nt.slots[i].matches(hash) {
			return nt.slots[i].node()
		}
	}
	return nil
}

// add inserts a node whose path is not in the table.
func (nt *nodeTable) add(n *node, hash uint64) {
	if nt.count++; nt.count*4 > len(nt.slots)*3 {
		nt.resize(nt.count)
	}
	nt.place(slot(hash>>slotAddressBits<<slotAddressBits) | slot(n.ref()/arena.Alignment))
}

// resize leaves the table half full when it holds count nodes.
func (nt *nodeTable) resize(count int) {
	old := nt.slots
	nt.slots = make([]slot, max(2*count, minTableSlots))
	for _, s := range old {
		if s != 0 {
			nt.place(s)
		}
	}
}

func (nt *nodeTable) place(s slot) {
	i := nt.home(uint64(s))
	for nt.slots[i] != 0 {
		i = nt.next(i)
	}
	nt.slots[i] = s
}

// remove takes out a node that is in the table, and places again the run of slots behind it.
func (nt *nodeTable) remove(n *node, hash uint64) {
	i := nt.home(hash)
	for nt.slots[i].node() != n {
		i = nt.next(i)
	}
	nt.slots[i] = 0
	for i = nt.next(i); nt.slots[i] != 0; i = nt.next(i) {
		s := nt.slots[i]
		nt.slots[i] = 0
		nt.place(s)
	}
	if nt.count--; (nt.count+minTableSlots)*8 < len(nt.slots) {
		nt.resize(nt.count)
	}
}

func (nt *nodeTable) all(yield func(*node) bool) {
	for _, s := range nt.slots {
		if s != 0 && !yield(s.node()) {
			return
		}
	}
}
